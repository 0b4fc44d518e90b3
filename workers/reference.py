"""Writes the parts of the docs that come from the code: `python -m workers.reference docs`."""

import json
import sys
from pathlib import Path

from streams.messages import json_schemas
from workers.settings import GROUPS, Settings, default_text, flag, group_of

INTRODUCTION = """\
# Settings

`make docs` generates this page from the code.

Every setting can be given in three ways. A flag beats a variable, which beats the file.

| way | example |
|---|---|
| flag | `--top-n 20` |
| variable | `SEQREC_TOP_N=20` |
| key in `./seqrec.toml`, or in the file that `--config` or `SEQREC_CONFIG` names | `top_n = 20` |

Every command accepts every setting, so one file serves all processes. Where a flag takes JSON,
the file takes a TOML table. Give passwords and tokens by variable or file, as other users of a
machine can read a command line.
"""


def generated_files() -> dict[str, str]:
    files = {"settings.md": INTRODUCTION + "".join(map(_section, GROUPS))}
    for topic, schema in json_schemas().items():
        files[f"schemas/{topic}.json"] = json.dumps(schema, indent=2) + "\n"
    return files


def _section(group: str) -> str:
    lines = [f"\n## {group}\n", "| flag | default | meaning |", "|---|---|---|"]
    for name, field in Settings.model_fields.items():
        if group_of(name) == group:
            default = f"`{text}`" if (text := default_text(name)) else ""
            lines.append(f"| `{flag(name)}` | {default} | {field.description} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    for name, text in generated_files().items():
        path = Path(sys.argv[1], name)
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
