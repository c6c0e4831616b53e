"""How much Hermes's files may hold. The agent can add nothing to one that is over its limit."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import yaml

from memadmin.base import textinput
from memadmin.base.errors import MemadminError
from memadmin.kinds.hermes.format import NOTES, PROFILE, SEPARATOR, file_of
from memadmin.model.record import Record

SETTINGS = {NOTES: "memory_char_limit", PROFILE: "user_char_limit"}
USUAL = {NOTES: 2200, PROFILE: 1375}
_MAX_CONFIG_BYTES = 4 << 20


def limits_in(home: Path) -> Mapping[str, int]:
    """Return each file's limit in characters, separators included."""
    if not (config := home / "config.yaml").exists():
        return USUAL
    data = textinput.read_bytes(config, what="Hermes's settings", limit=_MAX_CONFIG_BYTES)
    try:
        settings = yaml.load(textinput.decode(data, what=str(config)), yaml.BaseLoader)
        memory = (settings or {}).get("memory") or {}
        return {file: int(memory.get(SETTINGS[file]) or usual) for file, usual in USUAL.items()}
    except (yaml.YAMLError, RecursionError, AttributeError, TypeError, ValueError):
        raise MemadminError(
            f"the limits of Hermes's memory cannot be read from {config}",
            code="not-understood",
            hint="It must be YAML, with whole numbers as memory.memory_char_limit and "
            "memory.user_char_limit.",
        ) from None


def size_of(file: str, records: Iterable[Record]) -> int:
    return len(SEPARATOR.join(each.fields["text"] for each in records if file_of(each.id) == file))


def why_no_room(record: Record, records: Mapping[str, Record], limit: int) -> str | None:
    """Say why the record cannot be put among these. A file that is too full may still shrink."""
    file = file_of(record.id)
    before = size_of(file, records.values())
    after = size_of(file, {**records, record.id: record}.values())
    if after <= max(limit, before):
        return None
    return (
        f"it would take {file} to {after:,} characters, and Hermes's limit "
        f"(memory.{SETTINGS[file]}) is {limit:,}"
    )
