"""Every speed benchmark in turn, each in a process of its own: `make bench DATA=FOLDER`."""

import subprocess
import sys

if len(sys.argv) != 2:
    sys.exit("Name the folder of the public rating sets: make bench DATA=FOLDER")

DATA = sys.argv[1]
BENCHMARKS = [
    ["engine_speed", DATA],
    ["throughput", DATA],
    ["latency", DATA],
    ["recovery", DATA],
    ["http_speed"],
    ["commands"],
    ["training_speed", DATA],
    ["scale"],
]

for name, *arguments in BENCHMARKS:
    print(f"\n{name}\n\n| what | measured | target |\n|---|---|---|", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *arguments], check=True)
