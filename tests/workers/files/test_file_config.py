import subprocess
import sys


def test_the_settings_load_without_polars_or_numpy():
    code = "import sys, workers.files.config; print({'polars', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
