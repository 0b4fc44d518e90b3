import sys
import threading

import psutil
import pytest

from workers.local import process
from workers.local.process import Child, ChildError


def python(code, folder, **options):
    return Child("The child", [sys.executable, "-u", "-c", code], folder / "child.log", **options)


def test_a_death_is_reported_with_the_end_of_the_log(tmp_path):
    code = "import os; print('first' + '\\n' * 99 + os.environ['LAST']); exit(3)"
    with pytest.raises(ChildError, match=r"(?s)The child exited with status 3.*farewell") as error:
        python(code, tmp_path, env={"LAST": "farewell"}).run()
    assert "first" not in str(error.value)


def test_waiting_ends_when_the_child_dies(tmp_path):
    child = python("import os; os.kill(os.getpid(), 9)", tmp_path)
    child.start()
    with pytest.raises(ChildError, match="killed by signal 9"):
        child.wait_until(lambda: False)


@pytest.mark.parametrize(("handler", "signal"), [("SIG_DFL", 15), ("SIG_IGN", 9)])
def test_stop_kills_only_a_child_that_will_not_end(tmp_path, handler, signal):
    child = python(f"from signal import *; signal(SIGTERM, {handler}); print(); pause()", tmp_path)
    child.start()
    child.wait_until(lambda: child.log.read_text() != "")
    child.stop(grace=2)
    assert child.returncode == -signal
    assert not psutil.pid_exists(child.pid)


def test_a_child_survives_the_thread_that_started_it(tmp_path):
    child = python("import signal; print(); signal.pause()", tmp_path)

    def start():
        child.start()
        child.wait_until(lambda: child.log.read_text() != "")

    thread = threading.Thread(target=start)
    thread.start()
    thread.join()
    child.wait(0.3)
    assert child.running
    child.kill()
    assert not child.running


def test_a_long_log_is_rotated(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "MAX_LOG_BYTES", 100)
    child = python("import signal; print('x' * 200); signal.pause()", tmp_path)
    child.start()
    older = tmp_path / "child.log.1"
    child.wait_until(lambda: older.exists() and child.log.read_text() == "", timeout=30)
    child.stop()
    assert older.read_text().startswith("x" * 200)
