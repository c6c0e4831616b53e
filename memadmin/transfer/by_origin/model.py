"""The values that a sync reasons about. Only `SourceView.placed` holds any text.

A sync compares three things for each *origin*: the memory as the source has it now, the records
that the target has now, and the journal's `Agreement`, which says what both were when they last
agreed.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

from memadmin.model import secrets
from memadmin.model.record import Label, Record
from memadmin.transfer.by_origin.conflicts import Cause, Now, OnConflict
from memadmin.transfer.plan.agreement import Agreement, Held, Side, fingerprints_of
from memadmin.transfer.plan.model import Link, Note

_NOT_A_PATH = re.compile(r'[a-z0-9-]+:|\["')  # an origin such as memedge:ID, or a row's own id
NEVER_A_COPY = b""  # the fingerprint given to an old copy that has been edited


Way = tuple[Held, ...]  # one way to store a memory: a record, or one for each part


@dataclass(slots=True)
class SourceMemory:
    """A memory that this run has read from the source."""

    origin: str
    name: str
    label: Label
    records: tuple[Held, ...]
    fingerprint: bytes
    ways: Sequence[Way]  # the best first
    # The remaining fields are for recognising a copy that the journal does not know. Without a
    # `text_hash`, only an identical record counts as a copy.
    text_hash: bytes | None = None
    first_origin: str = ""  # differs from `origin` for a file that memadmin made from a record
    is_marked: bool = False  # it is itself a copy, so the target may hold its original
    may_be_unmarked_copy: bool = False  # only its text can show that the target has its original
    # Its unmarked copies: see `model.old_copies`. An entity has several.
    old_copies: Way = ()  # those that the target has
    has_all_old_copies: bool = False
    old_name: str | None = None  # by which the journal knows its one old copy
    summary: str = ""  # for the target's index
    is_shared: bool = False  # its record holds other memories too
    entries: tuple[bytes, ...] | None = None  # if it is a list: a fingerprint of each entry
    twins: Sequence["SourceMemory"] = ()  # its other versions. `records` has theirs too
    misses_original: bool = False  # its edit does not fit the original, which is to stay
    aims_at_original: bool = False  # `ways` changes the target's original, and makes no copy

    def now(self) -> Now:
        content = None if self.twins else self.fingerprint
        return Now(fingerprints_of(self.records), content, is_doubled=bool(self.twins))

    def side(self, before: Side | None) -> Side:
        """Return the source's side of an agreement on this version."""
        is_copy = self.is_marked or (before is not None and before.is_copy)
        content = None if self.twins else self.fingerprint
        side = Side(
            self.origin, self.label, self.records, content, "agreed", is_copy, self.is_shared
        )
        return side.after(before)

    def agreement(self, before: Agreement | None, copies: Way, *, is_copy: bool) -> Agreement:
        """Return the agreement that the target holds this version in these records."""
        source = self.side(before and before.source)
        if before is None:
            target = Side(self.origin, self.label, copies, is_copy=is_copy)
        elif fingerprints_of(copies) == fingerprints_of(before.target.records):
            target = before.target._replace(standing="agreed")
        else:
            was = before.target
            stays_put = [each.id for each in copies] == [each.id for each in was.records]
            is_copy = was.is_copy if stays_put else is_copy
            target = Side(was.origin, was.label, copies, is_copy=is_copy).after(was)
        return Agreement(source, target, self.entries)


@dataclass
class SourceView:
    read: dict[str, SourceMemory] = field(default_factory=dict)  # by origin
    unchanged: set[str] = field(default_factory=set)  # origins whose records needed no reading
    held_back: set[str] = field(default_factory=set)  # origins to neither copy nor delete
    rebuilt: set[str] = field(default_factory=set)  # origins whose records do not travel whole
    # The indexes whose copy lacks only the lines of the memories that it is about to get.
    completed_indexes: set[str] = field(default_factory=set)
    is_complete: bool = True  # whether every memory was offered, and could be read and placed
    # If the target is of the same kind: whether the source surely has no record with an id.
    lacks_record: Callable[[str], bool] = lambda _: False
    placed: dict[bytes, Record] = field(default_factory=dict)  # to write, by fingerprint
    notes: list[Note] = field(default_factory=list)
    lost_fields: set[str] = field(default_factory=set)


class TargetMemory(NamedTuple):
    """A memory that this run has read from the target."""

    origin: str
    first_origin: str
    text_hash: bytes
    target_ids: tuple[str, ...]


@dataclass
class TargetView:
    """What the target's records mean. It covers only those that the run had to read."""

    memories: list[TargetMemory] = field(default_factory=list)
    vacant: set[str] = field(default_factory=set)  # ids of empty places that a copy may fill
    marked: set[str] = field(default_factory=set)  # ids of records that bear memadmin's mark
    shared: set[str] = field(default_factory=set)  # ids of records that hold several memories
    programs_own: set[str] = field(default_factory=set)  # ids at which no copy is ever put
    without_memories: set[str] = field(default_factory=set)  # ids of indexes, embeddings and such
    origins: dict[str, str] = field(default_factory=dict)  # of a record's one memory, by its id
    contents: dict[str, bytes] = field(default_factory=dict)  # that memory's own fingerprint

    def is_doubled(self, links: Iterable[Link]) -> bool:
        """Whether the memory in these records has more than one version in the target."""
        origins = {self.origins[link.target_id] for link in links if link.target_id in self.origins}
        return any(len(self._versions[origin]) > 1 for origin in origins)

    @cached_property
    def _versions(self) -> defaultdict[str, set[bytes]]:
        versions = defaultdict(set)
        for memory in self.memories:
            versions[memory.origin].add(memory.text_hash)
        return versions


class MergedList(NamedTuple):
    """A list with the changes of both stores."""

    ways: Sequence[Way]
    aims_at_original: bool
    is_the_sources: bool  # whether that side's version has all the changes already
    is_the_targets: bool
    clashes: bool  # see `lists.Merged`


class OtherVersions(Protocol):
    """Makes the versions of a memory that end a conflict with nothing lost. None if it cannot."""

    def merged(
        self, memory: SourceMemory, base: Sequence[bytes] | None, theirs: Sequence[Link]
    ) -> MergedList | None: ...

    def renamed(self, memory: SourceMemory) -> Iterator[SourceMemory]:
        """Yield it as another memory, under each name that says that it comes from a conflict."""

    def is_in(self, theirs: Sequence[Link], renamed: SourceMemory) -> bool:
        """Whether these records of the target have its text."""

    def are_held_back(self, theirs: Sequence[Link]) -> bool:
        """Whether a run in the other direction would leave out these records of the target."""


class WithoutErased(Protocol):
    """Says what a run in the other direction would make of the target's records."""

    def leaves_out(self, links: Iterable[Link]) -> bool:
        """Whether it would leave out one of them whole, as erased."""

    def fingerprints(self, links: Iterable[Link]) -> frozenset[bytes]:
        """Return those that the records have without their erased entries."""


class Dispute(NamedTuple):
    """A conflict, whether or not the operator has settled it."""

    cause: Cause
    records: Sequence[Link]  # of the target's version
    ours: Now
    theirs: Now
    winner: OnConflict | None = None
    source_records: Sequence[Held] = ()


# create, update, delete: the run changes the memory's copies.
# unchanged: the target has the memory, and the journal knew that.
# adopt: the target has the memory, and the journal did not know.
# stands: the target has edited or deleted its copy, and that is left as it is.
# conflict: both sides have changed, and the operator has not said which wins.
# orphan: the memory has left the source, and its copy stays.
# forget: the memory has left both sides.
# held-back: it is neither copied nor deleted, because it is not selected, say.
Verdict = Literal[
    "create", "update", "delete", "unchanged", "adopt",
    "stands", "conflict", "orphan", "forget", "held-back",
]  # fmt: skip


@dataclass(slots=True)
class Decision:
    """What a sync does about one origin."""

    verdict: Verdict
    origin: str
    label: Label
    after: Agreement | None  # what the journal keeps once it is done
    way: Way = ()  # the records to write
    overwrite: Sequence[Link] = ()  # the records that those replace
    delete: Sequence[Link] = ()  # the records to delete once the writes have succeeded
    kept: Sequence[Link] = ()  # outdated, but perhaps the owner's originals, so they stay
    dispute: Dispute | None = None
    is_merge: bool = False  # it writes a list that the source lacks some of
    together_with: Sequence["Decision"] = ()  # they keep the source's version under another name
    waits_for: Way = ()  # it is done only once the target has these records too

    @property
    def name(self) -> str:
        """What messages call the memory. A copy of a file goes by the file's path."""
        is_path = not _NOT_A_PATH.match(self.origin)
        return secrets.redact_text(self.origin.partition("//")[0] if is_path else self.label.name)

    @property
    def changes_target(self) -> bool:
        return bool(self.way or self.delete or self.waits_for)
