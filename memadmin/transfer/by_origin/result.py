"""What came of a sync, counted in source memories. It holds names, and never a memory's text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from memadmin.base.words import count, some
from memadmin.transfer.plan.result import Result

_AS_FOR_A_COPY = (
    "verified", "outcome", "superseded", "ownHidden", "unrelated", "rejected", "remarks",
    "sourceChanges",
)  # fmt: skip


class Conflict(NamedTuple):
    name: str
    reason: str
    target_ids: Sequence[str]
    winner: Literal["source", "target"] | None


@dataclass(frozen=True)
class SyncResult(Result):
    """In a plan, the first three say what would be done. Otherwise they say what this run did."""

    created: Sequence[str] = ()  # the names of the memories
    updated: Sequence[str] = ()
    deleted: Sequence[str] = ()
    unchanged: int = 0  # this includes the next two
    adopted: int = 0
    changed_in_target: Sequence[str] = ()  # the target's edit or deletion was left as it is
    deleted_in_target: int = 0  # how many of those are deletions
    unfinished: int = 0  # changes that a failed run did not get to
    conflicts: Sequence[Conflict] = ()
    gone_from_source: Sequence[str] = ()  # their copies stay
    kept_originals: Sequence[str] = ()  # target ids: outdated, but they may be the owner's
    indexes: Sequence[str] = ()  # the ids of the indexes that are changed

    def warnings(self) -> Iterator[str]:
        if self.kept_originals:
            yield (
                f"{count(len(self.kept_originals), 'record')} stayed in the target: "
                f"{some(self.kept_originals, most=20)}. What memadmin did not write may be the "
                "owner's original, so a sync deletes it only if you add --backup FILE."
            )
        if self.unchanged > 1 and self.deleted_in_target == self.unchanged:
            yield (
                "every copy has been deleted in the target, and a sync does not bring deleted "
                "copies back. To write them again, add --recreate."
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
            "conflicts": [
                {"name": name, "reason": reason, "targetIds": target_ids, "winner": winner}
                for name, reason, target_ids, winner in self.conflicts
            ],
            "updatedNames": self.updated,
            "deletedNames": self.deleted,
            "changedInTarget": self.changed_in_target,
            "goneFromSource": self.gone_from_source,
            "keptOriginals": self.kept_originals,
            "indexes": self.indexes,
            "advice": self.advice,
            **{name: of_records[name] for name in _AS_FOR_A_COPY},
        }
