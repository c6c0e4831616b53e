"""`memadmin token rotate`"""

from datetime import datetime, timedelta

import click

from memadmin.base import times
from memadmin.base.errors import explain
from memadmin.base.program import Program
from memadmin.base.words import count
from memadmin.cli.shared import options, output, registry_options, registry_output, secret_io
from memadmin.cli.shared.registry_options import edits_registry
from memadmin.credentials import timestamps
from memadmin.jobs.credentials import rotating
from memadmin.jobs.credentials.editing import Edit
from memadmin.jobs.credentials.issuing import ID_PLACEHOLDER
from memadmin.jobs.credentials.rotating import RotateRequest, Rotation


@click.command(
    cls=options.Command,
    epilog=options.examples(
        "memadmin token rotate ci --overlap 24h --expires 90d \\\n"
        "  --deliver 'pass insert -m memory/{id}'",
        "memadmin token rotate --expiring-within 30d --overlap 7d --expires 90d \\\n"
        "  --deliver 'pass insert -m memory/{id}'",
    ),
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
    type=registry_options.duration,
    metavar="DURATION",
    help="How long the old secret keeps working, counted from now, such as 24h. Required unless "
    "the old entry is already revoked.",
)
@registry_options.expires_option
@click.option(
    "--new-id", metavar="ID", help="The id of the new entry.  [default: ID.r2, then ID.r3]"
)
@secret_io.delivery_options
@edits_registry(positional=False)
def rotate(
    edit: Edit,
    entry_id: str | None,
    within: timedelta | None,
    overlap: timedelta | None,
    expires: str,
    new_id: str | None,
    deliver: tuple[str, ...],
    secret_format: str,
    show: bool,
    as_json: bool,
) -> None:
    """Replace a credential with a new one.

    ID is the entry to replace, as `memadmin token list` shows it. The new credential has the same
    user, scope and permissions. Both secrets work during the overlap, which gives you time to
    switch the clients.

    To replace a credential that is already revoked, give its ID. The old one stays revoked.
    """
    if (entry_id is None) == (within is None):
        raise click.UsageError("Give exactly one of ID and --expiring-within.")
    now = times.now()
    until = timestamps.future(expires, option="--expires", now=now)
    if overlap is not None and overlap >= until - now:
        raise click.UsageError("--overlap must end before --expires.")
    if within is not None and not deliver:
        raise _needs_id_placeholder()
    delivery = secret_io.delivery(deliver, secret_format, show=show, as_json=as_json)
    request = RotateRequest(edit, delivery, until, overlap, now)
    if entry_id is not None:
        _rotate_one(request, entry_id, new_id, as_json)
    elif new_id is not None:
        raise click.UsageError("--new-id cannot be used with --expiring-within.")
    elif within is not None:
        _rotate_due(request, within, as_json)


def _rotate_one(request: RotateRequest, entry_id: str, new_id: str | None, as_json: bool) -> None:
    done, registry = rotating.rotate_one(request, entry_id, new_id=new_id)
    _describe(done, request.now)
    registry_output.saved(request.edit.location, registry)
    stops_at_once = not done.was_revoked and done.old.disabled <= request.now
    if stops_at_once and not isinstance(request.delivery.to, Program):
        output.warn(
            f"there is no overlap, so {done.old.id} stops working as soon as you push. memadmin "
            "cannot tell whether the new secret was stored, because it went to stdout. Check the "
            "stored secret with `memadmin token verify` before you push."
        )
    if as_json:
        output.document(_rotation_json(done, request.now))


def _rotate_due(request: RotateRequest, within: timedelta, as_json: bool) -> None:
    program = request.delivery.to
    if not (isinstance(program, Program) and program.mentions(ID_PLACEHOLDER)):
        raise _needs_id_placeholder()
    if request.overlap is None:
        raise click.UsageError("--expiring-within needs --overlap.")
    if request.expires - request.now <= within:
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
        error.details["rotated"] = rotated
        if rotated:
            error.hint += (
                f" Already saved: {count(len(rotated), 'rotation')}. Run this again for the rest, "
                "then push."
            )
        raise error from None
    for entry in result.long_expired:
        output.warn(
            f"{entry.id} was not rotated, because it expired at {entry.fields['expiresAt']}, "
            "which is longer ago than --expiring-within. If it is still needed, rotate it by its "
            "id. If not, revoke it."
        )
    if rotated:
        registry_output.saved(request.edit.location, result.registry)
    else:
        output.note("No entry needs rotating; nothing was changed.")
    if as_json:
        output.document(
            {"rotated": rotated, "skipped": [entry.id for entry in result.long_expired]}
        )


def _needs_id_placeholder() -> click.UsageError:
    return click.UsageError(
        "--expiring-within needs a --deliver command with {id} in it, so that each secret is "
        "stored under its own name: --deliver 'pass insert -m memory/{id}'"
    )


def _describe(done: Rotation, now: datetime) -> None:
    registry_output.new_entry("Minted", done.new)
    if done.old.is_live(now=now):
        stops = timestamps.write(done.old.ends)
        output.note(
            f"{done.old.id} stops working at {stops}. Give its clients the new secret before then."
        )


def _rotation_json(done: Rotation, now: datetime) -> dict[str, object]:
    return {**done.new.to_json(now=now), "retired": done.old.to_json(now=now)}
