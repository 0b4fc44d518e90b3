"""Follows docs/tutorial.md, with its commands and programs as they stand in the page."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path

from engine.simulation import simulate_shop
from workers.local.ports import free_port
from workers.local.process import Child

PAGE = (Path(__file__).parents[1] / "docs/tutorial.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


def write_files(folder):
    """The page's programs, and its rows with those of a small shop after them."""
    for program in blocks("python"):
        (folder / program.splitlines()[0].removeprefix("# ")).write_text(program)
    shop = simulate_shop(1000).ratings
    rows = [
        f"{shop.user_ids[event['user']]},{shop.item_ids[event['item']]},{event['rating']},"
        f"{datetime.fromtimestamp(event['time'] // 1000, UTC):%FT%TZ}\n"
        for event in shop.events
    ]
    (folder / "ratings.csv").write_text("".join(blocks("csv") + rows))


class Terminals:
    def __init__(self, folder, running):
        self.folder, self.running = folder, running
        ports = {f"SEQREC_{name}_PORT": str(free_port()) for name in ("KAFKA", "REDIS", "HTTP")}
        self.env = ports | {
            "SEQREC_KAFKA": f"127.0.0.1:{ports['SEQREC_KAFKA_PORT']}",
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
            "COLUMNS": "200",
        }

    def run(self, block):
        argv, env = ["bash", "-ec", block], os.environ | self.env
        done = subprocess.run(argv, cwd=self.folder, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def leave_running(self, block):
        log = self.folder / f"{block.split()[0]}.log"
        child = Child(block.strip(), ["bash", "-c", f"exec {block}"], log, self.env, self.folder)
        self.running.callback(child.stop, 60)
        child.start()
        return child


def wait_for(child, pattern):
    child.wait_until(lambda: re.search(pattern, child.log.read_text(), re.MULTILINE))


def test_the_tutorial_leads_from_a_csv_to_lists_on_the_topic(tmp_path):
    try_out, evaluate, up, replay, produce, consume, curl = blocks("sh")
    write_files(tmp_path)
    with ExitStack() as running:
        terminals = Terminals(tmp_path, running)
        assert len(set(re.findall(r"\bb\d+\b", terminals.run(try_out)))) == 10
        assert "trending" in terminals.run(evaluate).lower()
        assert "NDCG" in (tmp_path / "report.html").read_text()

        wait_for(terminals.leave_running(up), "^ready$")
        assert "Sent 1,002 ratings" in terminals.run(replay)
        assert terminals.run(produce) == "sent\n"
        consumer = terminals.leave_running(consume)
        wait_for(consumer, r"^u1 \[('b\d+',? ?){10}\]$")
        wait_for(consumer, r"^ann \[(?!.*'b7')('b\d+',? ?){10}\]$")

        printed = terminals.run(curl)
        accepted, end = json.JSONDecoder().raw_decode(printed)
        assert accepted == {"accepted": 1}
        assert len(json.loads(printed[end:])["items"]) == 3
        wait_for(consumer, r"^ann (?s:.*)^ann \[(?!.*'b(7|12)').*\]$")
