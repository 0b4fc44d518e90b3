"""What an install gets."""

import subprocess
import sys
import tomllib
from pathlib import Path
from zipfile import ZipFile

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
PACKAGES = ("engine", "streams", "workers")


def test_the_wheel_holds_every_file_of_the_packages_and_the_license(tmp_path):
    argv = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(argv, cwd=ROOT, check=True)
    with ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        held = set(wheel.namelist())
    files = {
        path.relative_to(ROOT).as_posix()
        for package in PACKAGES
        for path in (ROOT / package).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert {".xml", ".lua", ".js", ".html", ".safetensors"} <= {Path(name).suffix for name in held}
    assert {name for name in held if ".dist-info/" not in name} == files
    assert any(name.endswith(".dist-info/licenses/LICENSE") for name in held)


def test_every_dependency_has_bounds_and_a_pin_between_them():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = {pin.name: pin for pin in map(Requirement, lines)}
    for wanted in map(
        Requirement, project["dependencies"] + project["optional-dependencies"]["dev"]
    ):
        assert {bound.operator for bound in wanted.specifier} in ({">=", "<"}, {"=="}), wanted
        (pinned,) = pins[wanted.name].specifier
        assert pinned.version in wanted.specifier, wanted
