"""Each command as a user calls it, from its start to its exit, with warm caches."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import data_sets
from benchmarks.bench import report
from workers.local.ports import free_port

SEQREC = Path(sys.executable).with_name("seqrec")


def timed(*arguments: object, repeats: int = 1) -> str:
    times = []
    for _ in range(repeats):
        started = time.monotonic()
        subprocess.run([SEQREC, *map(str, arguments)], check=True, capture_output=True)
        times.append(time.monotonic() - started)
    return f"{sorted(times)[repeats // 2]:.2f} s"


def against_a_service(file: Path) -> None:
    with TemporaryDirectory() as folder:
        os.environ["SEQREC_DATA_DIR"] = folder
        for name in ("KAFKA", "REDIS", "HTTP"):
            os.environ[f"SEQREC_{name}_PORT"] = str(free_port())
        started = time.monotonic()
        with subprocess.Popen([SEQREC, "up"], stdout=subprocess.PIPE, text=True) as up:
            try:
                if "ready\n" not in up.stdout:
                    raise RuntimeError("seqrec up failed")
                report("`up` on a new folder", f"{time.monotonic() - started:.1f} s", "15 s")
                report(f"`replay` of {file.parent.name}", timed("replay", file))
                while b" 0 records, 0 users" not in subprocess.check_output([SEQREC, "status"]):
                    time.sleep(1)
                report("`recommend`, a known user", timed("recommend", "1", repeats=3), "1 s")
                report("`recommend`, a stranger", timed("recommend", "nobody", repeats=3), "1 s")
                report("`status`", timed("status", repeats=3))
                report("`models list`", timed("models", "list", repeats=3))
            finally:
                up.terminate()


def main(data: Path) -> None:
    small, large = data_sets.path_of(data, "ml-100k"), data_sets.path_of(data, "epinions")
    report("`--help`", timed("--help", repeats=5), "0.3 s")
    for file in small, large:
        report(
            f"`recommend --ratings` {file.parent.name}", timed("recommend", "1", "--ratings", file)
        )
    report("`demo` of ml-100k", timed("demo", small), "120 s")
    against_a_service(large)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
