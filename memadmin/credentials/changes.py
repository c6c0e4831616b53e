"""Compares two registries, and marks the changes that give someone more access."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

from memadmin.credentials.registry import Entry, Registry


class Detail(NamedTuple):
    words: str
    with_field_names: str | None = None  # for JSON, where that differs


@dataclass(frozen=True)
class Change:
    id: str
    kind: Literal["added", "removed", "changed"]
    details: tuple[Detail, ...]
    widens: bool

    def to_json(self) -> dict[str, Any]:
        details = [detail.with_field_names or detail.words for detail in self.details]
        return {"id": self.id, "change": self.kind, "details": details, "widens": self.widens}


def compare(
    before: Registry, after: Registry, *, now: datetime, revoked_and_pruned: Collection[str] = ()
) -> list[Change]:
    old = {entry.id: entry for entry in before.entries}
    new = {entry.id: entry for entry in after.entries}
    changes = []
    for entry in old.values():
        if entry.id not in new:
            why = (Detail("revoked, then pruned"),) if entry.id in revoked_and_pruned else ()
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


def _summary(entry: Entry, now: datetime) -> tuple[Detail, ...]:
    return (
        Detail(describe_owner(entry.kind, entry.user_id)),
        Detail(",".join(entry.permissions)),
        Detail(entry.state_in_words(now=now), entry.state(now=now)),
        Detail(describe_scope(entry.scope)),
        Detail(f"expires {entry.fields.get('expiresAt', 'never')}"),
    )


def _differences(old: Entry, new: Entry) -> Iterator[Detail]:
    if old.fingerprint != new.fingerprint:
        yield Detail("a different secret")
    for word, name, was, is_now in (
        ("kind", "kind", old.kind, new.kind),
        ("user", "userId", old.user_id, new.user_id),
        ("scope", "logicalScope", old.scope, new.scope),
        ("permissions", "permissions", ",".join(old.permissions), ",".join(new.permissions)),
    ):
        if was != is_now:
            yield _difference(word, name, was, is_now)
    for word, name, moved in (
        ("expiry", "expiresAt", old.expires != new.expires),
        ("revocation time", "disabledAt", old.disabled != new.disabled),
    ):
        if moved:
            yield _difference(word, name, old.fields.get(name), new.fields.get(name))


def _difference(word: str, name: str, was: str | None, is_now: str | None) -> Detail:
    values = f"{was or 'none'} -> {is_now or 'none'}"
    return Detail(f"{word} {values}", f"{name} {values}")
