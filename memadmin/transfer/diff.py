"""`store diff`: what is in only one of two stores."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from memadmin.formats.base import LeftOut, Memory
from memadmin.stores.base import Source
from memadmin.transfer.engine import empty_source
from memadmin.transfer.workers import Pool


@dataclass(frozen=True)
class Difference:
    compared: Literal["records", "text"]
    in_both: int
    only_in_a: list[str]
    only_in_b: list[str]
    expired: list[str]  # in only one, and not counted as a difference

    @property
    def same(self) -> bool:
        return not (self.only_in_a or self.only_in_b)

    def to_json(self) -> dict[str, Any]:
        return {
            "same": self.same,
            "compared": self.compared,
            "inBoth": self.in_both,
            "onlyInACount": len(self.only_in_a),
            "onlyInBCount": len(self.only_in_b),
            "onlyInA": self.only_in_a,
            "onlyInB": self.only_in_b,
            "expired": self.expired,
        }


def compare(
    a: Source, b: Source, *, include_expired: bool, pool: Pool, now: datetime
) -> Difference:
    """Stores of one format are compared record by record, and others by their memories' text."""
    by_text = a.format is not b.format
    expired: list[str] = []
    sides = [
        list(_texts(store, pool, now) if by_text else _records(store, pool)) for store in (a, b)
    ]
    if not any(sides) and not (a.layout() or b.layout()):
        raise empty_source(a)
    for store, side in zip((a, b), sides, strict=True):
        if store.remote and not side:
            pool.observer.note(f"warning: {store.identity} is empty or does not exist.")
    shared = {mark for mark, _, _ in sides[0]} & {mark for mark, _, _ in sides[1]}

    def only(store: Source, side: list[tuple[bytes, str, bool]]) -> list[str]:
        lone = {name: old for mark, name, old in side if mark not in shared}
        if not by_text and not store.remote:  # a listing does not say what has expired
            for record in pool.read(store, lone):
                parts = store.format.memories(record, now=now)
                lone[record.id] = any(isinstance(p, Memory) and p.expired for p in parts)
        expired.extend(name for name, old in lone.items() if old and not include_expired)
        return [name for name, old in lone.items() if include_expired or not old]

    only_in_a, only_in_b = only(a, sides[0]), only(b, sides[1])
    return Difference("text" if by_text else "records", len(shared), only_in_a, only_in_b, expired)


def _records(store: Source, pool: Pool) -> Iterator[tuple[bytes, str, bool]]:
    stubs = list(store.listing())
    yield from ((stub.substance, stub.id, False) for stub in stubs if stub.substance)
    unread = [stub.id for stub in stubs if not stub.substance]
    with closing(pool.read(store, unread)) as records:
        for record in pool.watch(records, len(unread)):
            yield store.format.substance(record.id, record.fields), record.id, False


def _texts(store: Source, pool: Pool, now: datetime) -> Iterator[tuple[bytes, str, bool]]:
    for record in pool.read_all(store):
        for part in store.format.memories(record, now=now):
            if isinstance(part, Memory):
                yield part.mark, part.name, part.expired
            elif not isinstance(part, LeftOut):  # not text, so no other kind of store has it
                yield store.format.substance(record.id, record.fields), part.name, False
