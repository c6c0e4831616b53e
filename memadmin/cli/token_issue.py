"""`memadmin token mint` and `memadmin token add`"""

import click

from memadmin.base import times
from memadmin.cli import options, output, registry_options, registry_output, secret_io
from memadmin.cli.registry_options import edits_registry, uses_stdin
from memadmin.credentials import lifecycle, timestamps
from memadmin.jobs.credentials import issuing
from memadmin.jobs.credentials.editing import Edit

_KINDS = click.Choice(["pat", "api-key"], case_sensitive=False)

_entry_options = options.stack(
    click.option("--id", "entry_id", required=True, help="A name for the entry."),
    click.option(
        "--user-id",
        required=True,
        callback=options.check_identifier,
        help="The person's JWT `sub`, not their email.",
    ),
    registry_options.permissions_option(
        "--permissions", required=True, help="Any of read, write and delete, with commas."
    ),
    registry_options.expires_option,
    click.option(
        "--logical-scope",
        "scope",
        callback=options.check_identifier,
        help="Open this scope's profile. Case-sensitive.",
    ),
    click.option("--create", is_flag=True, help="Start a registry if there is none."),
)


@click.command(
    cls=options.Command,
    epilog=options.examples(
        "memadmin token mint --id ci --user-id 'auth0|64f1c2' --expires 90d \\\n"
        "  --permissions read,write --deliver 'pass insert -m memory/{id}'"
    ),
)
@_entry_options
@click.option("--kind", type=_KINDS, default="pat", show_default=True, help="What to make.")
@secret_io.delivery_options
@edits_registry(positional=False)
def mint(
    edit: Edit,
    entry_id: str,
    user_id: str,
    permissions: tuple[str, ...],
    expires: str,
    scope: str | None,
    create: bool,
    kind: str,
    deliver: tuple[str, ...],
    secret_format: str,
    show: bool,
    as_json: bool,
) -> None:
    """Make a credential, and add its digest to the registry.

    The secret goes to stdout or to --deliver, once. It cannot be shown again.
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
    registry = issuing.mint(edit, entry, delivery, create=create, now=now)
    registry_output.new_entry("Minted", entry)
    registry_output.saved(edit.location, registry)
    if as_json:
        output.document(entry.to_json(now=now))


@click.command(
    cls=options.Command,
    epilog=options.examples(
        "pass show memory/importer | memadmin token add --id importer \\\n"
        "  --user-id 'auth0|64f1c2' --permissions read,write --expires 90d"
    ),
)
@_entry_options
@click.option("--digest", help="Register sha256:HEX, for a secret that you do not hold.")
@click.option("--kind", type=_KINDS, help="What the secret is. Needed only with --digest.")
@options.json_option
@edits_registry(positional=False)
def add(
    edit: Edit,
    entry_id: str,
    user_id: str,
    permissions: tuple[str, ...],
    expires: str,
    scope: str | None,
    create: bool,
    digest: str | None,
    kind: str | None,
    as_json: bool,
) -> None:
    """Register an existing secret, read from stdin."""
    now = times.now()
    until = timestamps.future(expires, option="--expires", now=now)
    if digest is None:
        secret = secret_io.read_secret(stdin_is_taken=uses_stdin(edit.location))
        if kind not in (None, secret.kind):
            raise click.UsageError(f"The secret is of kind {secret.kind}, so drop --kind.")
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
    registry = issuing.add(edit, entry, create=create, now=now)
    registry_output.new_entry("Added", entry)
    registry_output.saved(edit.location, registry)
    if as_json:
        output.document(entry.to_json(now=now))
