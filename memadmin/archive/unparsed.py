"""Checks and copies an archive's lines without parsing its records, which is many times quicker.

The digest covers every line, so this finds any damage. It does not find a forged record that
`Archive` would refuse, so a restore never relies on it.
"""

import hashlib
import json
from collections.abc import Callable
from typing import NamedTuple

from memadmin.archive.lines import ArchiveLines
from memadmin.archive.writer import closing_digest


class Ending(NamedTuple):
    records: int
    stable: bool


def check(lines: ArchiveLines, *, copy_to: Callable[[bytes], None] | None = None) -> Ending:
    """Raise BadArchive on damage. `copy_to` is given each line between the first and the last."""
    running = hashlib.sha256(lines.header_line.strip() + b"\n")
    latest = b""  # held back, since it may prove to be the closing line
    for raw in lines:
        if text := raw.strip():
            running.update(latest)
            if copy_to:
                copy_to(latest)
            latest = text + b"\n"
    try:
        end = json.loads(latest)
    except (ValueError, RecursionError):
        end = None
    match end:
        case {"type": "end", "count": int(count), "stable": bool(stable), "digest": digest}:
            if digest != closing_digest(running, count, stable):
                raise lines.damaged("it was altered: its count or digest does not match")
            return Ending(count, stable)
    raise lines.damaged("it is cut short: its closing line is missing")
