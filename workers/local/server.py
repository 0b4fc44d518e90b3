"""What the local Kafka and Redis have in common."""

from abc import ABC, abstractmethod
from pathlib import Path

from workers.local.ports import LOOPBACK, check_port
from workers.local.process import Child


class Server(Child, ABC):
    """A child that listens on a loopback port and keeps its state and its log in one folder.

    It runs in that folder, so that no path has to be quoted in a configuration file.
    """

    def __init__(self, name: str, folder: Path, port: int) -> None:
        self.folder = folder.absolute()
        self.port = port
        self.address = f"{LOOPBACK}:{port}"
        self.port_flag = f"--{name.lower()}-port"
        super().__init__(name, [], self.folder / "server.log", cwd=self.folder)

    def start(self) -> None:
        """Start the server and wait until it answers."""
        self.launch()
        self.wait_ready()

    def launch(self) -> None:
        """Start the server without waiting, as the nodes of a quorum must."""
        check_port(self.port, self.port_flag)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.folder.chmod(0o700)
        self._prepare()
        super().start()

    def wait_ready(self) -> None:
        self.wait_until(self._answers)

    @abstractmethod
    def _prepare(self) -> None:
        """Install the program, write its configuration and set `argv`."""

    @abstractmethod
    def _answers(self) -> bool: ...
