"""A child process that logs to a file and never outlives its parent."""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path

from engine.errors import SeqrecError

TETHER = Path(__file__).with_name("tether.py")
MAX_LOG_BYTES = 10_000_000
TAIL_LINES = 15


class ChildError(SeqrecError):
    """A child process died or does not answer. The message ends with the tail of its log."""


class Child:
    """A program that can be started, stopped and started again.

    It has a process group of its own, so Ctrl-C reaches only the parent, which chooses the order
    of the shutdown. `env` is added to the parent's environment.
    """

    def __init__(
        self,
        name: str,
        argv: Sequence[str | Path],
        log: Path,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
    ) -> None:
        self.name = name
        self.argv = argv
        self.log = log.absolute()
        self.env = env or {}
        self.cwd = cwd
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def pid(self) -> int:
        if self._process is None:
            raise RuntimeError(f"{self.name} has not been started")
        return self._process.pid

    @property
    def returncode(self) -> int | None:
        return self._process.poll() if self._process else None

    @property
    def running(self) -> bool:
        return self._process is not None and self.returncode is None

    def start(self) -> None:
        if self.running:
            raise RuntimeError(f"{self.name} is already running")
        self.log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        spawned: Future[None] = Future()
        threading.Thread(target=self._keep, args=[spawned], name=self.name, daemon=True).start()
        spawned.result()

    def run(self) -> None:
        """Start a program that ends by itself, and wait for it to succeed."""
        try:
            self.start()
            self.wait()
        finally:
            self.kill()
        if self.returncode:
            raise self.failure()

    def wait(self, timeout: float | None = None) -> None:
        """Return when the child has ended, or after `timeout` seconds."""
        if self._process:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(timeout)

    def wait_until(self, ready: Callable[[], bool], timeout: float = 180) -> None:
        """Poll `ready`, and raise if the child dies first or takes too long."""
        deadline = time.monotonic() + timeout
        while not ready():
            self.check()
            if time.monotonic() > deadline:
                raise self._error(f"is not ready after {timeout:g} s")
            time.sleep(0.02)

    def stop(self, grace: float = 15) -> None:
        """Ask the child to end, and kill it after `grace` seconds or a second Ctrl-C."""
        try:
            if self._process:
                self._process.terminate()
            self.wait(grace)
        finally:
            self.kill()

    def kill(self) -> None:
        """End the child and whatever it started, at once."""
        if self.running:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self.wait()

    def check(self) -> None:
        """Raise if the child has ended."""
        if not self.running:
            raise self.failure()

    def failure(self) -> ChildError:
        """The error that says how the child ended."""
        code = self.returncode or 0
        return self._error(
            f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
        )

    def _error(self, event: str) -> ChildError:
        tail = "\n".join(self.log.read_text(errors="replace").splitlines()[-TAIL_LINES:])
        return ChildError(f"{self.name} {event}. Its log, {self.log}, ends:\n{tail}")

    def _keep(self, spawned: Future[None]) -> None:
        # The tether follows the thread that spawns, so this one lives as long as the child.
        try:
            process = self._process = self._spawn()
        except Exception as error:
            spawned.set_exception(error)
            return
        spawned.set_result(None)
        while process.poll() is None:
            with suppress(OSError):  # A full disk must not end this thread, and so the child.
                self._rotate_log()
            time.sleep(1)

    def _spawn(self) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as log:
            return subprocess.Popen(
                [sys.executable, "-I", "-S", TETHER, str(os.getpid()), *self.argv],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**os.environ, **self.env},
                cwd=self.cwd,
                # Not a session of its own, across which Linux would ignore the trainer's `nice`.
                process_group=0,
            )

    def _rotate_log(self) -> None:
        if self.log.stat().st_size > MAX_LOG_BYTES:
            # The child holds the file open, so a rename would take the writer along.
            shutil.copyfile(self.log, f"{self.log}.1")
            os.truncate(self.log, 0)
