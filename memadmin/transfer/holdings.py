"""What a local target held before a copy, by name and by text."""

from collections.abc import Container
from datetime import datetime
from functools import cached_property

from memadmin.formats.base import Memory
from memadmin.stores.base import Store
from memadmin.transfer.workers import Pool


class Holdings:
    """Empty for a remote target, which assigns its own names and is costly to read."""

    def __init__(self, target: Store, pool: Pool, now: datetime) -> None:
        self.substances = {} if target.remote else {s.id: s.substance for s in target.listing()}
        self._target = target
        self._pool = pool
        self._now = now

    def __contains__(self, record_id: object) -> bool:
        return record_id in self.substances

    def holders(self, memory: Memory) -> list[str]:
        """The records that have its text. An expired one is no home for a live memory."""
        found = self._by_text.get(memory.mark, ())
        return [each for each, expired in found if memory.expired or not expired]

    def made_up_of(self, marks: Container[bytes]) -> tuple[set[str], set[str]]:
        """The records whose memories all have one of these texts, and those with only some."""
        having: dict[bool, set[str]] = {True: set(), False: set()}
        for mark, found in self._by_text.items():
            having[mark in marks].update(each for each, _ in found)
        return having[True] - having[False], having[True] & having[False]

    @cached_property
    def _by_text(self) -> dict[bytes, list[tuple[str, bool]]]:
        found: dict[bytes, list[tuple[str, bool]]] = {}
        for record in self._pool.read(self._target, self.substances):
            for part in self._target.format.memories(record, now=self._now):
                if isinstance(part, Memory):
                    found.setdefault(part.mark, []).append((record.id, part.expired))
        return found
