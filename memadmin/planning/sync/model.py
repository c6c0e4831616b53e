"""The values that a sync reasons about. None of them holds a memory's text.

A sync compares three things for each *origin*: the memory as the source has it now, the records
that the target has now, and what the journal says that both were after the last sync.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from memadmin.formats.base import Label
from memadmin.planning.model import Link, Note


class Copy(NamedTuple):
    """A record of the target that stands for a source memory, or that would."""

    target_id: str  # empty if the target assigns ids, since the fingerprint then finds the record
    fingerprint: bytes  # empty for a record that has the memory's place, but never had its text


Way = tuple[Copy, ...]  # one way to store a memory: a record, or one for each part


class Synced(NamedTuple):
    """What the journal keeps about one source memory."""

    origin: str
    label: Label  # so that a selection can be applied after the memory has left the source
    # The id and version of each source record that holds it. While those stay the same, it is not
    # read again. An empty version has it read on every run.
    records: Sequence[tuple[str, str]]
    # The fingerprint of the memory when it was last in step. It is None from just before its
    # copies are changed until that is done, and meanwhile `copies` has both the old and the new.
    content: bytes | None
    copies: Sequence[Copy]


@dataclass(slots=True)
class SourceMemory:
    """A memory that this run has read from the source."""

    origin: str
    name: str
    label: Label
    records: Sequence[tuple[str, str]]
    content: bytes
    ways: Sequence[Way]  # the best first
    # The remaining fields are for recognising a copy that the journal does not know. A record that
    # travels whole has no `text_hash`, since only an identical record is a copy of it.
    text_hash: bytes | None = None
    first_origin: str = ""  # differs from `origin` for a file that memadmin made from a record
    is_marked: bool = False  # it is itself a copy, so the target may hold its original
    copy_form: Copy | None = None  # what `store copy` would make of it
    copy_name: str | None = None  # and what that command would call it in the journal
    summary: str = ""  # for the target's index

    def synced(self, copies: Sequence[Copy]) -> Synced:
        return Synced(self.origin, self.label, self.records, self.content, copies)


@dataclass
class SourceView:
    read: dict[str, SourceMemory] = field(default_factory=dict)  # by origin
    unchanged: set[str] = field(default_factory=set)  # origins whose records needed no reading
    held_back: set[str] = field(default_factory=set)  # origins to neither copy nor delete
    is_complete: bool = True  # whether every memory was offered, and could be read and placed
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
    programs_own: set[str] = field(default_factory=set)  # see `Placement.is_programs_own`
    without_memories: set[str] = field(default_factory=set)  # ids of indexes, embeddings and such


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
    after: Synced | None  # what the journal keeps once it is done
    way: Way = ()  # the records to write
    overwrite: Sequence[Link] = ()  # the records that those replace
    delete: Sequence[Link] = ()  # the records to delete once the writes have succeeded
    kept: Sequence[Link] = ()  # outdated, but perhaps the owner's originals, so they stay
    conflict: str | None = None  # how the two sides differ, if both have changed
    conflict_ids: Sequence[str] = ()

    @property
    def changes_target(self) -> bool:
        return bool(self.way or self.delete)
