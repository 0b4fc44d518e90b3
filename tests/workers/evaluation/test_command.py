import json
import subprocess
import sys

import numpy as np
import pytest


@pytest.fixture
def file(tmp_path):
    """Each user rates a run of ten consecutive items from 1 to 10."""
    random = np.random.default_rng(0)
    rows = [
        f"u{user},i{(first + step) % 100},{random.integers(6, 11) if user else 1},"
        f"{1_700_000_000 + user + 7 * step}"
        for user, first in enumerate(random.integers(100, size=200))
        for step in range(10)
    ]
    path = tmp_path / "ratings.csv"
    path.write_text("\n".join(["user,item,rating,timestamp", *rows]))
    return path


def evaluate(file, *options):
    command = [sys.executable, "-m", "workers", "evaluate", file, *options]
    return subprocess.run(command, capture_output=True, text=True, cwd=file.parent, check=False)


def test_json_and_report_for_a_file_with_a_scale_of_its_own(file):
    done = evaluate(file, "--json", "--report", "page.html", "--sample", "300", "--top-n", "5")
    assert done.returncode == 0, done.stderr
    document = json.loads(done.stdout)
    assert (document["events"], document["file"]["rating_scale"]) == (300, [1, 10])
    models = document["models"]
    assert models["seqrec"]["hr@5"] > 0.6 > 0.3 > models["trending"]["hr@5"]
    assert f"{models['seqrec']['ndcg@5']:.3f}±" in (file.parent / "page.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["--report", "ratings.csv"], "would overwrite"),
        (["--report", "missing/page.html"], "writable folder"),
        (["--rating-scale", "1:5"], "--rating-scale"),
    ],
)
def test_a_bad_option_gets_advice_and_harms_nothing(file, options, advice):
    before = file.read_bytes()
    done = evaluate(file, *options)
    assert (done.returncode, done.stdout) == (1, "")
    assert advice in done.stderr
    assert "Traceback" not in done.stderr
    assert file.read_bytes() == before


def test_too_small_a_file_gets_a_clear_message(file):
    file.write_text("\n".join(file.read_text().splitlines()[:15]))
    done = evaluate(file)
    assert done.returncode == 1
    assert done.stderr.startswith("Error: Evaluation needs at least")
