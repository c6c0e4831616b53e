"""The rules of rotation: which entries are due for it, and which entry replaces which."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count

from memadmin.base.errors import Refused, UsageError
from memadmin.credentials import lifecycle, timestamps
from memadmin.credentials.registry import Entry, Registry, safe_name

Rotations = Collection[tuple[str, str]]  # old and new ids, from the history

_LONGEST_STEM = 58  # leaves room for `.r9999` in an id of 64


@dataclass(frozen=True)
class Rotation:
    new: Entry  # with no digest yet
    old: Entry  # with its `disabledAt`
    was_revoked: bool  # whether the old entry was already revoked before this rotation
    takes_its_place: bool = False  # whether the old entry is removed, to make room

    def without_new(self, registry: Registry) -> Registry:
        """Return the registry with the old entry retired or removed."""
        entries = (self.old if entry.id == self.old.id else entry for entry in registry.entries)
        return registry.with_entries(
            e for e in entries if e != self.old or not self.takes_its_place
        )


@dataclass(frozen=True)
class Terms:
    """How entries are to be rotated."""

    expires: datetime
    overlap: timedelta | None  # may be None if the old entry is already revoked
    permissions: tuple[str, ...]  # the most that a new entry may have; if empty, the old one's
    new_id: str | None = None


def plan(
    registry: Registry, entries: Sequence[Entry], terms: Terms, *, now: datetime
) -> tuple[list[Rotation], list[Entry]]:
    """Return the rotations that fit in the registry, and the entries for which it has no room.

    Old entries stay, so that lists still show them. But if room is short, those that no longer work
    give their places to their successors.
    """
    rotations, left = _fitting(registry, entries, terms, now, make_room=False)
    return _fitting(registry, entries, terms, now, make_room=True) if left else (rotations, left)


def _fitting(
    registry: Registry, entries: Sequence[Entry], terms: Terms, now: datetime, *, make_room: bool
) -> tuple[list[Rotation], list[Entry]]:
    rotations, left = [], []
    for entry in entries:
        old = _retired(entry, terms, now)
        rotation = Rotation(
            _new_successor(registry, old, terms),
            old,
            was_revoked="disabledAt" in entry.fields,
            takes_its_place=make_room and not old.is_live(now=now),
        )
        if (rotated := applied(registry, [rotation])).exceeded_limit:
            left.append(entry)
        else:
            rotations.append(rotation)
            registry = rotated
    return rotations, left


def applied(registry: Registry, rotations: Iterable[Rotation]) -> Registry:
    for rotation in rotations:
        registry = lifecycle.with_entry(rotation.without_new(registry), rotation.new)
    return registry


def _retired(old: Entry, terms: Terms, now: datetime) -> Entry:
    if "disabledAt" in old.fields and (
        terms.overlap is None or old.disabled <= now + terms.overlap
    ):
        return old
    if terms.overlap is None:
        raise UsageError(
            f"{old.id} is not revoked, so --overlap is needed; nothing was changed",
            hint="Say how long its secret is to keep working, such as --overlap 24h.",
        )
    return old.changed(disabledAt=timestamps.write(now + terms.overlap))


def name_of(entry: Entry) -> str:
    """Return the part of the id that rotation keeps: `ci` for `ci.r3`."""
    return _stem_and_generation(entry.id)[0]


def refuse_same_name(new: Entry, others: Iterable[Entry]) -> None:
    for other in others:
        if name_of(other) == name_of(new):
            raise Refused(
                f"{safe_name(new.id)} has the same {{name}} as {safe_name(other.id)}, whose stored "
                "secret it would overwrite; nothing was changed",
                code="same-name",
                hint="Use {id} in --deliver, or choose another id.",
            )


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
    """Return the entries that are due, soonest first, and those that expired too long ago.

    An entry that expired less than `within` ago is still due, because a scheduled run may have been
    missed. One that expired earlier may belong to someone who has left.
    """
    waiting = [
        entry
        for entry in sorted(registry.entries, key=lambda entry: entry.expires)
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
        # The entry still works, so someone without this history may have rotated it with --new-id.
        # Then neither the ids nor the history show the successor.
        later = registry.entries[registry.entries.index(old) + 1 :]
        found = [entry for entry in later if _access(entry) == _access(old)]
    if found:
        raise Refused(
            f"{safe_name(old.id)} has already been replaced by {safe_name(found[-1].id)}, and is "
            f"revoked from {old.fields['disabledAt']}; nothing was changed",
            code="already-retiring",
            hint="Rotate the newer entry instead, or mint a new credential.",
        )


def _new_successor(registry: Registry, old: Entry, terms: Terms) -> Entry:
    """Return a new entry with the old one's user and scope, and no digest yet."""
    stem, generation = _stem_and_generation(old.id)
    ids = (f"{stem}.r{number}" for number in count(generation + 1))
    taken = {entry.id for entry in registry.entries}
    new_id = (
        next(each for each in ids if each not in taken) if terms.new_id is None else terms.new_id
    )
    lifecycle.refuse_duplicate_id(registry, new_id)
    permissions = [p for p in old.permissions if p in terms.permissions or not terms.permissions]
    if not permissions:
        raise UsageError(
            f"{old.id} has none of those --permissions; nothing was changed",
            code="would-widen",
            hint="A rotation can only take permissions away. Mint a new credential to get others.",
        )
    return lifecycle.new_entry(
        new_id,
        kind=old.kind,
        digest=lifecycle.NO_DIGEST_YET,
        user_id=old.user_id,
        scope=old.scope,
        permissions=permissions,
        expires=terms.expires,
    )


def _stem_and_generation(entry_id: str) -> tuple[str, int]:
    """Split an id: `ci.r3` gives (`ci`, 3), and `ci` gives (`ci`, 1)."""
    rotated = re.fullmatch(r"(.+)\.r([0-9]{1,4})", entry_id)
    stem, generation = (rotated[1], int(rotated[2])) if rotated else (entry_id, 1)
    return stem[:_LONGEST_STEM], generation


def _access(entry: Entry) -> tuple[object, ...]:
    return entry.kind, entry.user_id, entry.scope, entry.permissions
