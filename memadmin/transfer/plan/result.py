"""The result of a copy. It holds ids and counts, and never a memory's text."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Literal

from memadmin.base.errors import MemadminError
from memadmin.base.words import some
from memadmin.model.overview import Overview
from memadmin.transfer.plan.model import Changes, Note, name_of_item

Outcome = Literal["verified", "already-verified", "precopied", "accepted-superseded", "undone"]


@dataclass(frozen=True)
class TargetFaults:
    """The ways in which the target differs from what it should hold."""

    added: tuple[str, ...] = ()  # records that someone else wrote
    removed: tuple[str, ...] = ()  # records that someone else deleted during the run
    changed: tuple[str, ...] = ()  # copies whose text is not what was sent
    doubled: tuple[str, ...] = ()
    stale: tuple[str, ...] = ()  # copies of what has left the source
    missing: tuple[str, ...] = ()  # ids in the source


@dataclass(frozen=True, kw_only=True)
class Ending:
    """What every planner's result has. A run that fails has one too, which says how far it got."""

    outcome: Outcome | None = None  # None for a plan, and for a failure
    error: MemadminError | None = None
    own_hidden: Sequence[str] = ()  # the target's own memories that a copy hides, or may hide
    # What the run's last listing of each store showed.
    source_overview: Overview = field(default_factory=Overview)
    target_overview: Overview = field(default_factory=Overview)

    @property
    def exit_status(self) -> int:
        return self.error.exit_status if self.error else 0

    @property
    def for_the_journal(self) -> str:
        return self.error.code if self.error else str(self.outcome)


@dataclass(frozen=True)
class Result(Ending):
    """What came of copying records."""

    source_count: int = 0
    unique_count: int = 0
    already_present: int = 0
    to_copy: int = 0
    copied: int = 0
    rewritten: int = 0
    unanswered: int = 0  # writes that were not looked for yet, and may have landed
    saw_target: bool = False
    began_writing: bool = False  # whether it got past the refusals
    wrote: bool = False  # whether it sent a write or a deletion that may have had an effect
    notes: Sequence[Note] = ()
    source_changes: Changes = field(default_factory=Changes)
    target_faults: TargetFaults = field(default_factory=TargetFaults)
    unrelated: Sequence[str] = ()
    rejected: Mapping[str, str] = field(default_factory=dict)  # why, by source id
    superseded: Mapping[str, str] = field(default_factory=dict)  # the hidden copy, by source id
    wrongly_hidden: Sequence[str] = ()  # source ids that may be hidden by an older memory
    own_superseded: Sequence[str] = ()  # own memories that a newer own memory hides
    pruned: Sequence[str] = ()
    differing: Sequence[str] = ()  # ids that both stores have, each with its own content
    to_overwrite: Sequence[str] = ()  # target ids
    overwritten: Sequence[str] = ()
    remarks: Sequence[str] = ()  # what the target has to say about the writes
    lost_fields: Sequence[str] = ()  # what the target has no place for
    advice: Sequence[str] = ()  # what the target's agent will see, and what it needs for that

    def to_json(self) -> dict[str, object]:
        return {
            "sourceCount": self.source_count,
            "uniqueSourceCount": self.unique_count,
            "copied": self.copied,
            "alreadyPresent": self.already_present,
            "toCopy": self.to_copy,
            "verified": self.outcome in ("verified", "already-verified"),
            "outcome": self.outcome,
            "rewritten": self.rewritten,
            "unanswered": self.unanswered,
            "superseded": [
                {"sourceId": source_id, "targetId": target_id}
                for source_id, target_id in self.superseded.items()
            ],
            "ownSuperseded": self.own_superseded,
            "ownHidden": self.own_hidden,
            "pruned": self.pruned,
            "toOverwrite": self.to_overwrite,
            "overwritten": self.overwritten,
            "remarks": self.remarks,
            "unrelated": self.unrelated,
            "rejected": [{"sourceId": name, "reason": why} for name, why in self.rejected.items()],
            "sourceChanges": asdict(self.source_changes),
            "targetFaults": asdict(self.target_faults),
        }


def in_words(differences: Changes | TargetFaults) -> str:
    """Describe the differences, as in `added a, b; removed c`."""
    kinds = asdict(differences).items()
    return "; ".join(f"{kind} {some_items(ids)}" for kind, ids in kinds if ids)


def some_items(item_ids: Iterable[str]) -> str:
    return some([name_of_item(each) for each in item_ids])
