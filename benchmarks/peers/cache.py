"""Files that are named for all that they were computed from."""

import hashlib
import json
from pathlib import Path

from platformdirs import user_cache_path

from engine.ratings import Events

DEFAULT_CACHE = user_cache_path("seqrec") / "benchmarks"


def cache_path(folder: Path, name: str, events: Events, *inputs: object) -> Path:
    digest = hashlib.sha256(json.dumps(inputs, sort_keys=True).encode())
    for column in ("user", "item", "time", "rating"):
        digest.update(events[column].tobytes())
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{digest.hexdigest()[:16]}-{name}"
