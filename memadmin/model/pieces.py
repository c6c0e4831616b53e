"""Joins the parts of a text that was too long for one record."""

from collections.abc import Iterator
from typing import NamedTuple

from memadmin.model import splitting
from memadmin.model.memory import Memory, Unfit


class Whole(NamedTuple):
    memory: Memory
    record_ids: tuple[str, ...]  # of the records that hold it, in the order of its parts


class Pieces:
    """Takes in memories in any order, and gives each back as soon as all its parts have come."""

    def __init__(self) -> None:
        self._waiting: dict[tuple[str, str, int], dict[int, Whole]] = {}
        self._joined: set[tuple[str, str, int]] = set()

    def add(self, memory: Memory, record_id: str) -> Whole | None:
        if not (piece := memory.piece):
            return Whole(memory, (record_id,))
        key = memory.origin, piece.whole, piece.total
        if key in self._joined or not 1 <= piece.number <= piece.total:
            return None  # a part that was stored twice, or one that belongs nowhere
        parts = self._waiting.setdefault(key, {})
        parts.setdefault(piece.number, Whole(memory, (record_id,)))
        if len(parts) < piece.total:
            return None
        del self._waiting[key]
        self._joined.add(key)
        ordered = [parts[number] for number in sorted(parts)]
        ids = tuple(part.record_ids[0] for part in ordered)
        return Whole(splitting.join([part.memory for part in ordered]), ids)

    def incomplete(self) -> Iterator[tuple[Whole, Unfit]]:
        """Yield each memory that still lacks a part, with the records that hold the others."""
        for (_, _, total), parts in self._waiting.items():
            first = next(iter(parts.values())).memory
            ids = tuple(part.record_ids[0] for part in parts.values())
            reason = f"only {len(parts)} of its {total} parts are there"
            yield Whole(first, ids), Unfit(first.origin, reason)
