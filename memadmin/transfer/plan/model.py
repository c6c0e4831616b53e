"""The values that the planner reasons about. None of them holds a memory's text.

A *fingerprint* is a keyed hash of a record's content. A record in the target is a copy of a
record in the source exactly when the two have the same fingerprint.

A *job* is all the runs between one source and one target. A *look* lists the target, and reads
whatever has changed there. A write *lands* when the target stores it, which may be after its
request has timed out.

A *round* is a set of writes or deletions, followed by a look at the target. Rounds are numbered
over the whole life of a job, not for each run.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

# memadmin assumes that no write lands later than this, and that no listing lags for longer.
LATEST_LANDING_SECONDS = 600


class Item(NamedTuple):
    """A record that is listed in a store, or a memory in the source that becomes one record."""

    id: str
    version: str  # while this stays the same, so does the content
    fingerprint: bytes | None  # None until the record has been read


# This ends the id of the item that changes a store's index. No path has two slashes in a row.
INDEX_ENDING = "//index"


def name_of_item(item_id: str) -> str:
    """Return what a message calls the item."""
    return item_id.removesuffix(INDEX_ENDING)


# copy: this job wrote the record as a copy, so --prune and undo may delete it.
# found: someone else wrote it.
# put-back: it is the target's own memory, which this job wrote again because a copy hid it.
Role = Literal["copy", "found", "put-back"]

# active: the target lists the record.
# hidden: a later record on the same topic hides it. It can still be read by its id.
# replaced: it is hidden, it is not this job's copy, and no write of this job hid it.
# gone: it was deleted.
Status = Literal["active", "hidden", "replaced", "gone"]


@dataclass(slots=True)
class Link:
    """What a job knows about one record in the target. The journal keeps it between runs."""

    target_id: str
    version: str  # empty if the record must be read even when its version is unchanged
    fingerprint: bytes
    role: Role = "found"
    written_by_run: int | None = None
    status: Status = "active"
    # The remaining fields are evidence of which record hid which: see `supersession`.
    can_hide: bool = False  # only facts and instructions hide each other
    round: int = 0  # in which it was written or first seen
    position: int | None = None  # its place in that round, if the writes went one at a time
    left_in_round: int | None = None  # in which it left the listing
    hidden_at: str | None = None  # its version once hidden, which is when its successor was made
    presumed: bool = False  # it is assumed to come from a write of this job that got no answer
    # A fingerprint of the origin of the memory that it holds, once a sync has had to find that out.
    origin: bytes | None = None


class Create(NamedTuple):
    """Write an item of the source to the target."""

    source_id: str
    reason: Literal["missing", "wrongly-hidden"]


class Update(NamedTuple):
    """Write an item of the source over the record that has its place in the target."""

    source_id: str
    reason: Literal["changed", "index"]


class Overwrite(NamedTuple):
    """The record that an update replaces. The update is made only while it has this content."""

    target_id: str
    fingerprint: bytes
    is_index: bool = False
    loses_text: bool = True  # an index that keeps all of its owners' lines needs no safety copy


class PutBack(NamedTuple):
    """Write one of the target's own memories again, because a copy hides it."""

    target_id: str
    reason: Literal["own-memory"] = "own-memory"


class Delete(NamedTuple):
    """Delete a copy that this job wrote, or that a sync has adopted."""

    target_id: str
    reason: Literal["stale", "doubled", "undo"]


Write = Create | Update | PutBack
Action = Write | Delete


class Attempt(NamedTuple):
    """One write, as the journal records it before it is sent."""

    number: int
    action: Write
    fingerprint: bytes
    sent_at: float
    round: int
    run: int


# How an attempt ended. `lost` means that the record was looked for and not found, and `unsent` that
# the attempt certainly stored nothing. Before it has an outcome, the journal shows the attempt as
# `sent`, which remains only if the process is killed.
WriteOutcome = Literal["stored", "altered", "rejected", "unanswered", "lost", "unsent"]

NoteKind = Literal["unfit", "private", "withheld", "expired", "renamed", "leftOut"]


EMBEDDING_LEFT_OUT = "the embedding of a text that is left out"


class Note(NamedTuple):
    """Something that the plan says about a record or memory that is not simply copied."""

    kind: NoteKind
    name: str
    reason: str


class PlaceTaken(Note):
    """The memory is not written, because the target has another version of it."""


@dataclass(frozen=True)
class Changes:
    """The ids that differ between two looks at the source."""

    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()
