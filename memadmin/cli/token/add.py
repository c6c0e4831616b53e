"""`memadmin token add`"""

import click

from memadmin.base import times
from memadmin.base.allow import Allowed
from memadmin.cli.shared import (
    commands,
    options,
    registry_options,
    registry_output,
    secret_io,
)
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.registry_options import edits_registry, uses_stdin
from memadmin.cli.token.new_entry import KINDS, entry_options, if_missing
from memadmin.credentials import lifecycle, timestamps
from memadmin.jobs.credentials import issuing
from memadmin.jobs.credentials.editing import Edit


@commands.command(
    examples=[
        "pass show memory/importer | memadmin token add --id importer "
        "--user-id 'auth0|64f1c2' --permissions read,write --expires 90d"
    ]
)
@entry_options
@click.option(
    "--digest",
    metavar="DIGEST",
    help="Register a secret by its digest, sha256:HEX, instead of reading it from stdin. Use "
    "this if someone else holds the secret.",
)
@click.option(
    "--kind",
    type=KINDS,
    help="Whether the secret is a PAT or an API key. Needed only with --digest.",
)
@registry_options.allow_revive_option
@options.json_option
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
    digest: str | None,
    kind: str | None,
    revive: tuple[str, ...],
    as_json: bool,
) -> None:
    """Add a secret that already exists to the registry.

    The secret is read from stdin. To make a new one, use `memadmin token mint`.
    """
    now = times.now()
    until = timestamps.future(expires, option="--expires", now=now)
    if digest is None:
        secret = secret_io.read_secret(stdin_is_taken=uses_stdin(edit.location))
        if kind not in (None, secret.kind):
            raise click.UsageError(
                f"--kind does not match the secret, whose kind is {secret.kind}. Leave --kind out."
            )
        digest, kind = secret.digest, secret.kind
    elif kind is None:
        raise click.UsageError("--digest needs --kind.")
    entry = lifecycle.new_entry(
        entry_id,
        kind=kind,
        digest=digest,
        user_id=user_id,
        scope=scope,
        permissions=permissions,
        expires=until,
    )
    registry = issuing.add(
        edit, entry, if_missing=if_missing(create, allowed), may_revive=entry_id in revive, now=now
    )
    registry_output.new_entry("Added", entry)
    registry_output.saved(edit.location, registry, is_new=create)
    finish(Outcome(entry.to_json(now=now)), Outputs(as_json))
