"""The programs and jars of the local servers: found on PATH, or installed in the user's cache."""

import asyncio
import hashlib
import os
import re
import shutil
import ssl
import subprocess
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from platformdirs import user_cache_path
from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from engine.errors import SeqrecError
from workers.local.process import Child

POM = Path(__file__).with_name("pom.xml")
COPY_GOAL = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"

# In the C locale, Java cannot open a path that is not ASCII.
JAVA_ENV = {"LC_ALL": "C.UTF-8"}


@cache
def redis_server() -> Path:
    found = _on_path("redis-server", r" v=(\d+)", oldest=7)
    return found or conda_package("redis-server", ">=7") / "bin/redis-server"


@cache
def java() -> Path:
    found = _on_path("java", r"(?m)^(?:openjdk|java) (\d+)", oldest=17)
    return found or conda_package("openjdk", "21.*") / "bin/java"


def kafka_jars() -> Path:
    """The folder of the jars that the packaged pom lists."""
    digest = hashlib.sha256(POM.read_bytes()).hexdigest()[:12]
    folder = user_cache_path("seqrec") / f"kafka-{digest}"
    if not _complete(folder):
        mvn = shutil.which("mvn") or conda_package("maven", ">=3.8,<4", alone=True) / "bin/mvn"
        install(folder, "Kafka", partial(_copy_jars, mvn, java(), folder))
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
    with FileLock(f"{folder}.lock"):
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


def conda_package(name: str, versions: str, alone: bool = False) -> Path:
    """The prefix of a conda-forge package; `alone` leaves out what it depends on."""
    prefix = user_cache_path("seqrec") / name

    async def create(scratch: Path) -> None:
        import rattler

        records = await rattler.solve(
            ["conda-forge"],
            [f"{name} {versions}"],
            gateway=rattler.Gateway(cache_dir=scratch),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        wanted = [record for record in records if not alone or record.name.normalized == name]
        await rattler.install(wanted, prefix, cache_dir=scratch, show_progress=False)

    install(prefix, name, lambda scratch: asyncio.run(create(scratch)))
    return prefix


def _copy_jars(mvn: str | Path, java: Path, folder: Path, scratch: Path) -> None:
    shutil.copy(POM, scratch)
    options = ["--batch-mode", "--quiet", "--strict-checksums", "-Dmaven.repo.local=repository"]
    if java.is_relative_to(folder.parent):
        options += _system_trust(scratch)
    path = os.pathsep.join([str(java.parent), *os.get_exec_path()])
    env = {**JAVA_ENV, "JAVA_HOME": "", "PATH": path}
    argv = [mvn, *options, COPY_GOAL, "-DoutputDirectory=.."]
    Child("Maven", argv, folder / "maven.log", env, cwd=scratch).run()


def _system_trust(scratch: Path) -> list[str]:
    """Options that make Java trust the machine's certificate authorities.

    Conda's Java knows only the public ones, so it fails behind a company's proxy.
    """
    from cryptography import x509
    from cryptography.hazmat.primitives.serialization import NoEncryption, pkcs12

    bundle = ssl.get_default_verify_paths().cafile
    if bundle is None:
        return []
    with warnings.catch_warnings(action="ignore"):  # Some old roots bend the standard.
        authorities = x509.load_pem_x509_certificates(Path(bundle).read_bytes())
        entries = [pkcs12.PKCS12Certificate(authority, None) for authority in authorities]
    (scratch / "trust.p12").write_bytes(pkcs12.serialize_java_truststore(entries, NoEncryption()))
    return ["-Djavax.net.ssl.trustStore=trust.p12"]
