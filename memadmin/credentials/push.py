"""Deploys a registry, unless that would lock someone out or let someone back in."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from memadmin import times
from memadmin.credentials import changes, timestamps
from memadmin.credentials.changes import Change
from memadmin.credentials.push_record import PushFile, PushRecord, blind
from memadmin.credentials.registry import Entry, Registry
from memadmin.errors import MemadminError, Refused, Temporary
from memadmin.net.scripts import Script

SECRET_NAME = "MEMORY_API_KEY_REGISTRY"


@dataclass(frozen=True)
class Consent:
    first_push: bool
    adopt: bool
    drop: tuple[str, ...]
    revive: tuple[str, ...]


@dataclass(frozen=True)
class Plan:
    registry: Registry
    compared_with: str | None
    changes: list[Change]
    refusals: list[Refused]
    revoked: Mapping[str, str]  # for the push record


def plan(
    registry: Registry,
    *,
    deployed: bool,
    base: Registry | None,
    record: PushRecord | None,
    consent: Consent,
    now: datetime,
) -> Plan:
    """`deployed` is whether the script has the secret, which is all that Cloudflare will say."""
    compared_with = "--base" if base else None
    if record and not base:
        base = record.registry(known=registry)
        doubt = "" if record.confirmed else " (never confirmed)"
        compared_with = f"this machine's push of {record.pushed_at}{doubt}"
    before = base or Registry()
    kept = {(entry.digest, entry.kind) for entry in registry.entries}
    dropped = [e for e in before.entries if e.is_live(now=now) and (e.digest, e.kind) not in kept]

    revoked = dict(record.revoked if record else {})
    for entry in before.entries:
        _note(revoked, entry, entry.disabled)
    revived = [
        entry
        for entry in registry.entries
        if (since := revoked.get(blind(entry.digest)))
        and entry.ends > max(timestamps.read(since), now)
    ]
    for entry in revived:
        del revoked[blind(entry.digest)]
    for entry in registry.entries:
        _note(revoked, entry, entry.disabled)
    for entry in dropped:
        _note(revoked, entry, now)

    refusals = list(_refusals(deployed, bool(base), dropped, revived, consent))
    return Plan(
        registry, compared_with, changes.compare(before, registry, now=now), refusals, revoked
    )


def execute(plan: Plan, script: Script, file: PushFile, *, now: datetime) -> None:
    """The record is written first, so that a push whose answer is lost is still remembered."""
    previous = file.load()
    record = PushRecord.of(plan.registry, plan.revoked, at=timestamps.write(now))
    file.save(record)
    try:
        script.put_secret(SECRET_NAME, plan.registry.text.decode())
    except Temporary as error:
        error.message += "; the registry may or may not be deployed"
        raise
    except MemadminError:
        file.save(previous)
        raise
    file.save(replace(record, confirmed=True))


def _note(revoked: dict[str, str], entry: Entry, since: datetime) -> None:
    # An entry from a push record may have its digest blinded already.
    key = blind(entry.digest) if entry.digest.startswith("sha256:") else entry.digest
    if since < (timestamps.read(revoked[key]) if key in revoked else timestamps.NEVER):
        revoked[key] = times.iso(since)


def _refusals(
    deployed: bool, has_base: bool, dropped: list[Entry], revived: list[Entry], consent: Consent
) -> Iterator[Refused]:
    if not deployed and not consent.first_push:
        yield Refused(
            f"the script has no {SECRET_NAME}, which usually means that it is the wrong script",
            code="no-such-secret",
            hint="The secret belongs to the backend (memory-server), not to memory-ui. If this "
            "is the backend's first registry, add --first-push.",
        )
    if deployed and not has_base and not consent.adopt:
        yield Refused(
            "the script already has a registry, and there is nothing to compare it with, so keys "
            "that this one lacks would stop working",
            code="no-base",
            hint="Give the deployed registry as --base FILE, or replace it unseen with --adopt.",
        )
    for entry in dropped:
        if entry.id not in consent.drop:
            yield Refused(
                f"the live entry {entry.id} would vanish",
                code="would-drop",
                hint=f"Add --allow-drop {entry.id} if that is meant: this copy may be stale.",
            )
    for entry in revived:
        if entry.id not in consent.revive:
            yield Refused(
                f"the secret of {entry.id} was revoked, and would work again",
                code="would-revive",
                hint=f"Add --allow-revive {entry.id} if that is meant: this copy may be stale.",
            )
