import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from engine.errors import SeqrecError
from workers.local import install


def test_two_installs_at_once_fill_the_folder_once(tmp_path):
    fills = []

    def fill(scratch):
        fills.append(scratch)
        time.sleep(0.2)

    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: install.install(tmp_path / "tool", "tool", fill), range(2)))
    assert len(fills) == 1


def test_a_failed_install_is_explained_and_starts_over(tmp_path, capsys):
    folder = tmp_path / "tool"

    def fail(scratch):
        (folder / "half").touch()
        raise ConnectionError("no route")

    with pytest.raises(SeqrecError, match=r"(?s)Could not install tool.*network.*no route"):
        install.install(folder, "tool", fail)
    install.install(folder, "tool", lambda scratch: (folder / "whole").touch())
    assert {path.name for path in folder.iterdir()} == {"whole", ".complete"}
    printed = capsys.readouterr()
    assert "Installed tool" in printed.err
    assert printed.out == ""


@pytest.mark.parametrize(
    ("find", "package", "banner", "new_enough"),
    [
        (install.java, "openjdk", "openjdk 17.0.15 2025-04-15", True),
        (install.java, "openjdk", "java 21 2023-09-19 LTS", True),
        (install.java, "openjdk", "openjdk 11.0.2 2019-01-15", False),
        (install.java, "openjdk", "Unrecognized option: --version", False),
        (install.redis_server, "redis-server", "Redis server v=7.0.15 sha=00000000:0", True),
        (install.redis_server, "redis-server", "Redis server v=6.2.7 sha=00000000:0", False),
    ],
)
def test_an_old_program_counts_as_missing(tmp_path, monkeypatch, find, package, banner, new_enough):
    on_path = tmp_path / find.__name__.replace("_", "-")
    on_path.write_text(f"#!/bin/sh\necho '{banner}'\n")
    on_path.chmod(0o755)
    prefix = tmp_path / "seqrec" / package
    prefix.mkdir(parents=True)
    (prefix / ".complete").touch()
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert find.__wrapped__() == (on_path if new_enough else prefix / "bin" / on_path.name)
