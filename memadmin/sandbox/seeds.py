"""Memories to fill a sandbox with."""

import re
import uuid
from collections.abc import Iterator
from datetime import datetime, timedelta

from memadmin.base import json_input, textinput, times
from memadmin.base.errors import MemadminError
from memadmin.sandbox.database import reason_to_refuse

Seed = tuple[str, str | None, str]  # content, session, createdAt

MAX_FILE_BYTES = 256 << 20

_NOTES = (
    "Agreed to review the release notes on Thursday.",
    "Moved the staging database to the new cluster.",
    "Asked for the café's invoice in euros.",
    "Renamed the greenhouse project to 温室.",
    "Finished the on-call handover checklist.",
)


def generated(count: int, *, size: int = 0) -> Iterator[Seed]:
    """Yield different memories, dated a second apart and each padded to `size` bytes."""
    start = times.now() - timedelta(seconds=count)
    batch = uuid.uuid4().hex[:6]
    for number in range(count):
        content = f"Note {batch}-{number}: {_NOTES[number % len(_NOTES)]}"
        content += "." * (size - len(content.encode()))
        session = f"session-{number // 50}" if number % 3 else None
        yield content, session, times.iso(start + timedelta(seconds=number))


def from_file(path: str) -> Iterator[Seed]:
    """Read JSON Lines of {content, sessionId, createdAt}. Undated lines get increasing times."""
    data = textinput.read_bytes(path, what="the seed file", limit=MAX_FILE_BYTES)
    # Not splitlines(): a JSON string may hold U+2028 unescaped.
    lines = re.split(r"\r\n?|\n", textinput.decode(data, what="the seed file"))
    if not any(line.strip() for line in lines):
        raise _bad("the seed file is empty")
    start = times.now() - timedelta(milliseconds=len(lines))
    for number, line in enumerate(lines, start=1):
        if line.strip():
            yield _parse(line, number, default_time=start + timedelta(milliseconds=number))


def _parse(line: str, number: int, *, default_time: datetime) -> Seed:
    try:
        fields = json_input.loads(line)
    except ValueError:
        fields = None
    problem: str | None = "it is not a JSON object"
    if isinstance(fields, dict):
        created = times.parse_time(fields.get("createdAt"))
        problem = reason_to_refuse(fields.get("content"), fields.get("sessionId"))
        if fields.get("createdAt") is not None and not created:
            problem = "createdAt is not an ISO 8601 time"
        if not problem:
            return fields["content"], fields.get("sessionId"), times.iso(created or default_time)
    raise _bad(f"line {number} of the seed file: {problem}")


def _bad(problem: str) -> MemadminError:
    return MemadminError(
        f"{problem}; nothing was seeded",
        code="bad-seed",
        hint='Give one object a line, such as {"content": "Prefers tea", "sessionId": null}.',
    )
