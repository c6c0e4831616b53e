"""Decides which entries of two stores match, for `store diff`."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from memadmin.model.format import Site
from memadmin.model.memory import Memory, Unfit
from memadmin.model.pieces import Pieces
from memadmin.model.record import Record, digest


@dataclass(slots=True)
class Entry:
    """A record or a memory of one side. It matches any entry with which it shares a hash."""

    name: str
    record_id: str
    hashes: tuple[bytes, ...]
    expired: bool = False
    is_memory: bool = True  # if False, it may match another entry, but need not have a match


def unmatched(entries: Iterable[Entry], others: Iterable[Entry]) -> list[Entry]:
    hashes = {each for entry in others for each in entry.hashes}
    return [entry for entry in entries if entry.is_memory and hashes.isdisjoint(entry.hashes)]


def text_entries(records: Iterable[Record], site: Site, now: datetime) -> list[Entry]:
    """Return the entries by which stores of different kinds are compared."""
    entries: list[Entry] = []
    pieces, by_record = Pieces(), {}  # the entry of each record that holds part of a text
    for record in records:
        old_texts = site.old_texts_by_origin(record)
        for name, part in site.named_parts(record):
            if isinstance(part, Unfit) and record.id not in site.format.index_ids:
                entries.append(
                    Entry(name, record.id, (site.format.content_hash(record.id, record.fields),))
                )
            if not isinstance(part, Memory):
                continue
            is_blank = part.is_text and not part.text.lstrip("\ufeff").strip()
            hashes = _hashes(part, *(old.text for old in old_texts.get(part.origin, ())))
            entry = Entry(name, record.id, hashes, part.has_expired(now), not is_blank)
            entries.append(entry)
            if part.piece:
                by_record[record.id] = entry
                if whole := pieces.add(part, record.id):
                    for record_id in whole.record_ids:
                        by_record.pop(record_id).hashes += _hashes(whole.memory)
    return entries


def _hashes(memory: Memory, *other_texts: str) -> tuple[bytes, ...]:
    """Return a hash for each form that a copy of the memory can have."""
    forms = dict.fromkeys((memory.text, memory.raw, memory.first_text, *other_texts))
    return tuple(
        digest(form if isinstance(form, bytes) else form.encode("utf-8", "surrogatepass"))
        for form in forms
        if form
    ) or (digest(b""),)
