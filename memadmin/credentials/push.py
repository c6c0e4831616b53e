"""Plans a push, and refuses one that would lock someone out or let someone back in."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from memadmin.base import times
from memadmin.base.errors import Refused
from memadmin.base.releases import (
    FIRST_RELEASE_WITH_PATS,
    Release,
)
from memadmin.credentials import changes, marker, push_refusals, timestamps
from memadmin.credentials.changes import Change
from memadmin.credentials.deployment import Deployment, hashed_digest
from memadmin.credentials.registry import Entry, Registry


@dataclass(frozen=True)
class Overrides:
    """The refusals that the operator has overridden with a flag."""

    first_push: bool = False
    adopt: bool = False
    replace_marker: bool = False
    drop: tuple[str, ...] = ()
    revive: tuple[str, ...] = ()


@dataclass(frozen=True)
class Plan:
    registry: Registry
    before: Registry  # the registry that the Worker is believed to have now
    compared_with: str | None
    changes: Sequence[Change]
    refusals: Sequence[Refused]  # for JSON: one for each cause and entry
    explanation: Sequence[Refused]  # for people: one for each cause, naming all its entries
    warnings: Sequence[str]
    revoked: Mapping[str, str]  # for the push record: hashed digests, and when each was revoked
    revived: Sequence[Entry]
    late_revocations: Sequence[Entry]


def plan(
    registry: Registry,
    deployment: Deployment,
    *,
    base: Registry | None,
    worker_release: Release | None,
    overrides: Overrides,
) -> Plan:
    """Compare the registry with the deployed one, and return the changes and any refusals.

    The deployed registry is taken to be `base`, or else the one that this machine pushed last.
    """
    now = deployment.clocks.now
    recorded = deployment.last_pushed(known=registry)
    before = base or recorded or Registry()
    compared_with = "--base" if base else deployment.last_push_name
    kept = {(entry.digest, entry.kind): entry for entry in registry.entries}
    live = [entry for entry in before.entries if entry.is_live(now=now)]
    dropped = [entry for entry in live if (entry.digest, entry.kind) not in kept]
    # If this machine pushed an entry and the base lacks it, someone else has removed it.
    removed_by_others = [
        entry
        for entry in (recorded.entries if recorded else ())
        if entry.is_live(now=now) and hashed_digest(entry) not in map(hashed_digest, before.entries)
    ]

    # Collect the revocations from before this push, and see which of them it would undo. Then add
    # the revocations that it makes.
    revoked = dict(deployment.record.revoked if deployment.record else {})
    for entry in before.entries:
        _note_revocation(revoked, entry, entry.disabled)
    for entry in removed_by_others:
        _note_revocation(revoked, entry, now)
    revived = deployment.revived_in(registry, also_revoked=revoked)
    for entry in revived:
        revoked.pop(hashed_digest(entry), None)
    for entry in registry.entries:
        _note_revocation(revoked, entry, entry.disabled)
    for entry in dropped:
        if not registry.with_digest(entry.digest):
            _note_revocation(revoked, entry, now)

    # An entry that was revoked here and then pruned is meant to go, so it needs no --allow-drop.
    pruned = [entry.id for entry in dropped if hashed_digest(entry) in deployment.revoked_here]
    unapproved_drops = [entry.id for entry in dropped if entry.id not in (*pruned, *overrides.drop)]
    unapproved_revivals = [entry.id for entry in revived if entry.id not in overrides.revive]
    general = list(
        _script_refusals(registry, deployment, base, worker_release, overrides, bool(compared_with))
    )
    explanation = [*general]
    if unapproved_drops:
        explanation.append(push_refusals.would_drop(unapproved_drops))
    if unapproved_revivals:
        explanation.append(push_refusals.would_revive(unapproved_revivals))
    pushed_elsewhere = deployment.other_destination_of(registry)
    shares_a_secret = any(registry.with_digest(entry.digest) for entry in before.entries)
    if not shares_a_secret and (
        len(unapproved_drops) > 1 or (unapproved_drops and pushed_elsewhere)
    ):
        explanation[len(general)] = push_refusals.wrong_environment(
            unapproved_drops, pushed_elsewhere
        )

    warnings = [
        f"{entry.id} worked in this machine's last push, but --base lacks it. Check that --base "
        "is up to date."
        for entry in removed_by_others
    ]
    warnings += (
        f"{entry.id} works now, but has expired in the registry that you are pushing. Check that "
        "your copy is up to date."
        for entry in live
        if kept.get((entry.digest, entry.kind), entry).expires <= now
    )
    if base and deployment.markers == {marker.of(base)}:
        unknown = _of_unknown_origin(registry, base, deployment, except_for=revived)
        if unknown:
            warnings.append(push_refusals.may_revive(unknown))
    if pushed_elsewhere and not compared_with:
        warnings.append(
            f"this registry was last pushed to {pushed_elsewhere}. Is this the right environment?"
        )
    if not any(entry.is_live(now=now) for entry in registry.entries):
        warnings.append(
            "every entry is expired or revoked, so the Worker will refuse every PAT and API key."
        )
    return Plan(
        registry=registry,
        before=before,
        compared_with=compared_with,
        changes=changes.compare(before, registry, now=now, revoked_and_pruned=pruned),
        refusals=[
            *general,
            *(push_refusals.would_drop([name]) for name in unapproved_drops),
            *(push_refusals.would_revive([name]) for name in unapproved_revivals),
        ],
        explanation=explanation,
        warnings=warnings,
        revoked=revoked,
        revived=revived,
        late_revocations=[e for e in deployment.late_revocations(registry) if e not in revived],
    )


def _of_unknown_origin(
    registry: Registry, base: Registry, deployment: Deployment, *, except_for: Sequence[Entry]
) -> list[str]:
    """Return the live entries that the base lacks, and that were not added on this machine.

    Such an entry may have been added on another machine. It may also have been revoked and pruned
    there, which leaves no trace in the base. Only the operator can tell which.
    """
    pushed = {marker.of(base), *(push.after for push in deployment.history.pushes)}
    edits = deployment.history.edits_leading_to(marker.of(registry), since=pushed)
    added_here = {entry.id for edit in edits for entry in edit.entries if entry.change == "added"}
    return [
        entry.id
        for entry in registry.entries
        if entry.is_live(now=deployment.clocks.now)
        and not base.with_digest(entry.digest)
        and entry.id not in added_here
        and entry not in except_for
    ]


def _note_revocation(revoked: dict[str, str], entry: Entry, since: datetime) -> None:
    """Record in `revoked` when the entry's secret was revoked, keeping the earliest time."""
    key = hashed_digest(entry)
    if since < (timestamps.read(revoked[key]) if key in revoked else timestamps.NEVER):
        revoked[key] = times.iso(since)


def _script_refusals(
    registry: Registry,
    deployment: Deployment,
    base: Registry | None,
    worker_release: Release | None,
    overrides: Overrides,
    has_base: bool,
) -> Iterator[Refused]:
    """Yield the refusals that are about the script as a whole, and not about one entry."""
    expected = {marker.of(base)} if base else deployment.own_markers
    if deployment.markers - expected - {marker.of(registry)} and not overrides.replace_marker:
        if base and deployment.markers <= deployment.own_markers:
            yield push_refusals.base_is_out_of_date()
        else:
            yield push_refusals.someone_else_pushed(
                base_given=bool(base), has_their_changes=deployment.has_edits_leading_to(registry)
            )
    if not deployment.has_registry and not overrides.first_push:
        yield push_refusals.no_registry_yet()
    if deployment.has_registry and not has_base and not overrides.adopt:
        yield push_refusals.no_base()
    # If no entry is live, an old Worker can lock nobody out. The push may be revoking the last
    # credential, so it must go ahead.
    has_live_entry = any(entry.is_live(now=deployment.clocks.now) for entry in registry.entries)
    is_old = worker_release is not None and worker_release < FIRST_RELEASE_WITH_PATS
    if worker_release and is_old and registry.version == 3 and has_live_entry:
        yield push_refusals.worker_too_old(worker_release)
