"""Decides whether a registry is the one that was pushed last, and if not, what is unpushed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from memadmin.credentials import changes, marker, push_refusals, timestamps
from memadmin.credentials.changes import Change
from memadmin.credentials.deployment import Deployment, hashed_digest, revived
from memadmin.credentials.history import Event, History
from memadmin.credentials.registry import Registry

State = Literal[
    "current",
    "revoked-key-live",
    "unpushed-edits",
    "someone-else-pushed",
    "no-marker",
    "no-registry",
]

_WORDING: Mapping[State, tuple[str, str]] = {
    "current": ("this registry is the one that memadmin pushed last", ""),
    "revoked-key-live": (
        "this registry was pushed last, but a revocation is missing from it or is dated too late",
        "Check this machine's clock, revoke that entry again in this registry, and push.",
    ),
    "unpushed-edits": (
        "this registry has changed since it was last pushed",
        "Push it with `memadmin registry push --script SCRIPT --execute`.",
    ),
    "someone-else-pushed": (
        "someone else has pushed: the script's marker matches neither this registry nor a push "
        "from this machine",
        "Either your copy is older than theirs, or it has edits from another machine that were "
        f"never pushed. In the first case, catch up. {push_refusals.HOW_TO_RECOVER}",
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
    is_certain: bool = True  # false if another machine may have pushed those revocations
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
        return f"revoked but not pushed{'' if self.is_certain else ' from this machine'}: {ids}"

    @property
    def revocation_remedy(self) -> str:
        if self.state == "revoked-key-live":
            return self.remedy
        return "A revoked secret keeps working until the registry is pushed."


def judge(registry: Registry, deployment: Deployment) -> Status:
    """Compare the registry with what is known about the script."""
    if not deployment.has_registry:
        return Status("no-registry")
    current, record = marker.of(registry), deployment.record
    if deployment.markers == {current}:
        # The marker matches, but a revoked secret may still work. The registry may be a copy from
        # before the revocation, or the revocation may have been dated by a clock that was ahead.
        live = deployment.revived_in(registry, also_revoked=record.revoked if record else {})
        live += deployment.late_revocations(registry)
        ids = _distinct(entry.id for entry in live)
        return Status("revoked-key-live" if ids else "current", ids)

    is_own_push = bool(record and record.confirmed and deployment.markers == {record.marker})
    if not is_own_push and deployment.has_edits_leading_to(registry):
        edits = deployment.history.edits_leading_to(current, since=deployment.markers)
        return Status("unpushed-edits", _revoked_by(edits))

    state: State = "unpushed-edits"
    if not deployment.markers:
        state = "no-marker"
    elif not deployment.markers <= deployment.own_markers:
        state = "someone-else-pushed"
    before = deployment.last_pushed(known=registry)
    return Status(
        state,
        _revoked_since_own_push(registry, deployment),
        is_certain=is_own_push,
        compared_with=deployment.last_push_name,
        changes=changes.compare(before, registry, now=deployment.clocks.now) if before else (),
    )


def unpushed_revocations(registry: Registry, history: History) -> list[str]:
    """Return the ids that were revoked since this machine last pushed the registry anywhere."""
    pushed = {push.after for push in history.pushes}
    return _revoked_by(history.edits_leading_to(marker.of(registry), since=pushed))


def _revoked_since_own_push(registry: Registry, deployment: Deployment) -> list[str]:
    """Return the revoked ids that this machine is not known to have pushed to the script."""
    now, record = deployment.clocks.now, deployment.record
    pushed = record.revoked if record and record.confirmed else {}
    in_registry = (
        entry.id
        for entry in registry.entries
        if "disabledAt" in entry.fields
        and now < entry.expires
        and not (
            (since := pushed.get(hashed_digest(entry)))
            and timestamps.read(since) <= max(entry.disabled, now)
        )
    )
    # The registry does not show every revocation: the entry may have been pruned, or this may be an
    # older copy.
    before = deployment.last_pushed(known=registry)
    if before:
        others = [e.id for e in revived(before, deployment.revoked_here, deployment.clocks)]
    else:
        others = unpushed_revocations(registry, deployment.history)
    return _distinct([*in_registry, *others])


def _revoked_by(edits: Iterable[Event]) -> list[str]:
    return _distinct(
        entry.id
        for edit in edits
        for entry in edit.entries
        if entry.change == "retired" or edit.action == "revoke"
    )


def _distinct(ids: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(ids))
