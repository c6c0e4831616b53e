"""Decides whether a registry is the one that was pushed last, and if not, what is unpushed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from memadmin.credentials import changes, history, marker, push_refusals
from memadmin.credentials.changes import Change
from memadmin.credentials.deployment import Deployment, Relation
from memadmin.credentials.events import Event
from memadmin.credentials.history import History
from memadmin.credentials.registry import Registry

State = Literal[
    "current",
    "revoked-key-live",
    "unpushed-edits",
    "someone-else-pushed",
    "no-marker",
    "no-registry",
]

_STATES: Mapping[Relation, State] = {
    Relation.AHEAD: "unpushed-edits",
    Relation.STALE: "someone-else-pushed",
    Relation.UNKNOWN: "someone-else-pushed",
    Relation.UNMARKED: "no-marker",
}
_WORDING: Mapping[State, tuple[str, str]] = {
    "current": ("this registry is the one that memadmin pushed last", ""),
    "revoked-key-live": (
        "this registry was pushed last, but a revocation is missing from it or is dated too late",
        "Revoke that entry again in this registry, and push. If it is already revoked here, "
        "correct this machine's clock first.",
    ),
    "unpushed-edits": (
        "this registry has changed since it was last pushed",
        "Push it with `memadmin registry push --script SCRIPT --execute`.",
    ),
    "someone-else-pushed": (
        "someone else has pushed, or this is an old copy: the history does not show that this "
        "registry was edited from the deployed one",
        push_refusals.HOW_TO_CATCH_UP,
    ),
    "no-marker": (
        "the script has no marker, so memadmin cannot tell which registry is deployed",
        "The next `memadmin registry push` sets one.",
    ),
    "no-registry": (
        "the script has no registry",
        "Check that --script names the right script (usually memory-server). If so, push with "
        "--first-push.",
    ),
}


@dataclass(frozen=True)
class Status:
    state: State
    unpushed_revocations: Sequence[str] = ()
    is_certain: bool = True  # false if someone else may have pushed those revocations
    compared_with: str | None = None
    changes: Sequence[Change] = ()

    @property
    def summary(self) -> str:
        return _WORDING[self.state][0]

    @property
    def remedy(self) -> str:
        return _WORDING[self.state][1]

    @property
    def revocation_summary(self) -> str:
        ids = ", ".join(self.unpushed_revocations)
        if self.state == "revoked-key-live":
            return f"revoked but still working: {ids}"
        return f"revoked but {'not' if self.is_certain else 'perhaps not'} pushed: {ids}"

    @property
    def revocation_remedy(self) -> str:
        if self.state == "revoked-key-live":
            return self.remedy
        return "A revoked secret keeps working until the registry is pushed."


def judge(registry: Registry, deployment: Deployment) -> Status:
    """Compare the registry with what is known about the script."""
    if not deployment.has_registry:
        return Status("no-registry")
    past, now = deployment.history, deployment.clocks.now
    relation = deployment.relation_of(registry)
    if relation is Relation.SAME:
        # A revoked secret may work all the same. The registry may be a copy from before the
        # revocation, or the revocation may have been dated by a clock that was ahead.
        marked = deployment.tombstones - {key for event in past.events for key in event.revived}
        live = history.revived(registry, {**dict.fromkeys(marked, now), **past.revoked}, now=now)
        ids = _distinct(entry.id for entry in (*live, *deployment.late_revocations(registry)))
        return Status("revoked-key-live" if ids else "current", ids)

    state, is_certain = _STATES[relation], relation in (Relation.AHEAD, Relation.STALE)
    if base := deployment.base_for(registry):
        revoked = history.earliest([*past.revoked.items(), *history.disabled_in(registry)])
        waiting = [entry.id for entry in history.revived(base.registry, revoked, now=now)]
        found = changes.compare(base.registry, registry, now=now)
        return Status(state, waiting, is_certain, base.name, found)
    if relation is Relation.AHEAD:
        return Status(state, _revoked_by(deployment.edits_since(registry)))
    shown = [e.id for e in registry.entries if "disabledAt" in e.fields and now < e.expires]
    return Status(state, _distinct([*shown, *unpushed_revocations(registry, past)]), is_certain)


def unpushed_revocations(registry: Registry, past: History) -> list[str]:
    """Return the ids that were revoked since the history's last push to any script."""
    return _revoked_by(past.unpushed_edits(marker.of(registry)))


def _revoked_by(edits: Iterable[Event]) -> list[str]:
    return _distinct(
        entry.id
        for edit in edits
        for entry in edit.entries
        if entry.change == "retired" or edit.action == "revoke"
    )


def _distinct(ids: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(ids))
