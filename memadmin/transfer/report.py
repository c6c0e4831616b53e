"""What a copy is asked to do, and what came of it."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from memadmin.base.errors import MemadminError, NotVerified
from memadmin.base.words import count, some

Success = Literal["verified", "already-verified", "precopied", "accepted-superseded"]


@dataclass(frozen=True)
class Options:
    execute: bool = False
    settle: float = 10
    verify: Literal["listing", "full"] = "listing"
    precopy: bool = False
    merge: bool = False
    prune: bool = False
    accept_superseded: bool = False


@dataclass
class Changes:
    """Ids, between two looks at a store."""

    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return "; ".join(f"{kind} {some(ids)}" for kind, ids in asdict(self).items() if ids)


@dataclass
class TargetFaults(Changes):
    doubled: list[str] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)  # our copies of what has left the source
    missing: list[str] = field(default_factory=list)  # source ids


@dataclass
class Report:
    """It holds ids and counts only. A run that fails still reports how far it got."""

    source_count: int = 0
    unique_count: int = 0
    to_copy: int = 0
    copied: int = 0
    rewritten: int = 0
    wrote: bool = False  # whether any write or delete was sent
    source: Changes = field(default_factory=Changes)
    target: TargetFaults = field(default_factory=TargetFaults)
    unrelated: list[str] = field(default_factory=list)
    rejected: dict[str, str] = field(default_factory=dict)  # source id: why
    superseded: dict[str, str] = field(default_factory=dict)  # source id: its hidden copy
    own_superseded: list[str] = field(default_factory=list)
    pruned: list[str] = field(default_factory=list)
    outcome: Success | None = None
    error: MemadminError | None = None

    @property
    def status(self) -> int:
        return self.error.exit_status if self.error else 0

    def to_json(self) -> dict[str, Any]:
        return {
            "sourceCount": self.source_count,
            "uniqueSourceCount": self.unique_count,
            "copied": self.copied,
            "alreadyPresent": self.source_count - self.copied - self.to_copy,
            "toCopy": self.to_copy,
            "verified": self.outcome in ("verified", "already-verified"),
            "outcome": self.outcome,
            "rewritten": self.rewritten,
            "superseded": [{"sourceId": s, "targetId": t} for s, t in self.superseded.items()],
            "ownSuperseded": self.own_superseded,
            "pruned": self.pruned,
            "unrelated": self.unrelated,
            "rejected": [{"sourceId": s, "reason": why} for s, why in self.rejected.items()],
            "sourceChanges": asdict(self.source),
            "targetFaults": asdict(self.target),
        }

    def judge(self, options: Options) -> Success:
        """The outcome, or the most pressing reason why there is none."""
        self.require_faithful_writes()
        if options.precopy:
            return "precopied"
        if self.source != Changes():
            raise NotVerified(
                f"the source changed: {self.source}",
                code="source-changed",
                hint="Keep traffic paused and run this again.",
            )
        if self.target != TargetFaults():
            raise NotVerified(
                f"the target does not match: {self.target}",
                code="target-mismatch",
                hint=" ".join(
                    dict.fromkeys(
                        _REMEDIES[kind] for kind, ids in asdict(self.target).items() if ids
                    )
                ),
            )
        if self.own_superseded and not options.accept_superseded:
            raise NotVerified(
                "putting the target's own memories back on top hid some of them: "
                + some(self.own_superseded),
                code="superseded",
                hint="They can still be read by id. If the owner agrees, run this again with "
                "--accept-superseded.",
            )
        if self.superseded and not options.accept_superseded:
            raise NotVerified(
                f"{count(len(self.superseded), 'memory')} copied, but hidden by a newer one on the "
                f"same topic: {some(self.superseded)}",
                code="superseded",
                hint="The source still has them. If the owner agrees, run this again with "
                "--accept-superseded.",
            )
        return "accepted-superseded" if self.superseded or self.own_superseded else "verified"

    def require_faithful_writes(self) -> None:
        if self.target.changed:
            raise NotVerified(
                f"the target holds altered text, not what was sent: {some(self.target.changed)}",
                code="altered",
                hint=_REMEDIES["changed"],
            )
        if self.rejected:
            raise MemadminError(
                f"the target rejected {count(len(self.rejected), 'record')}: "
                + some([f"{each} ({why})" for each, why in self.rejected.items()]),
                code="rejected",
                hint="Nothing was overwritten. Mend or remove those records, then run this again.",
            )


_REMEDIES = {
    "added": "Something else wrote to the target: stop it, or accept its memories with --merge.",
    "removed": "Run this again to copy what is missing.",
    "missing": "Run this again to copy what is missing.",
    "changed": "Compare those with the source. --prune deletes altered copies and tries again.",
    "doubled": "--prune deletes the doubles that memadmin wrote; any others must go by hand.",
    "stale": "--prune deletes memadmin's copies of what has left the source.",
}
