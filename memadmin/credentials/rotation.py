"""The rules of rotation: which entries are due, and which entry succeeds which."""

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
    """The entries that took its place.

    A registry does not link entries, so a successor is one of the same user that has a later
    `.rN` in its id, or that the history shows was rotated from it.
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
    """Whether its expiry needs nothing more: it was rotated or revoked, or has a live successor."""
    return (
        "disabledAt" in entry.fields
        or entry == lifecycle.PLACEHOLDER
        or any(other.is_live(now=now) for other in successors(entry, entries))
    )


def due(registry: Registry, within: timedelta, *, now: datetime) -> tuple[list[Entry], list[Entry]]:
    """The entries to rotate unattended, and those that expired too long ago for that.

    A key that expired within the same span is one that a missed run would have rotated. One that
    expired earlier was left to lapse, and may be that of someone who has gone.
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
    """Make a repeated rotation mint nothing."""
    if "disabledAt" not in old.fields:
        return
    found = successors(old, registry.entries, rotations)
    if not found and now < old.disabled:
        # It may be in the overlap of a rotation that another machine gave a --new-id.
        later = registry.entries[registry.entries.index(old) + 1 :]
        found = [entry for entry in later if _access(entry) == _access(old)]
    if found:
        raise Refused(
            f"{safe_name(old.id)} is retired as of {old.fields['disabledAt']}, and "
            f"{safe_name(found[-1].id)} takes its place; nothing was changed",
            code="already-retiring",
            hint="Rotate that entry instead, or mint a new credential.",
        )


def new_successor(
    registry: Registry, old: Entry, *, new_id: str | None, expires: datetime
) -> Entry:
    """An entry with the old one's identity and rights, and no digest yet."""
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
    """`ci.r3` as (`ci`, 3), and `ci` as (`ci`, 1)."""
    rotated = re.fullmatch(r"(.+)\.r([0-9]{1,4})", entry_id)
    stem, generation = (rotated[1], int(rotated[2])) if rotated else (entry_id, 1)
    return stem[:_LONGEST_STEM], generation


def _access(entry: Entry) -> tuple[object, ...]:
    return entry.kind, entry.user_id, entry.scope, entry.permissions
