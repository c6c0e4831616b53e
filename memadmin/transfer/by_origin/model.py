"""The values that a sync reasons about. Only `SourceView.placed` holds any text.

A sync compares three things for each *origin*: the memory as the source has it now, the records
that the target has now, and what the journal says that both were after the last sync.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from memadmin.model import secrets
from memadmin.model.record import Label, Record
from memadmin.transfer.plan.model import Link, Note

_NOT_A_PATH = re.compile(r'[a-z0-9-]+:|\["')  # an origin such as memedge:ID, or a row's own id
THIS_RUN = -1  # stands for the run's number, which it gets only once it has passed the refusals
NEVER_A_COPY = b""  # the fingerprint given to the owner's record that has a memory's place


class Copy(NamedTuple):
    """A record of the target that stands for a source memory, or that would."""

    target_id: str  # empty if the target assigns ids, since the fingerprint then finds the record
    fingerprint: bytes


Way = tuple[Copy, ...]  # one way to store a memory: a record, or one for each part


class SourceRecord(NamedTuple):
    """A record of the source that holds a memory, or a part of one."""

    id: str
    version: str  # while it stays the same, the record is not read again. If empty, it always is
    fingerprint: bytes


class Synced(NamedTuple):
    """What the journal keeps about one source memory."""

    origin: str
    label: Label  # so that a selection can be applied after the memory has left the source
    records: Sequence[SourceRecord]
    # The memory's fingerprint at the last sync. It is None while its copies are being changed, and
    # for that time `copies` has both the old and the new ones.
    fingerprint: bytes | None
    copies: Sequence[Copy]
    agreed_in_run: int = 0  # the latest run in which the two sides came to agree; 0 if they differ

    @property
    def is_in_dispute(self) -> bool:
        """Whether the two sides differ because the target's version won a conflict."""
        return self.agreed_in_run == 0 and not self.is_unfinished

    @property
    def is_unfinished(self) -> bool:
        return self.fingerprint is None


@dataclass(slots=True)
class SourceMemory:
    """A memory that this run has read from the source."""

    origin: str
    name: str
    label: Label
    records: Sequence[SourceRecord]
    fingerprint: bytes
    ways: Sequence[Way]  # the best first
    # The remaining fields are for recognising a copy that the journal does not know. Without a
    # `text_hash`, only an identical record counts as a copy.
    text_hash: bytes | None = None
    first_origin: str = ""  # differs from `origin` for a file that memadmin made from a record
    is_marked: bool = False  # it is itself a copy, so the target may hold its original
    may_be_unmarked_copy: bool = False  # only its text can show that the target has its original
    # What release 0.1.0 made of it: see `model.old_copies`. It made several copies of an entity.
    old_copies: Way = ()  # those that the target has
    has_all_old_copies: bool = False
    old_name: str | None = None  # by which the journal knows its one old copy
    summary: str = ""  # for the target's index

    def synced(self, copies: Sequence[Copy], *, agreed_in_run: int = THIS_RUN) -> Synced:
        return Synced(
            self.origin, self.label, self.records, self.fingerprint, copies, agreed_in_run
        )


@dataclass
class SourceView:
    read: dict[str, SourceMemory] = field(default_factory=dict)  # by origin
    unchanged: set[str] = field(default_factory=set)  # origins whose records needed no reading
    held_back: set[str] = field(default_factory=set)  # origins to neither copy nor delete
    rebuilt: set[str] = field(default_factory=set)  # origins whose records do not travel whole
    is_complete: bool = True  # whether every memory was offered, and could be read and placed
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
    def name(self) -> str:
        """What messages call the memory. A copy of a file goes by the file's path."""
        is_path = not _NOT_A_PATH.match(self.origin)
        return secrets.redact_text(self.origin if is_path else self.label.name)

    @property
    def changes_target(self) -> bool:
        return bool(self.way or self.delete)
