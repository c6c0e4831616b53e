"""`memadmin token mint`"""

import click

from memadmin.base import times
from memadmin.base.allow import Allowed
from memadmin.cli.shared import (
    commands,
    registry_output,
    secret_io,
)
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.registry_options import edits_registry
from memadmin.cli.token.new_entry import KINDS, entry_options, if_missing
from memadmin.credentials import lifecycle, timestamps
from memadmin.jobs.credentials import issuing
from memadmin.jobs.credentials.editing import Edit


@commands.command(
    examples=[
        "memadmin token mint --id ci --user-id 'auth0|64f1c2' --expires 90d "
        "--permissions read,write --deliver 'pass insert -m memory/{id}'",
        "memadmin token mint --id laptop --user-id 'auth0|64f1c2' --expires 90d "
        "--permissions read --create --show",
    ]
)
@entry_options
@click.option(
    "--kind",
    type=KINDS,
    default="pat",
    show_default=True,
    help="Make a personal access token (pat) or an API key.",
)
@secret_io.delivery_options
@edits_registry(positional=False)
def command(
    edit: Edit,
    entry_id: str,
    user_id: str,
    permissions: tuple[str, ...],
    expires: str,
    scope: str | None,
    create: bool,
    allowed: Allowed,
    kind: str,
    deliver: tuple[str, ...],
    secret_format: str,
    show: bool,
    as_json: bool,
) -> None:
    """Make a new credential, and add it to the registry.

    The secret is given out once, to the --deliver command or to stdout. It cannot be shown again,
    because the registry keeps only its digest (a hash). The credential works after you run
    `memadmin registry push`.
    """
    now = times.now()
    entry = lifecycle.new_entry(
        entry_id,
        kind=kind,
        digest=lifecycle.NO_DIGEST_YET,
        user_id=user_id,
        scope=scope,
        permissions=permissions,
        expires=timestamps.future(expires, option="--expires", now=now),
    )
    delivery = secret_io.delivery(deliver, secret_format, show=show, as_json=as_json)
    registry = issuing.mint(edit, entry, delivery, if_missing=if_missing(create, allowed), now=now)
    registry_output.new_entry("Minted", entry)
    registry_output.saved(edit.location, registry, is_new=create)
    finish(Outcome(entry.to_json(now=now)), Outputs(as_json))
