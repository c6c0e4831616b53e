"""Presents any source as records that the target can take: memories, then policy, then place."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from itertools import chain
from typing import Literal, NamedTuple

from memadmin.base.errors import Refused
from memadmin.base.words import count, some
from memadmin.formats.base import (
    Layout,
    Memory,
    Part,
    Record,
    Unfit,
    has_privacy_marker,
    was_placed,
)
from memadmin.stores.base import Source, Store, Stub
from memadmin.transfer.holdings import Holdings
from memadmin.transfer.workers import Pool


@dataclass(frozen=True)
class Policy:
    private: Literal["include", "skip"] | None = None
    skip_unfit: bool = False
    include_expired: bool = False
    restoring: bool = False  # then an expired record comes back, where it can stay expired


class Note(NamedTuple):
    """Something that the plan says about one record or memory."""

    kind: Literal["leftOut", "expired", "private", "unfit", "renamed"]
    name: str
    reason: str


class _Yield(NamedTuple):
    """What a source record turns into."""

    stubs: tuple[Stub, ...]
    notes: tuple[Note, ...]


class Adapter(Source):
    """A record of the target's format passes as it is, unless its name is taken there.

    Then, like any record of another format, it arrives as the text of its memories, so that
    nothing is overwritten and nothing is lost. Each of those is listed under its own name.
    """

    def __init__(
        self,
        source: Source,
        target: Store,
        policy: Policy,
        *,
        merge: bool,
        pool: Pool,
        now: datetime,
    ) -> None:
        self.format = target.format
        self.batch_size = source.batch_size
        self.remote = source.remote
        self._source = source
        self._target = target
        self._policy = policy
        self._merge = merge
        self._pool = pool
        self._now = now
        self._same_format = source.format is target.format
        self._held = Holdings(target, pool, now)
        self._found_there: set[bytes] = set()  # texts that need no copy
        self._mixed: set[str] = set()  # target records with such a text, and with others
        self._strays: set[str] = set()  # what the target has under ids that the source lacks
        self._times: dict[str, float] = {}  # by name, if the order of writing matters
        self._diverted: set[str] = set()  # source ids
        self._examined: dict[str, str] = {}  # source id: version
        self._yields: dict[str, _Yield] = {}  # of those that do not simply pass as they are
        self._origins: dict[str, str] = {}  # our id: the source's

    @property
    def identity(self) -> str:
        return self._source.identity

    def layout(self) -> Layout:
        return self._source.layout() if self._same_format else {}

    def listing(self) -> Iterator[Stub]:
        """Reads each source record that it has not seen in this version."""
        stubs = {stub.id: stub for stub in self._source.listing()}
        outdated = [e for e, v in self._examined.items() if e not in stubs or stubs[e].version != v]
        for each in outdated:
            del self._examined[each]
            self._yields.pop(each, None)
        self._strays = {self.format.stem(e) for e in self._held.substances if e not in stubs}
        unread = [each for each in stubs if each not in self._examined]
        with closing(self._pool.read(self._source, unread)) as records:
            for record in self._pool.watch(records, len(unread)):
                stub = stubs[record.id]
                self._examined[stub.id] = stub.version
                if (found := self._examine(record)) != _Yield((stub,), ()):
                    self._yields[stub.id] = found
        self._origins = {s.id: each for each, found in self._yields.items() for s in found.stubs}
        if not self._same_format:
            self.covered, self._mixed = self._held.made_up_of(self._found_there)
        listed = chain.from_iterable(
            self._yields[each].stubs if each in self._yields else (stub,)
            for each, stub in stubs.items()
            if each in self._examined
        )
        return iter(sorted(listed, key=lambda stub: self._times.get(stub.id, 0)))

    def read(self, ids: Sequence[str]) -> list[Record]:
        origins = list(dict.fromkeys(self._origins.get(each, each) for each in ids))
        parts = (part for record in self._source.read(origins) for part in self._adapt(record))
        records = {part.source_id: part for part in parts if isinstance(part, Record)}
        return [records[each] for each in ids if each in records]

    def notes(self) -> list[Note]:
        return [note for found in self._yields.values() for note in found.notes]

    def objections(self) -> list[Refused]:
        notes = self.notes()
        unfit = [f"{n.name} ({n.reason})" for n in notes if n.kind == "unfit"]
        private = [n.name for n in notes if n.kind == "private"]
        refusals = []
        if unfit and not self._policy.skip_unfit:
            message = f"{count(len(unfit), 'record')} cannot fit the target: {some(unfit)}"
            hint = "Add --skip-unfit to leave them behind."
            refusals.append(Refused(message, code="unfit-records", hint=hint))
        if private and not self._policy.private:
            message = f"{count(len(private), 'record')} with a privacy marker: {some(private)}"
            hint = "Decide with --private include or --private skip."
            refusals.append(Refused(message, code="private-records", hint=hint))
        if self._mixed and not self._merge:
            message = f"the target holds memories that the source lacks in {some(self._mixed)}"
            refusals.append(Refused(message, code="unrelated-data", hint="Keep them with --merge."))
        passing = len(self._examined) - len(self._yields)
        if notes and not (passing or self._origins or self.layout() or refusals):
            message = "every record of the source would be left behind"
            refusals.append(Refused(message, code="empty-source", hint="The plan says why."))
        return refusals

    def _examine(self, record: Record) -> _Yield:
        """Everything that asks the target is decided here, before anything is written."""
        if self._same_format and self._cannot_keep_its_place(record):
            self._diverted.add(record.id)
        stubs, notes = [], []
        for part in self._adapt(record):
            if isinstance(part, Note):
                notes.append(part)
            elif isinstance(part, Stub):
                stubs.append(part)
            elif part.id not in self._held and (reason := self._target.obstacle(part)):
                notes.append(Note("unfit", part.source_id, reason))
            else:
                substance = self.format.substance(part.id, part.fields)
                stubs.append(Stub(part.source_id, part.version, substance))
        return _Yield(tuple(stubs), tuple(notes))

    def _cannot_keep_its_place(self, record: Record) -> bool:
        if record.id in self._held:
            substance = self.format.substance(record.id, record.fields)
            return self._held.substances[record.id] != substance
        parent = self.format.needs(record)
        return (
            self.format.stem(record.id) in self._strays  # the target has it, edited
            or parent in self._diverted  # it would attach itself to the wrong record
            or parent in self._strays
            or (self._policy.private == "skip" and _is_marked(record))  # the rest of it may pass
            or (self._merge and self._is_coming_home(record))
        )

    def _is_coming_home(self, record: Record) -> bool:
        """Whether memadmin placed it, and the target has its text under another name."""
        return was_placed(record.id) and any(
            isinstance(part, Memory) and self._held.holders(part) for part in self._parts(record)
        )

    def _adapt(self, record: Record) -> Iterator[Record | Stub | Note]:
        """A stub stands for a memory whose text the target already has."""
        if not self._same_format or record.id in self._diverted:
            for part in self._parts(record):
                yield from self._carry(part)
        elif self._policy.include_expired or self._policy.restoring or record.id in self._held:
            yield record
        elif expired := [p for p in self._parts(record) if isinstance(p, Memory) and p.expired]:
            yield Note("expired", expired[0].name, "it has expired")
        else:
            yield record

    def _carry(self, part: Part) -> Iterator[Record | Stub | Note]:
        if not isinstance(part, Memory):
            yield Note("unfit" if isinstance(part, Unfit) else "leftOut", *part)
            return
        placed = self.format.place(part, now=self._now)
        own_place = placed.id if isinstance(placed, Record) else None
        if holders := self._held.holders(part):
            holder = own_place if own_place in holders else holders[0]
            if holder == own_place or self._merge or not self._same_format:
                self._found_there.add(part.mark)
                yield Stub(part.name, part.mark.hex(), self._held.substances[holder])
            else:  # within a kind it is not the same record, and counts as other data
                yield Note("leftOut", part.name, f"the target has the same text in {holder}")
            return
        if part.expired and not self._policy.include_expired:
            yield Note("expired", part.name, "it has expired")
            return
        if part.private and (self._policy.private == "skip" or not self._same_format):
            yield Note("private", part.name, "it has a privacy marker")
            if self._policy.private == "skip":
                return
        if isinstance(placed, Unfit):
            yield Note("unfit", *placed)
        elif placed.id in self._held:
            yield Note("leftOut", part.name, f"its copy {placed.id} has been edited")
        else:
            if self._same_format:
                reason = f"it cannot keep its place, and becomes {placed.id}"
                yield Note("renamed", part.name, reason)
            elif self._target.remote and part.time:  # there the later of two writes can hide one
                self._times[part.name] = part.time.timestamp()
            placed.made_from = part.name
            yield placed

    def _parts(self, record: Record) -> Iterator[Part]:
        return self._source.format.memories(record, now=self._now)


def _is_marked(record: Record) -> bool:
    """In any field, since a derived file or a summary can quote private text."""
    return any(has_privacy_marker(str(value)) for value in (record.id, *record.fields.values()))
