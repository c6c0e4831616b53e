"""`token rotate`: one entry by its id, or every entry that is due."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from memadmin.base.errors import Refused, UsageError
from memadmin.base.words import some
from memadmin.credentials import lifecycle, rotation
from memadmin.credentials.registry import MAX_BYTES, MAX_KEYS, Entry, Registry
from memadmin.credentials.rotation import Rotation, Terms
from memadmin.jobs.credentials.editing import Edit, Editor, editing
from memadmin.jobs.credentials.issuing import Delivery, issue

HOW_TO_MAKE_ROOM = (
    f"A registry holds {MAX_KEYS} entries in {MAX_BYTES:,} bytes. Once old entries have stopped "
    "working, remove them with `memadmin registry prune --keep-overdue`, and run this again. With "
    "--overlap 0s, a new entry takes the old one's place."
)


@dataclass(frozen=True)
class RotateRequest:
    edit: Edit
    delivery: Delivery
    terms: Terms
    now: datetime


@dataclass(frozen=True)
class BulkResult:
    registry: Registry
    no_room: Sequence[Entry]  # due, but their successors did not fit
    long_expired: Sequence[Entry]  # expired too long ago to be rotated unattended


def rotate_one(request: RotateRequest, entry_id: str) -> tuple[Rotation, Registry]:
    with editing(request.edit) as editor:
        lifecycle.require_current(editor.registry)
        old = editor.registry.with_id(entry_id)
        if more := [name for name in request.terms.permissions if name not in old.permissions]:
            raise UsageError(
                f"{old.id} lacks the {' and '.join(more)} permission; nothing was changed",
                code="would-widen",
                hint="A rotation can only take permissions away. For more, mint a credential.",
            )
        rotation.refuse_if_rotated(editor.registry, old, editor.history.rotations, now=request.now)
        planned, no_room = _plan(editor, request, [old])
        if no_room:
            raise Refused(
                f"the registry has no room for a successor to {old.id}; nothing was changed",
                code="registry-full",
                hint=HOW_TO_MAKE_ROOM,
            )
        issue(editor, planned[0].new, request.delivery, part_of=planned[0], now=request.now)
        return planned[0], editor.registry


def rotate_due(
    request: RotateRequest, within: timedelta, *, on_rotated: Callable[[Rotation], None]
) -> BulkResult:
    """Rotate as many of the entries that are due as fit, and save the registry after each one.

    A failure therefore loses no secret, and running the command again does the rest.
    """
    with editing(request.edit) as editor:
        lifecycle.require_current(editor.registry)
        due, long_expired = rotation.due(editor.registry, within, now=request.now)
        if ids := [entry.id for entry in due if entry.fingerprint in editor.history.revoked]:
            raise Refused(
                f"the history shows that {some(ids)} was revoked, but this registry does not; "
                "nothing was changed",
                code="would-revive",
                hint="This may be an older copy of the registry. Use the current one, or revoke "
                "the entry again in this one.",
            )
        planned, no_room = _plan(editor, request, due)
        for each in planned:
            issue(editor, each.new, request.delivery, part_of=each, now=request.now)
            on_rotated(each)
        return BulkResult(editor.registry, no_room, long_expired)


def _plan(
    editor: Editor, request: RotateRequest, entries: Sequence[Entry]
) -> tuple[list[Rotation], list[Entry]]:
    """Make every check before any secret is made."""
    planned, no_room = rotation.plan(editor.registry, entries, request.terms, now=request.now)
    coming = rotation.applied(editor.registry, planned)
    in_use = [e for e in coming.entries if e.state(now=request.now) == "active"]
    for each in planned:
        request.delivery.refuse_shared_address(each.new, [e for e in in_use if e != each.new])
    if planned:
        editor.check_can_save(coming)
    return planned, no_room
