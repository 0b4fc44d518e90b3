"""The OpenAPI document, against the API that it describes."""

import subprocess
import sys
from pathlib import Path

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_schema_conformance"
)


def test_schemathesis_finds_no_500_and_no_answer_off_the_schema(api, tmp_path):
    argv = [Path(sys.executable).with_name("schemathesis"), "run", f"{api.url}/openapi.json"]
    argv += ["--checks", CHECKS, "--phases", "coverage,fuzzing", "--max-examples", "20"]
    argv += ["--generation-deterministic", "--request-timeout", "60"]
    argv += ["--suppress-health-check", "all"]
    done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Tested: 11" in done.stdout
