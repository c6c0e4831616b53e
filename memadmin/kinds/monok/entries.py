"""Takes entries out of the lists that monok manages."""

import json
from collections.abc import Sequence, Set

from memadmin.kinds.monok.managed import MANAGED, TAGS, entries_of, entry_memories, is_notice, parse
from memadmin.kinds.shared.files.format import NoteEntries
from memadmin.model import marks
from memadmin.model.entries import Entry, Trimmed
from memadmin.model.memory import Memory
from memadmin.model.record import Fields, Record


class MonokEntries(NoteEntries):
    def of(self, record: Record) -> Sequence[Entry]:
        if (listed := entries_of(record)) is None:
            return super().of(record)
        memories = entry_memories(record.id, listed)  # one for each entry but memadmin's notice
        entries = []
        for _, _, fields in listed:
            memory = None if is_notice(fields) else next(memories)
            details = [value for _, value in marks.details_of(fields)]
            origin = memory.origin if isinstance(memory, Memory) else None
            entries.append(Entry(fields[MANAGED[record.id].text_field], details, origin))
        return entries

    def without(self, record: Record, positions: Set[int]) -> Trimmed | None:
        listed, document = entries_of(record), parse(record)
        if listed is None or document is None:
            return super().without(record, positions)
        for name, place, fields in (listed[each] for each in sorted(positions, reverse=True)):
            if isinstance(document[name], list) and document[name][place] == fields:
                del document[name][place]
            else:  # a key that monok does not know
                del document[name]
        if record.id == TAGS:
            _update_tags(document)
        text = json.dumps(document, indent=2, ensure_ascii=False)
        data = text.encode("utf-8", "backslashreplace")  # half a character stays escaped
        return Trimmed(self._with_bytes(record, data), len(positions), len(listed))


def _update_tags(document: Fields) -> None:
    """Keep the map of tags in step with the entries, since monok never rebuilds it."""
    tagged = {
        (tag.lower(), str(entry.get("id")))
        for entry in document["entries"]
        for tag in marks.tags_of(entry.get("tags"))
    }
    in_use = {
        tag: [each for each in ids if (tag.lower(), str(each)) in tagged]
        for tag, ids in document["tags"].items()
        if isinstance(ids, list)
    }
    document["tags"] = {tag: ids for tag, ids in in_use.items() if ids}
