"""`token rotate`: one entry by its id, or every entry that is due."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from memadmin.base.errors import Refused, UsageError
from memadmin.base.words import some
from memadmin.credentials import history, lifecycle, marker, revocations, rotation
from memadmin.credentials.history import EntryChange
from memadmin.credentials.registry import Entry, Registry
from memadmin.jobs.credentials.editing import Edit, Editor, editing, warning_on_failure
from memadmin.jobs.credentials.issuing import Delivery, issue


@dataclass(frozen=True)
class RotateRequest:
    edit: Edit
    delivery: Delivery
    expires: datetime
    overlap: timedelta | None  # may be None if the old entry is already revoked
    now: datetime


@dataclass(frozen=True)
class Rotation:
    new: Entry
    old: Entry  # with its `disabledAt`
    was_revoked: bool  # whether the old entry was already revoked before this rotation


@dataclass(frozen=True)
class BulkResult:
    registry: Registry
    long_expired: Sequence[Entry]  # expired too long ago to be rotated unattended


def rotate_one(
    request: RotateRequest, entry_id: str, *, new_id: str | None
) -> tuple[Rotation, Registry]:
    with editing(request.edit) as editor:
        lifecycle.require_current(editor.registry)
        old = editor.registry.with_id(entry_id)
        rotations: rotation.Rotations = ()
        with warning_on_failure("earlier rotations cannot be looked up", request.edit.warn):
            rotations = history.read().rotations
        rotation.refuse_if_rotated(editor.registry, old, rotations, now=request.now)
        [planned] = _plan(editor, request, [old], new_id=new_id)
        _issue_successor(editor, request, planned)
        return planned, editor.registry


def rotate_due(
    request: RotateRequest, within: timedelta, *, on_rotated: Callable[[Rotation], None]
) -> BulkResult:
    """Rotate every entry that is due, and save the registry after each one.

    A failure therefore loses no secret, and running the command again does the rest.
    """
    with editing(request.edit) as editor:
        lifecycle.require_current(editor.registry)
        due, long_expired = rotation.due(editor.registry, within, now=request.now)
        _refuse_if_revoked_here(due)
        for planned in _plan(editor, request, due, new_id=None) if due else ():
            _issue_successor(editor, request, planned)
            on_rotated(planned)
        return BulkResult(editor.registry, long_expired)


def _refuse_if_revoked_here(due: Sequence[Entry]) -> None:
    """Keep an out-of-date registry from renewing a credential that was revoked here."""
    revoked = revocations.load()
    if ids := [entry.id for entry in due if marker.hashed(entry.digest) in revoked]:
        raise Refused(
            f"{some(ids)} was revoked from this machine, but this registry does not show that; "
            "nothing was changed",
            code="would-revive",
            hint="This may be an older copy of the registry. Use the current one, or revoke the "
            "entry again in this one.",
        )


def _plan(
    editor: Editor, request: RotateRequest, entries: Sequence[Entry], *, new_id: str | None
) -> list[Rotation]:
    """Check that the whole set fits and can be saved, before any secret is made."""
    registry, rotations = editor.registry, []
    for old in entries:
        new = rotation.new_successor(registry, old, new_id=new_id, expires=request.expires)
        lifecycle.refuse_duplicate_id(registry, new.id)
        was_revoked = "disabledAt" in old.fields
        if not was_revoked:
            if request.overlap is None:
                raise UsageError(
                    f"{old.id} is not revoked, so --overlap is needed; nothing was changed",
                    hint="Say how long its secret is to keep working, such as --overlap 24h.",
                )
            registry = lifecycle.disable(registry, [old], request.now + request.overlap)
        rotations.append(Rotation(new, registry.with_id(old.id), was_revoked))
        registry = lifecycle.with_entry(registry, new)
    try:
        lifecycle.within_limits(registry, now=request.now)
    except Refused as full:
        if len(entries) > 1:
            full.hint = (
                f"Rotating adds a new entry for each of the {len(entries)} entries that are due. "
                "Make room with `memadmin registry prune --keep-overdue`. If they still do not "
                "fit, rotate some now, by id or with a shorter --expiring-within. Rotate the "
                "rest once the overlap has ended and you have pruned the old entries."
            )
        raise
    editor.check_can_save(registry)
    return rotations


def _issue_successor(editor: Editor, request: RotateRequest, planned: Rotation) -> None:
    old, new = planned.old, planned.new
    issue(
        editor,
        editor.registry.with_entries(old if e.id == old.id else e for e in editor.registry.entries),
        new,
        request.delivery,
        action="rotate",
        changes=[
            EntryChange.of(old, "unchanged" if planned.was_revoked else "retired"),
            EntryChange.of(new, "added", replaces=old.id),
        ],
        revoked=[old] if old.disabled <= request.now else [],
        now=request.now,
    )
