"""Compares two registries, and marks the changes that give someone more access."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from memadmin.credentials.registry import Entry, Registry


@dataclass(frozen=True)
class Change:
    id: str
    kind: Literal["added", "removed", "changed"]
    details: tuple[str, ...]
    widens: bool

    def to_json(self) -> dict[str, Any]:
        return {"id": self.id, "change": self.kind, "details": self.details, "widens": self.widens}


def compare(
    before: Registry, after: Registry, *, now: datetime, revoked_and_pruned: Collection[str] = ()
) -> list[Change]:
    old = {entry.id: entry for entry in before.entries}
    new = {entry.id: entry for entry in after.entries}
    changes = []
    for entry in old.values():
        if entry.id not in new:
            why = ("revoked, then pruned",) if entry.id in revoked_and_pruned else ()
            changes.append(Change(entry.id, "removed", _summary(entry, now) + why, False))
    for entry in new.values():
        # Look the old entry up by its secret, so that a renamed entry does not count as new access.
        widens = _widens(before.with_secret_of(entry), entry, now)
        if entry.id not in old:
            changes.append(Change(entry.id, "added", _summary(entry, now), widens))
        elif details := tuple(_differences(old[entry.id], entry)):
            changes.append(Change(entry.id, "changed", details, widens))
    return changes


def describe_owner(kind: str, user_id: str) -> str:
    return f"{kind} for {user_id}"


def describe_scope(scope: str | None) -> str:
    return f"scope {scope}" if scope else "no scope"


def _widens(old: Entry | None, new: Entry, now: datetime) -> bool:
    return new.is_live(now=now) and (
        old is None
        or new.ends > old.ends
        or not set(new.permissions) <= set(old.permissions)
        or (new.kind, new.user_id, new.scope) != (old.kind, old.user_id, old.scope)
    )


def _summary(entry: Entry, now: datetime) -> tuple[str, ...]:
    return (
        describe_owner(entry.kind, entry.user_id),
        ",".join(entry.permissions),
        entry.state(now=now),
        describe_scope(entry.scope),
        f"expires {entry.fields.get('expiresAt', 'never')}",
    )


def _differences(old: Entry, new: Entry) -> Iterator[str]:
    if old.fingerprint != new.fingerprint:
        yield "a different secret"
    for name, was, is_now in (
        ("kind", old.kind, new.kind),
        ("userId", old.user_id, new.user_id),
        ("logicalScope", old.scope, new.scope),
        ("permissions", ",".join(old.permissions), ",".join(new.permissions)),
    ):
        if was != is_now:
            yield f"{name} {was or 'none'} -> {is_now or 'none'}"
    for name, moved in (
        ("expiresAt", old.expires != new.expires),
        ("disabledAt", old.disabled != new.disabled),
    ):
        if moved:
            yield f"{name} {old.fields.get(name, 'none')} -> {new.fields.get(name, 'none')}"
