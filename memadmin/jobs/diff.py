"""`store diff`: what is in only one of two stores."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from memadmin.base import times
from memadmin.engine.workers import Pool
from memadmin.formats.base import LeftOut, Memory
from memadmin.formats.spellings import Spellings
from memadmin.jobs.session import Session
from memadmin.planning.refusals import empty_source
from memadmin.stores.base import Source
from memadmin.stores.catalogue import Address


@dataclass(frozen=True)
class DiffRequest:
    a: Address
    b: Address
    profile: str | None
    include_expired: bool


@dataclass(frozen=True)
class Difference:
    a: str  # the identities of the stores
    b: str
    compared: Literal["records", "text"]
    in_both: int
    only_in_a: list[str]
    only_in_b: list[str]
    expired: list[str]  # in only one, and not counted as a difference

    @property
    def same(self) -> bool:
        return not (self.only_in_a or self.only_in_b)

    def to_json(self) -> dict[str, object]:
        return {
            "a": self.a,
            "b": self.b,
            "same": self.same,
            "compared": self.compared,
            "inBoth": self.in_both,
            "onlyInACount": len(self.only_in_a),
            "onlyInBCount": len(self.only_in_b),
            "onlyInA": self.only_in_a,
            "onlyInB": self.only_in_b,
            "expired": self.expired,
        }


class _Entry(NamedTuple):
    """A record or a memory of one side."""

    hash: bytes
    name: str
    expired: bool = False


def compare(request: DiffRequest, session: Session) -> Difference:
    """Stores of one format are compared record by record, and others by their memories' text."""
    pool, now = session.pool, times.now()
    a, b = (session.opener.source(each, profile=request.profile) for each in (request.a, request.b))
    by_text = a.format is not b.format
    sides = [
        list(_texts(store, pool, now) if by_text else _records(store, pool)) for store in (a, b)
    ]
    if not any(sides) and not (a.layout() or b.layout()):
        raise empty_source(a.identity, a.traits)
    for store, side in zip((a, b), sides, strict=True):
        if store.traits.assigns_ids and not side:  # any other store is known to exist
            session.warn(f"{store.identity} is empty or does not exist.")
    if not by_text and a.format.ids_are_paths:
        sides[0] = _spelled_like(sides[1], sides[0], a, pool)
    shared = {entry.hash for entry in sides[0]} & {entry.hash for entry in sides[1]}
    expired: list[str] = []

    def only_in(store: Source, side: list[_Entry]) -> list[str]:
        is_expired = {entry.name: entry.expired for entry in side if entry.hash not in shared}
        if request.include_expired:
            return list(is_expired)
        if not by_text and store.format.has_expiry:  # a listing does not say what has expired
            for record in pool.read(store, is_expired):
                parts = store.format.memories(record, now=now)
                is_expired[record.id] = any(isinstance(p, Memory) and p.expired for p in parts)
        expired.extend(name for name in is_expired if is_expired[name])
        return [name for name in is_expired if not is_expired[name]]

    return Difference(
        a.identity,
        b.identity,
        compared="text" if by_text else "records",
        in_both=len(shared),
        only_in_a=only_in(a, sides[0]),
        only_in_b=only_in(b, sides[1]),
        expired=expired,
    )


def _records(store: Source, pool: Pool) -> Iterator[_Entry]:
    listing = list(store.listing())
    yield from (_Entry(each.content_hash, each.id) for each in listing if each.content_hash)
    unread = [each.id for each in listing if not each.content_hash]
    with closing(pool.read(store, unread)) as records:
        for record in pool.watch(records, len(unread)):
            yield _Entry(store.content_hash(record), record.id)


def _spelled_like(
    theirs: list[_Entry], ours: list[_Entry], store: Source, pool: Pool
) -> list[_Entry]:
    """Hash again each file whose path the other store spells differently, in that spelling."""
    spellings = Spellings(ours=(e.name for e in ours), theirs=(e.name for e in theirs))
    names = [entry.name for entry in ours if spellings.theirs(entry.name) != entry.name]
    hashes = {
        record.id: store.format.content_hash(spellings.theirs(record.id), record.fields)
        for record in pool.read(store, names)
    }
    return [e._replace(hash=hashes[e.name]) if e.name in hashes else e for e in ours]


def _texts(store: Source, pool: Pool, now: datetime) -> Iterator[_Entry]:
    for record in pool.read_all(store):
        for part in store.format.memories(record, now=now):
            if isinstance(part, Memory):
                yield _Entry(part.text_hash, part.name, part.expired)
            elif not isinstance(part, LeftOut):  # not text, so no other kind of store has it
                yield _Entry(store.content_hash(record), part.name)
