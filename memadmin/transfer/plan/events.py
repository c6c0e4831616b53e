"""What the runner saw or did while it carried out a step. `State.record` takes each one in."""

from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

from memadmin.base.errors import Refused
from memadmin.transfer.plan.model import Attempt, Changes, Item, Note, Overwrite


class SourceListed(NamedTuple):
    records: dict[str, Item]  # by id, oldest first
    has_layout: bool  # whether it has folders or tables for the target to take on
    same_as_journal: bool  # whether the journal has exactly these records already


class SourceConverted(NamedTuple):
    items: dict[str, Item]  # by id, in the order in which to write them
    notes: Sequence[Note]
    found_memory_in_target: bool = False  # whether one is left out because it is there


class SourceFiltered(NamedTuple):
    """The source was listed through a filter, which may have held records back."""

    held_back: dict[str, Item]  # by id
    has_selection: bool


class HeldBackCopiesFound(NamedTuple):
    target_ids: Set[str]
    read: Sequence[Item]  # the records that were held back, and had to be read to find those


class RedactedFormsFound(NamedTuple):
    fingerprints: Set[bytes]


class OverwritesFound(NamedTuple):
    overwrites: Mapping[str, Overwrite]  # by the id of the item


class SourceRead(NamedTuple):
    id: str
    fingerprint: bytes


class SourceUnreadable(NamedTuple):
    """The item was deleted or edited after the source was listed."""

    id: str


class SourceWithheld(NamedTuple):
    """Reading the item showed that it must not be copied."""

    id: str
    note: Note


class SourceChecked(NamedTuple):
    changes: Changes
    read_again: Sequence[Item]  # as they are now, for the journal


class TargetObjected(NamedTuple):
    """The target's reasons, if any, to refuse the source's layout or the run's writes."""

    refusals: Sequence[Refused]
    remarks: Sequence[str] = ()


class TargetListed(NamedTuple):
    """A part of a listing. The listing is complete only when its step has ended."""

    items: Sequence[Item]


class TargetRead(NamedTuple):
    id: str
    version: str
    fingerprint: bytes
    can_hide: bool


class Probed(NamedTuple):
    """An unlisted record could be read by its id."""

    id: str
    version: str
    can_hide: bool


class WriteStored(NamedTuple):
    attempt: Attempt
    stored: TargetRead  # what the target says that it now holds
    in_order: bool


class WriteRejected(NamedTuple):
    attempt: Attempt
    reason: str


class WriteUnanswered(NamedTuple):
    """The record may have been stored, or may yet be."""

    attempt: Attempt
    reason: str


class WriteNotSent(NamedTuple):
    attempt: Attempt


class DeleteEnded(NamedTuple):
    id: str
    confirmed: bool  # if False, the deletion failed or the record was gone already


WriteEnded = WriteStored | WriteRejected | WriteUnanswered | WriteNotSent
Event = (
    SourceListed
    | SourceConverted
    | SourceFiltered
    | HeldBackCopiesFound
    | RedactedFormsFound
    | OverwritesFound
    | SourceRead
    | SourceUnreadable
    | SourceWithheld
    | SourceChecked
    | TargetObjected
    | TargetListed
    | TargetRead
    | Probed
    | WriteEnded
    | DeleteEnded
)
