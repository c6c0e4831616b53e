"""Makes one of monok's lists again from its entries, when they come back to a user who lacks it."""

from collections.abc import Sequence

from memadmin.base import times
from memadmin.kinds.monok.managed import MANAGED, TAGS, guess_entry, path_of_entry, time_of
from memadmin.model import marks, originals
from memadmin.model.memory import Memory
from memadmin.model.record import Fields

_CHANGE_TIMES = ("timestamp", "created", "resolved_at", "last_observed")


def list_for(memory: Memory) -> str | None:
    """Return the path of the managed file from which the memory came."""
    original = originals.original_of(memory, "monok")
    return path_of_entry(original.memory.origin) if original and original.memory.rest else None


def document_of(path: str, memories: Sequence[Memory]) -> Fields:
    managed = MANAGED[path]
    document: Fields = {name: [] for name in managed.lists}
    for original in filter(None, (originals.original_of(each, "monok") for each in memories)):
        entry = original.fields(guess_entry) | {managed.text_field: original.memory.text}
        category = entry.pop("category", None) if len(managed.lists) > 1 else None
        document[category if category in managed.lists else managed.lists[-1]].append(
            {name: entry[name] for name in managed.order if name in entry} | entry
        )
    for each in document.values():
        each.sort(key=lambda entry: time_of(entry) or marks.NO_TIME)
    entries = [entry for each in document.values() for entry in each]
    if path == TAGS:
        return {"tags": _ids_by_tag(entries), **document}
    changes = (times.parse_time(entry.get(name)) for entry in entries for name in _CHANGE_TIMES)
    last = max(filter(None, changes), default=None)
    name = "lastUpdated" if managed.lists == ("summaries",) else "last_updated"
    return document | {name: last and times.iso(last)}


def _ids_by_tag(entries: Sequence[Fields]) -> dict[str, list[object]]:
    found: dict[str, list[object]] = {}
    for entry in entries:
        for tag in marks.tags_of(entry.get("tags")):
            found.setdefault(tag, []).append(entry.get("id"))
    return found
