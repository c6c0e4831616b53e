"""Finds a memory in the target under any name, so that no other version of it is kept twice."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from memadmin.model.format import Site
from memadmin.model.memory import Memory
from memadmin.model.names import is_for_nameless
from memadmin.model.old_copies import OldCopiesInStore
from memadmin.model.other_versions import first_name, first_origin
from memadmin.model.record import Record, digest
from memadmin.model.tool_files import is_tool_file


class TargetMemories:
    def __init__(self, site: Site, records: Iterable[Record], *, now: datetime) -> None:
        self.versions: dict[str, str] = {}  # of the records whose id could have another spelling
        self.old_copies = OldCopiesInStore()
        self._now = now
        # By a hash from `_hashes`: the ids of the records, and whether each has expired.
        self._holders: dict[bytes, dict[str, bool]] = {}
        for record in records:
            if not record.id.isascii():
                self.versions[record.id] = record.version
            if site.format.ids_are_paths and is_tool_file(record.id):
                continue  # an editor's backup of a note cannot stand for the note
            memories = site.memories(record)
            self.old_copies.add(record.id, memories)
            for memory in memories:
                for each in _hashes(memory):
                    self._holders.setdefault(each, {})[record.id] = memory.has_expired(now)

    def holders(self, memory: Memory) -> list[str]:
        """Return the ids of the records that hold the memory. A live one needs a live record."""
        holders = self._holders.get(next(_hashes(memory)), {})
        any_will_do = memory.has_expired(self._now)
        return [each for each, has_expired in holders.items() if any_will_do or not has_expired]


def _hashes(memory: Memory) -> Iterator[bytes]:
    """Yield the hash by which the memory is looked up, then any other by which it is found.

    A file is its content. Any other memory needs its name and details too, since two rows may well
    both say "yes". A file that memadmin made from a record stands for that record.
    """
    if memory.path is None:
        name = first_name(memory.name)
        yield _hash(
            "" if is_for_nameless(name) else name, memory.scope, sorted(memory.details), memory.text
        )
    if memory.path is None or memory.earlier:
        yield _hash(first_origin(memory), memory.first_text)
    if memory.path is not None:
        yield _hash(memory.text or memory.raw)


def _hash(*values: object) -> bytes:
    return digest(ascii(values).encode())
