"""What came of a sync, counted in source memories. It holds names, and never a memory's text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memadmin.base.words import count, some
from memadmin.transfer.by_origin.conflicts import Cause, OnConflict, mirrored
from memadmin.transfer.plan.result import Result

_AS_FOR_A_COPY = (
    "verified", "outcome", "superseded", "ownHidden", "unrelated", "rejected", "remarks",
    "sourceChanges",
)  # fmt: skip


class Conflict(NamedTuple):
    name: str
    cause: Cause
    source_ids: Sequence[str]
    target_ids: Sequence[str]
    winner: OnConflict | None
    kept_as: Sequence[str] = ()  # with --on-conflict both: the names of the versions set aside

    def reversed(self) -> "Conflict":
        """Return it as a sync in the other direction would put it."""
        return self._replace(
            cause=Cause(self.cause.target, self.cause.source),
            source_ids=self.target_ids,
            target_ids=self.source_ids,
            winner=mirrored(self.winner),
        )

    def to_json(self) -> dict[str, object]:
        return {
            "name": self.name,
            "reason": str(self.cause),
            "sourceIds": self.source_ids,
            "targetIds": self.target_ids,
            "winner": self.winner,
            "keptAs": self.kept_as,
        }


@dataclass(frozen=True)
class SyncResult(Result):
    """In a plan, the first three say what would be done. Otherwise they say what this run did."""

    created: Sequence[str] = ()  # the names of the memories
    updated: Sequence[str] = ()
    deleted: Sequence[str] = ()
    unchanged: int = 0  # this includes the next two
    adopted: int = 0
    changed_in_target: Sequence[str] = ()  # the target's edit or deletion was left as it is
    unfinished: int = 0  # changes that a failed run did not get to
    conflicts: Sequence[Conflict] = ()
    merged: Sequence[str] = ()  # the updated lists that both stores had changed
    leaves_work_for_the_way_back: bool = False
    gone_from_source: Sequence[str] = ()  # their copies stay
    kept_originals: Sequence[str] = ()  # target ids: outdated, but they may be the owner's
    indexes: Sequence[str] = ()  # the ids of the indexes that are changed

    def warnings(self) -> Iterator[str]:
        if self.kept_originals:
            yield (
                f"{count(len(self.kept_originals), 'record')} stayed in the target: "
                f"{some(self.kept_originals, most=20)}. What memadmin did not write may be the "
                "owner's original, and a safety copy cannot hold a record that is hidden."
            )

    def to_json(self) -> dict[str, object]:
        of_records = super().to_json()
        return {
            "created": len(self.created),
            "updated": len(self.updated),
            "deleted": len(self.deleted),
            "unchanged": self.unchanged,
            "adopted": self.adopted,
            "unfinished": self.unfinished,
            "conflicts": [each.to_json() for each in self.conflicts],
            "merged": self.merged,
            "updatedNames": self.updated,
            "deletedNames": self.deleted,
            "changedInTarget": self.changed_in_target,
            "goneFromSource": self.gone_from_source,
            "keptOriginals": self.kept_originals,
            "indexes": self.indexes,
            "advice": self.advice,
            **{name: of_records[name] for name in _AS_FOR_A_COPY},
        }
