"""Decides which entries of two stores match, for `store diff`.

`store copy` and `store sync` read a record in different ways: a copy adds its details to the text,
and a sync keeps the text as it is but adds a mark. An entry has a hash for each reading.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from memadmin.model.format import Format, Passage, Placement
from memadmin.model.memory import LeftOut, Memory, Unfit
from memadmin.model.pieces import Pieces
from memadmin.model.record import Record, digest


@dataclass(slots=True)
class Entry:
    """A record or a memory of one side. It matches any entry with which it shares a hash."""

    name: str
    hashes: tuple[bytes, ...]
    expired: bool = False
    is_memory: bool = True  # if False, it may match another entry, but need not have a match


def unmatched(entries: Iterable[Entry], others: Iterable[Entry]) -> list[Entry]:
    hashes = {each for entry in others for each in entry.hashes}
    return [entry for entry in entries if entry.is_memory and hashes.isdisjoint(entry.hashes)]


def text_entries(
    records: Iterable[Record], format: Format, placement: Placement, now: datetime
) -> list[Entry]:
    """Return the entries by which stores of different kinds are compared."""
    entries: list[Entry] = []
    pieces, by_record = Pieces(), {}  # the entry of each record that holds part of a text
    for record in records:
        parts = [part for part in format.memories(record, now=now) if not isinstance(part, LeftOut)]
        portables = [each for each in placement.read(record) if isinstance(each, Memory)]
        for part, portable in _pair_readings(parts, portables, format):
            if isinstance(part, Passage):
                entry = Entry(part.name, (part.text_hash,), part.expired)
            elif part:  # it is not text
                entry = Entry(part.name, (format.content_hash(record.id, record.fields),))
            else:  # such as a file of white space, which only a sync takes
                entry = Entry(record.id, (), is_memory=False)
            entries.append(entry)
            if portable is None:
                entry.is_memory = record.id not in placement.index_ids
            elif portable.piece is None:
                entry.hashes += tuple(_hashes(portable).difference(entry.hashes))
            else:
                by_record[record.id] = entry
                if whole := pieces.add(portable, record.id):
                    for record_id in whole.record_ids:
                        by_record.pop(record_id).hashes += tuple(_hashes(whole.memory))
    return entries


def _pair_readings(
    parts: Sequence[Passage | Unfit], portables: Sequence[Memory], format: Format
) -> Iterator[tuple[Passage | Unfit | None, Memory | None]]:
    """Pair the two readings of each memory in one record. Either reading may leave some out."""
    if len(parts) == len(portables) == 1:
        yield parts[0], portables[0]
        return
    if len(portables) == 1 and len(parts) > 1 and format.sync_joins_memories:
        yield from ((part, portables[0]) for part in parts)
        return
    waiting = list(portables)
    for part in parts:
        text = part.text if isinstance(part, Passage) else ""
        found = next((n for n, each in enumerate(waiting) if text.startswith(each.text)), None)
        yield part, None if found is None else waiting.pop(found)
    yield from ((None, each) for each in waiting)


def _hashes(memory: Memory) -> set[bytes]:
    forms = (memory.raw, memory.text, memory.earlier and memory.earlier.text)
    return {
        digest(form if isinstance(form, bytes) else form.encode("utf-8", "surrogatepass"))
        for form in forms
        if form
    }
