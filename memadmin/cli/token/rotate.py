"""`memadmin token rotate`"""

import sys
from datetime import datetime, timedelta

import click

from memadmin.base import pipes, times
from memadmin.base.errors import MemadminError, NotVerified, Refused, explain
from memadmin.base.words import count
from memadmin.cli.shared import (
    commands,
    output,
    registry_options,
    registry_output,
    secret_io,
)
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.options import UsuallyNeeded
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.registry_options import edits_registry
from memadmin.credentials import timestamps
from memadmin.credentials.rotation import Rotation, Terms
from memadmin.jobs.credentials import rotating
from memadmin.jobs.credentials.editing import Edit
from memadmin.jobs.credentials.issuing import ID_PLACEHOLDER, NAME_PLACEHOLDER
from memadmin.jobs.credentials.rotating import BulkResult, RotateRequest


@commands.command(
    examples=[
        "memadmin token rotate ci --overlap 24h --expires 90d "
        "--deliver 'pass insert -m memory/{id}'",
        "memadmin token rotate --expiring-within 30d --overlap 7d --expires 90d "
        "--deliver 'pass insert -m memory/{id}'",
    ]
)
@click.argument("entry_id", metavar="[ID]", required=False)
@click.option(
    "--expiring-within",
    "within",
    callback=registry_options.long_duration,
    metavar="DURATION",
    help="Instead of one ID, rotate every entry that expires within this time, such as 30d.",
)
@click.option(
    "--overlap",
    cls=UsuallyNeeded,
    type=registry_options.duration,
    metavar="DURATION",
    help="How long the old secret keeps working, counted from now, such as 24h. Required unless "
    "the old entry is already revoked.",
)
@registry_options.expires_option
@registry_options.permissions_option(
    "--permissions",
    help="Keep only these of the old entry's permissions, separated by commas.",
)
@click.option(
    "--new-id", metavar="ID", help="The id of the new entry.  [default: ID.r2, then ID.r3]"
)
@secret_io.delivery_options
@edits_registry(positional=False)
def command(
    edit: Edit,
    entry_id: str | None,
    within: timedelta | None,
    overlap: timedelta | None,
    expires: str,
    permissions: tuple[str, ...],
    new_id: str | None,
    deliver: tuple[str, ...],
    secret_format: str,
    show: bool,
    as_json: bool,
) -> None:
    """Replace a credential with a new one.

    ID is the entry to replace, as `memadmin token list` shows it. The new credential has the same
    user, scope and permissions. Both secrets work during the overlap, which gives you time to
    switch the clients. In a full registry, a new entry takes the place of an old one that is
    revoked or gets no overlap.

    To replace a credential that is already revoked, give its ID. The old one stays revoked.
    """
    if (entry_id is None) == (within is None):
        raise click.UsageError("Give exactly one of ID and --expiring-within.")
    now = times.now()
    until = timestamps.future(expires, option="--expires", now=now)
    if overlap is not None and overlap >= until - now:
        raise click.UsageError("--overlap must end before --expires.")
    if within is not None and not deliver:
        raise _needs_placeholder(and_overlap=overlap is None)
    delivery = secret_io.delivery(deliver, secret_format, show=show, as_json=as_json)
    if not deliver and pipes.is_discarded(sys.stdout):
        raise click.UsageError("The new secret would go to /dev/null. Store it with --deliver.")
    request = RotateRequest(edit, delivery, Terms(until, overlap, permissions, new_id), now)
    if within is not None:
        finish(_rotate_due(request, within), Outputs(as_json))
    elif entry_id is not None:
        done, registry = rotating.rotate_one(request, entry_id)
        _describe(done, now)
        registry_output.saved(edit.location, registry)
        if not (deliver or done.was_revoked or overlap):
            output.warn(
                f"{done.old.id} stops working as soon as you push. memadmin cannot tell whether "
                "the new secret was stored, so check it with `memadmin token verify` first."
            )
        finish(Outcome(_rotation_json(done, now)), Outputs(as_json))


def _rotate_due(request: RotateRequest, within: timedelta) -> Outcome:
    terms = request.terms
    if terms.new_id is not None:
        raise click.UsageError("--new-id cannot be used with --expiring-within.")
    if not any(map(request.delivery.mentions, (ID_PLACEHOLDER, NAME_PLACEHOLDER))):
        raise _needs_placeholder(and_overlap=terms.overlap is None)
    if terms.overlap is None:
        raise click.UsageError("--expiring-within needs --overlap.")
    if terms.expires - request.now <= within:
        raise click.UsageError(
            "--expires must be later than --expiring-within. Otherwise each new credential would "
            "need rotating at once."
        )
    rotated: list[dict[str, object]] = []

    def on_rotated(done: Rotation) -> None:
        rotated.append(_rotation_json(done, request.now))
        _describe(done, request.now)

    try:
        result = rotating.rotate_due(request, within, on_rotated=on_rotated)
    except (Exception, KeyboardInterrupt) as raised:
        error = explain(raised)
        if rotated:
            error.hint += (
                f" Already saved: {count(len(rotated), 'rotation')}. Run this again for the rest, "
                "then push."
            )
        return Outcome({"rotated": rotated}, error=error)
    for entry in result.long_expired:
        output.warn(
            f"{entry.id} was not rotated, because it expired at {entry.fields['expiresAt']}, "
            "which is longer ago than --expiring-within. If it is still needed, rotate it by its "
            "id. If not, revoke it."
        )
    if rotated:
        registry_output.saved(request.edit.location, result.registry)
    elif not result.no_room:
        output.note("No entry needs rotating; nothing was changed.")
    fields = {
        "rotated": rotated,
        "skipped": [entry.id for entry in result.long_expired],
        "noRoom": [entry.id for entry in result.no_room],
    }
    return Outcome(fields, error=_no_room(result, rotated=len(rotated)))


def _no_room(result: BulkResult, *, rotated: int) -> MemadminError | None:
    if not result.no_room:
        return None
    cause = f"the registry has no room to rotate {', '.join(e.id for e in result.no_room)}"
    hint = rotating.HOW_TO_MAKE_ROOM
    if not rotated:
        return Refused(f"{cause}; nothing was changed", code="registry-full", hint=hint)
    return NotVerified(
        f"rotated {count(rotated, 'entry')}, but {cause}",
        code="registry-full",
        hint=f"Push the rotations that were made. {hint}",
    )


def _needs_placeholder(*, and_overlap: bool) -> click.UsageError:
    return click.UsageError(
        f"--expiring-within needs {'--overlap, and ' if and_overlap else ''}"
        "a --deliver command with {id} or {name} in it, so that each "
        "secret is stored in its own place: --deliver 'pass insert -m memory/{id}'"
    )


def _describe(done: Rotation, now: datetime) -> None:
    registry_output.new_entry("Minted", done.new)
    if done.old.is_live(now=now):
        stops = timestamps.write(done.old.ends)
        output.note(
            f"{done.old.id} stops working at {stops}. Give its clients the new secret before then."
        )
    elif done.takes_its_place:
        output.note(f"It takes the place of {done.old.id}, because the registry is full.")


def _rotation_json(done: Rotation, now: datetime) -> dict[str, object]:
    return {**done.new.to_json(now=now), "retired": done.old.to_json(now=now)}
