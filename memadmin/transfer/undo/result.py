"""What came of an undo. It holds ids and counts, and never a memory's text."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from memadmin.base.words import count, some
from memadmin.transfer.plan.result import Ending


@dataclass(frozen=True)
class UndoResult(Ending):
    to_delete: Sequence[str] = ()  # target ids that are still there
    hidden: Sequence[str] = ()  # those of them that are hidden
    last_copies: Sequence[str] = ()  # those of them whose memory the source no longer has
    deleted: Sequence[str] = ()
    kept: int = 0  # listed records that are not this job's copies
    kept_matching_source: Sequence[str] = ()  # other records that hold a memory of the source
    shared: Mapping[str, Sequence[str]] = field(default_factory=dict)  # kept, by who needs them
    put_back: int = 0
    untraced_writes: int = 0  # they got no answer, and may be stored but hidden

    @property
    def undone(self) -> bool:
        return self.outcome == "undone"

    @property
    def wrote(self) -> bool:
        return bool(self.deleted or self.put_back)

    def to_json(self) -> dict[str, object]:
        return {
            "outcome": self.outcome,
            "toDelete": self.to_delete,
            "hidden": self.hidden,
            "lastCopies": self.last_copies,
            "deleted": self.deleted,
            "kept": self.kept,
            "keptMatchingSource": self.kept_matching_source,
            "keptForOtherSources": self.shared,
            "putBack": self.put_back,
            "ownHidden": self.own_hidden,
            "untracedWrites": self.untraced_writes,
        }

    def warnings(self) -> Iterator[str]:
        """Say what may stay in the target although it came from the source."""
        if not self.error and (matching := self.kept_matching_source):
            yield (
                f"the target keeps {count(len(matching), 'record')} with the same content as the "
                f"source: {some(matching, most=20)}. An undo keeps what was in the target already, "
                "and any copy that was ever edited there. If another command or another state "
                "folder made those copies, undo that too."
            )
        for source, ids in self.shared.items():
            yield (
                f"the target keeps {count(len(ids), 'copy')} that {source} shares: {some(ids)}. "
                "Undoing that source too deletes what it shared."
            )
        if self.untraced_writes:
            yield (
                f"{count(self.untraced_writes, 'write')} got no answer and never showed in a "
                "listing. If one was stored and then hidden, its id is unknown, so it stays."
            )
