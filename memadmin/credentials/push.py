"""Deploys a registry, unless that would lock someone out or let someone back in."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from memadmin.base import times
from memadmin.base.errors import MemadminError, Refused, Temporary
from memadmin.credentials import changes, timestamps
from memadmin.credentials.changes import Change
from memadmin.credentials.push_record import PushFile, PushRecord, blind
from memadmin.credentials.registry import Entry, Registry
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
    warnings: list[str]
    revoked: Mapping[str, str]  # for the push record
    replaces_unknown_keys: bool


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
    recorded = record.registry(known=registry) if record else None
    compared_with = "--base" if base else None
    if record and not base:
        doubt = "" if record.confirmed else " (never confirmed)"
        compared_with = f"this machine's push of {record.pushed_at}{doubt}"
    before = base or recorded or Registry()
    live = [entry for entry in before.entries if entry.is_live(now=now)]
    kept = {(entry.digest, entry.kind): entry for entry in registry.entries}
    dropped = [entry for entry in live if (entry.digest, entry.kind) not in kept]
    # What this machine pushed and the base lacks was taken out by someone else.
    taken_out = [
        entry
        for entry in (recorded.entries if recorded else ())
        if entry.is_live(now=now) and _key(entry) not in map(_key, before.entries)
    ]

    revoked = dict(record.revoked if record else {})
    for entry in before.entries:
        _note(revoked, entry, entry.disabled)
    for entry in taken_out:
        _note(revoked, entry, now)
    revived = [
        entry
        for entry in registry.entries
        if (since := revoked.get(_key(entry))) and entry.ends > max(timestamps.read(since), now)
    ]
    for entry in revived:
        del revoked[_key(entry)]
    for entry in registry.entries:
        _note(revoked, entry, entry.disabled)
    for entry in dropped:
        if not registry.with_digest(entry.digest):
            _note(revoked, entry, now)

    warnings = [
        f"this machine last pushed a live {entry.id}, which --base lacks. Is the base current?"
        for entry in taken_out
    ]
    warnings += (
        f"{entry.id} works now, and has expired in this copy. Is the copy current?"
        for entry in live
        if kept.get((entry.digest, entry.kind), entry).expires <= now
    )
    if not any(entry.is_live(now=now) for entry in registry.entries):
        warnings.append("no entry is live, so every PAT and API key will be refused.")
    return Plan(
        registry,
        compared_with,
        changes.compare(before, registry, now=now),
        list(_refusals(deployed, bool(compared_with), dropped, revived, consent)),
        warnings,
        revoked,
        replaces_unknown_keys=deployed and not compared_with,
    )


def execute(plan: Plan, script: Script, file: PushFile, *, now: datetime) -> None:
    """The record is written first, so that a push whose answer is lost is still remembered."""
    previous = file.load()
    record = PushRecord.of(plan.registry, plan.revoked, at=timestamps.write(now))
    if not plan.replaces_unknown_keys:  # if that push fails, they are still there, and unknown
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


def _key(entry: Entry) -> str:
    """Its blinded digest. An entry from a push record may have it blinded already."""
    return blind(entry.digest) if entry.digest.startswith("sha256:") else entry.digest


def _note(revoked: dict[str, str], entry: Entry, since: datetime) -> None:
    key = _key(entry)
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
