"""`memadmin token revoke`"""

import click

from memadmin.base import times
from memadmin.base.words import count
from memadmin.cli.shared import (
    commands,
    options,
    output,
    registry_options,
    registry_output,
    secret_io,
)
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.registry_options import edits_registry, uses_stdin
from memadmin.credentials import timestamps
from memadmin.jobs.credentials import revoking
from memadmin.jobs.credentials.editing import Edit


@commands.command(
    examples=[
        "memadmin token revoke ci --reason 'printed in a build log'",
        "memadmin token revoke --user-id 'auth0|64f1c2' --reason 'left the company'",
        'printf %s "$LEAKED" | memadmin token revoke --leaked',
    ]
)
@click.argument("entry_id", metavar="[ID]", required=False)
@registry_options.user_ids_option("Revoke every credential of this user.")
@click.option(
    "--leaked", is_flag=True, help="Read a secret from stdin, and revoke that credential."
)
@click.option(
    "--at",
    metavar="WHEN",
    help="Revoke later instead of now: after a duration (2h), on a date (2030-01-31) or at an "
    "RFC 3339 time.",
)
@options.json_option
@edits_registry(positional=False)
def command(
    edit: Edit,
    entry_id: str | None,
    user_ids: tuple[str, ...],
    leaked: bool,
    at: str | None,
    as_json: bool,
) -> None:
    """Revoke credentials, so that they stop working.

    Choose them in one of three ways: by an entry's ID, by --user-id, or by the secret itself with
    --leaked. The Worker keeps accepting them until you run `memadmin registry push`.
    """
    if (entry_id is not None) + bool(user_ids) + leaked != 1:
        raise click.UsageError("Give exactly one of ID, --user-id and --leaked.")
    now = times.now()
    moment = None if at is None else timestamps.future(at, option="--at", now=now)
    digest = (
        secret_io.read_secret(stdin_is_taken=uses_stdin(edit.location)).digest if leaked else None
    )
    done = revoking.revoke(revoking.RevokeRequest(edit, entry_id, user_ids, digest, moment, now))
    when = timestamps.write(done.at)
    output.note(
        f"Revoked {count(len(done.ids), 'entry')} with effect from {when}: {', '.join(done.ids)}."
    )
    if done.still_live:
        output.warn(
            "an older or newer credential from the same rotation still works: "
            f"{', '.join(done.still_live)}. To shut the client out, revoke that too."
        )
    registry_output.saved(edit.location, done.registry)
    if done.removed:
        output.warn(
            "the entries were removed instead of being marked as revoked, because the registry "
            "is full or is version 1. Only its history shows the revocation."
        )
    finish(Outcome({"revoked": done.ids, "removed": done.removed, "at": when}), Outputs(as_json))
