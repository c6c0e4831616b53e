"""`token revoke`"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from memadmin.base.errors import MemadminError
from memadmin.credentials import lifecycle, rotation
from memadmin.credentials.events import EntryChange
from memadmin.credentials.registry import Entry, Registry, safe_name
from memadmin.jobs.credentials.editing import Edit, editing


@dataclass(frozen=True)
class RevokeRequest:
    """What to revoke. Exactly one of `entry_id`, `user_ids` and `digest` is given."""

    edit: Edit
    entry_id: str | None
    user_ids: Sequence[str]
    digest: str | None
    at: datetime | None  # None means at once
    now: datetime


@dataclass(frozen=True)
class Revoked:
    registry: Registry
    ids: Sequence[str]
    removed: Sequence[str]  # ids that were removed because `disabledAt` could not be added
    at: datetime  # the time from which none of them works
    still_live: Sequence[str]  # older or newer entries from the same rotation that still work


def revoke(request: RevokeRequest) -> Revoked:
    now, at = request.now, request.at or request.now
    with editing(request.edit) as editor:
        before = editor.registry
        entries = _select(before, request)
        if request.at is None:
            done = lifecycle.revoke(before, entries, now=now)
        else:
            done = lifecycle.Revocation(lifecycle.retire(before, entries, at=at, now=now), ())
        disabled = lifecycle.disable(before.with_entries(entries), entries, at).entries
        editor.save(done.registry, "revoke", [EntryChange.of(e, "revoked") for e in disabled])
    latest = max(entry.disabled for entry in disabled)
    still_live = [
        other.id
        for other in done.registry.entries
        if other.is_live(now=max(latest, now))
        and any(rotation.are_related(entry, other) for entry in entries)
    ]
    return Revoked(done.registry, [entry.id for entry in entries], done.removed, latest, still_live)


def _select(registry: Registry, request: RevokeRequest) -> list[Entry]:
    if request.entry_id is not None:
        return [registry.with_id(request.entry_id)]
    if request.digest is not None:
        if entry := registry.with_digest(request.digest):
            return [entry]
        raise _no_entry("that secret")
    for user_id in request.user_ids:
        if all(entry.user_id != user_id for entry in registry.entries):
            raise _no_entry(f"the user id {safe_name(user_id)}")
    return [entry for entry in registry.entries if entry.user_id in request.user_ids]


def _no_entry(what: str) -> MemadminError:
    return MemadminError(
        f"no entry has {what}; nothing was changed",
        code="no-such-entry",
        hint="Check `memadmin token list`, and that this is the deployed registry.",
    )
