"""The programs and jars of the local servers: found on PATH, or installed in the user's cache."""

import asyncio
import fcntl
import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from engine.errors import SeqrecError
from workers.local.process import Child

POM = Path(__file__).with_name("pom.xml")

# In the C locale, Java cannot open a path that is not ASCII.
JAVA_ENV = {"LC_ALL": "C.UTF-8"}


@cache
def redis_server() -> Path:
    found = _on_path("redis-server", r" v=(\d+)", oldest=7)
    return found or _conda_package("redis-server", ">=7") / "bin/redis-server"


@cache
def java() -> Path:
    found = _on_path("java", r"(?m)^(?:openjdk|java) (\d+)", oldest=17)
    return found or _conda_package("openjdk", "21.*") / "bin/java"


def kafka_jars() -> Path:
    """The folder of the jars that the packaged pom lists."""
    digest = hashlib.sha256(POM.read_bytes()).hexdigest()[:12]
    folder = user_cache_path("seqrec") / f"kafka-{digest}"
    if not _complete(folder):
        mvn = shutil.which("mvn") or _conda_package("maven", ">=3.8,<4") / "bin/mvn"
        java_home = java().resolve().parents[1]
        install(folder, "Kafka", lambda scratch: _copy_jars(mvn, java_home, folder, scratch))
    return folder


def install(folder: Path, title: str, fill: Callable[[Path], None]) -> None:
    """Have `fill`, which is given a scratch folder, fill `folder` unless that is done already.

    Conda packages cannot be moved, so the folder is filled in place and marked complete last.
    """
    if _complete(folder):
        return
    columns = SpinnerColumn(), TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with Progress(*columns, console=Console(stderr=True)) as progress:
            task = progress.add_task(f"Installing {title}", total=None)
            _fill_once(folder, fill)
            progress.update(task, description=f"Installed {title}", total=1, completed=1)
    except Exception as error:  # Rattler's errors have no base class of their own.
        raise SeqrecError(
            f"Could not install {title} in {folder}. The first start needs the network and a "
            f"writable cache (XDG_CACHE_HOME); check both and run the command again.\n{error}"
        ) from error


def _fill_once(folder: Path, fill: Callable[[Path], None]) -> None:
    with Path(f"{folder}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if _complete(folder):
            return
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        with TemporaryDirectory(dir=folder) as scratch:
            fill(Path(scratch))
        (folder / ".complete").touch()


def _complete(folder: Path) -> bool:
    return (folder / ".complete").exists()


def _on_path(name: str, major_version: str, oldest: int) -> Path | None:
    program = shutil.which(name)
    if program is None:
        return None
    banner = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    version = re.search(major_version, banner)
    return Path(program).absolute() if version and int(version[1]) >= oldest else None


def _conda_package(name: str, versions: str) -> Path:
    prefix = user_cache_path("seqrec") / name
    spec = f"{name} {versions}"
    install(prefix, name, lambda scratch: asyncio.run(_create_prefix(spec, prefix, scratch)))
    return prefix


async def _create_prefix(spec: str, prefix: Path, scratch: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        [spec],
        gateway=rattler.Gateway(cache_dir=scratch),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=scratch, show_progress=False)


def _copy_jars(mvn: str | Path, java_home: Path, folder: Path, scratch: Path) -> None:
    shutil.copy(POM, scratch)
    options = ["--batch-mode", "--quiet", "--strict-checksums", "-Dmaven.repo.local=repository"]
    argv = [mvn, *options, "dependency:copy-dependencies", "-DoutputDirectory=.."]
    path = f"{java_home / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    env = {**JAVA_ENV, "JAVA_HOME": "", "PATH": path}
    Child("Maven", argv, folder / "maven.log", env, cwd=scratch).run()
