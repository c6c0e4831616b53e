"""Presents any source as records that the target can take: memories, then policy, then place."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from memadmin.errors import Refused
from memadmin.formats.base import Layout, LeftOut, Memory, Record, Unfit, has_privacy_marker
from memadmin.stores.base import Source, Store, Stub
from memadmin.transfer.workers import Pool
from memadmin.words import count, some


@dataclass(frozen=True)
class Policy:
    private: Literal["include", "skip"] | None = None
    skip_unfit: bool = False
    include_expired: bool = False


class Note(NamedTuple):
    """Something that the plan says about one record or memory."""

    kind: Literal["leftOut", "expired", "private", "unfit", "renamed"]
    name: str
    reason: str


class _Yield(NamedTuple):
    """What one version of a source record turns into."""

    version: str
    stubs: tuple[Stub, ...]
    notes: tuple[Note, ...]


class Adapter(Source):
    """A record of the target's format passes as it is, unless its name is taken there.

    Then, like any record of another format, it arrives as the text of its memories, so that
    nothing is overwritten and nothing is lost.
    """

    def __init__(
        self, source: Source, target: Store, policy: Policy, *, pool: Pool, now: datetime
    ) -> None:
        self.format = target.format
        self.batch_size = source.batch_size
        self.remote = source.remote
        self._source = source
        self._target = target
        self._policy = policy
        self._pool = pool
        self._now = now
        self._same_format = source.format is target.format
        self._taken = {} if target.remote else {s.id: s.substance for s in target.listing()}
        self._diverted: dict[str, set[str]] = {}  # source id: texts that the target has anyway
        self._yields: dict[str, _Yield] = {}
        self._origins: dict[str, str] = {}  # our id: the source's

    @property
    def identity(self) -> str:
        return self._source.identity

    def layout(self) -> Layout:
        return self._source.layout() if self._same_format else {}

    def listing(self) -> Iterator[Stub]:
        """Reads each source record that it has not seen in this version."""
        versions = {stub.id: stub.version for stub in self._source.listing()}
        known = {e: y for e, y in self._yields.items() if versions.get(e) == y.version}
        unread = [each for each in versions if each not in known]
        with closing(self._pool.read(self._source, unread)) as records:
            for record in self._pool.watch(records, len(unread)):
                known[record.id] = self._examine(record, versions[record.id])
        self._yields = {each: known[each] for each in versions if each in known}
        self._origins = {}
        for each, found in self._yields.items():
            for stub in found.stubs:
                if stub.id not in self._origins:
                    self._origins[stub.id] = each
                    yield stub

    def read(self, ids: Sequence[str]) -> list[Record]:
        origins = list(dict.fromkeys(self._origins[each] for each in ids))
        parts = (part for record in self._source.read(origins) for part in self._adapt(record))
        records = {part.id: part for part in parts if isinstance(part, Record)}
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
        if notes and not (self._origins or self.layout() or refusals):
            message = "every record of the source would be left behind"
            refusals.append(Refused(message, code="empty-source", hint="The plan says why."))
        return refusals

    def _examine(self, record: Record, version: str) -> _Yield:
        """Everything that asks the target is decided here, before anything is written."""
        if self._same_format:
            self._divert_if_taken(record)
        stubs, notes = [], []
        for part in self._adapt(record):
            if isinstance(part, Note):
                notes.append(part)
                continue
            substance = self.format.substance(part.id, part.fields)
            if self._taken.get(part.id, substance) != substance:
                notes.append(Note("leftOut", record.id, f"its copy {part.id} has been edited"))
            elif part.id not in self._taken and (reason := self._target.obstacle(part)):
                notes.append(Note("unfit", record.id, reason))
            else:
                stubs.append(Stub(part.id, part.version, substance))
        return _Yield(version, tuple(stubs), tuple(notes))

    def _divert_if_taken(self, record: Record) -> None:
        substance = self.format.substance(record.id, record.fields)
        if self._taken.get(record.id, substance) != substance:
            theirs = (p for r in self._target.read([record.id]) for p in self._parts(r))
            self._diverted[record.id] = {p.text for p in theirs if isinstance(p, Memory)}
        elif record.id not in self._taken and self.format.needs(record) in self._diverted:
            self._diverted[record.id] = set()  # or it would attach itself to the wrong record
        elif self._policy.private == "skip" and _is_marked(record):
            self._diverted[record.id] = set()  # so that its unmarked memories still arrive

    def _adapt(self, record: Record) -> Iterator[Record | Note]:
        as_it_is = self._same_format and record.id not in self._diverted
        parts = list(self._parts(record))
        if not self._policy.include_expired and any(_has_expired(part) for part in parts):
            yield Note("expired", parts[0].name, "it has expired")
        elif as_it_is:
            yield record
        else:
            for part in parts:
                yield from self._carry(part, self._diverted.get(record.id, set()))

    def _carry(
        self, part: Memory | LeftOut | Unfit, already_there: set[str]
    ) -> Iterator[Record | Note]:
        if not isinstance(part, Memory):
            yield Note("unfit" if isinstance(part, Unfit) else "leftOut", *part)
            return
        if part.text in already_there:
            yield Note("leftOut", part.name, "the target has the same text under that name")
            return
        if part.private and (self._policy.private == "skip" or not self._same_format):
            yield Note("private", part.name, "it has a privacy marker")
            if self._policy.private == "skip":
                return
        placed = self.format.place(part, now=self._now)
        if isinstance(placed, Unfit):
            yield Note("unfit", *placed)
            return
        if self._same_format:
            yield Note("renamed", part.name, f"it cannot keep its place, and becomes {placed.id}")
        yield placed

    def _parts(self, record: Record) -> Iterator[Memory | LeftOut | Unfit]:
        return self._source.format.memories(record, now=self._now)


def _has_expired(part: object) -> bool:
    return isinstance(part, Memory) and part.expired


def _is_marked(record: Record) -> bool:
    """In any field, since a derived file or a summary can quote private text."""
    return any(has_privacy_marker(str(value)) for value in (record.id, *record.fields.values()))
