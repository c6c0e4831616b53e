"""The rules of rotation: which entries are due for it, and which entry replaces which."""

import re
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from itertools import count

from memadmin.base.errors import Refused
from memadmin.credentials import lifecycle
from memadmin.credentials.registry import Entry, Registry, safe_name

Rotations = Collection[tuple[str, str]]  # old and new ids, from the history

_LONGEST_STEM = 58  # leaves room for `.r9999` in an id of 64


def successors(old: Entry, entries: Iterable[Entry], rotations: Rotations = ()) -> list[Entry]:
    """Return the entries that replaced `old`.

    A registry does not record this. An entry counts as a successor if it has the same user, and
    either its id has a later `.rN` ending or the history shows that it was rotated from `old`.
    """
    stem, generation = _stem_and_generation(old.id)

    def follows(entry: Entry) -> bool:
        its_stem, its_generation = _stem_and_generation(entry.id)
        return (its_stem == stem and its_generation > generation) or (old.id, entry.id) in rotations

    return [entry for entry in entries if entry.user_id == old.user_id and follows(entry)]


def are_related(one: Entry, other: Entry) -> bool:
    """Whether the ids show that either is a successor of the other."""
    return bool(successors(one, [other]) or successors(other, [one]))


def is_replaced_or_revoked(entry: Entry, entries: Iterable[Entry], *, now: datetime) -> bool:
    """Whether nobody needs to act on its expiry, as it was revoked or has a live successor."""
    return (
        "disabledAt" in entry.fields
        or entry == lifecycle.PLACEHOLDER
        or any(other.is_live(now=now) for other in successors(entry, entries))
    )


def due(registry: Registry, within: timedelta, *, now: datetime) -> tuple[list[Entry], list[Entry]]:
    """Return the entries that are due for rotation, and those that expired too long ago.

    An entry that expired less than `within` ago is still due, because a scheduled run may have been
    missed. One that expired earlier may belong to someone who has left.
    """
    waiting = [
        entry
        for entry in registry.entries
        if entry.expires - now <= within
        and not is_replaced_or_revoked(entry, registry.entries, now=now)
    ]
    long_expired = [entry for entry in waiting if now - entry.expires > within]
    return [entry for entry in waiting if entry not in long_expired], long_expired


def refuse_if_rotated(
    registry: Registry, old: Entry, rotations: Rotations, *, now: datetime
) -> None:
    """Refuse if `old` already has a successor, so that repeating a command mints nothing."""
    if "disabledAt" not in old.fields:
        return
    found = successors(old, registry.entries, rotations)
    if not found and now < old.disabled:
        # The entry still works, so another machine may have rotated it with --new-id. Then neither
        # the ids nor this machine's history show the successor.
        later = registry.entries[registry.entries.index(old) + 1 :]
        found = [entry for entry in later if _access(entry) == _access(old)]
    if found:
        raise Refused(
            f"{safe_name(old.id)} has already been replaced by {safe_name(found[-1].id)}, and is "
            f"revoked from {old.fields['disabledAt']}; nothing was changed",
            code="already-retiring",
            hint="Rotate the newer entry instead, or mint a new credential.",
        )


def new_successor(
    registry: Registry, old: Entry, *, new_id: str | None, expires: datetime
) -> Entry:
    """Return a new entry with the old one's user, scope and permissions, and no digest yet."""
    stem, generation = _stem_and_generation(old.id)
    names = (f"{stem}.r{number}" for number in count(generation + 1))
    taken = {entry.id for entry in registry.entries}
    return lifecycle.new_entry(
        next(name for name in names if name not in taken) if new_id is None else new_id,
        kind=old.kind,
        digest=lifecycle.NO_DIGEST_YET,
        user_id=old.user_id,
        scope=old.scope,
        permissions=old.permissions,
        expires=expires,
    )


def _stem_and_generation(entry_id: str) -> tuple[str, int]:
    """Split an id: `ci.r3` gives (`ci`, 3), and `ci` gives (`ci`, 1)."""
    rotated = re.fullmatch(r"(.+)\.r([0-9]{1,4})", entry_id)
    stem, generation = (rotated[1], int(rotated[2])) if rotated else (entry_id, 1)
    return stem[:_LONGEST_STEM], generation


def _access(entry: Entry) -> tuple[object, ...]:
    return entry.kind, entry.user_id, entry.scope, entry.permissions
