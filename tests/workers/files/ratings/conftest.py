"""Every test reads its file in one batch, and again a row at a time."""

import pytest

from workers.files import delimited, json_lines, parquet, read_ratings
from workers.files.config import FileConfig


@pytest.fixture(autouse=True, params=["one batch", "a batch a row"])
def batching(request, monkeypatch):
    if request.param == "a batch a row":
        monkeypatch.setattr(delimited, "BATCH_CHARS", 1)
        monkeypatch.setattr(json_lines, "BATCH_CHARS", 1)
        monkeypatch.setattr(parquet, "BATCH_ROWS", 1)


@pytest.fixture
def read(tmp_path):
    def read(content, scale=None, skip_strays=False, **flags):
        content = content.encode() if isinstance(content, str) else content
        path = tmp_path / ("ratings [1].txt" + ".gz" * content.startswith(b"\x1f\x8b"))
        path.write_bytes(content)
        return read_ratings(path, FileConfig(**flags), scale, skip_strays=skip_strays)

    return read
