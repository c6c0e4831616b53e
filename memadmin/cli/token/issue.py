"""`memadmin token mint` and `memadmin token add`"""

import click

from memadmin.base import times
from memadmin.cli.shared import options, output, registry_options, registry_output, secret_io
from memadmin.cli.shared.registry_options import edits_registry, uses_stdin
from memadmin.credentials import lifecycle, timestamps
from memadmin.jobs.credentials import issuing
from memadmin.jobs.credentials.editing import Edit

_KINDS = click.Choice(["pat", "api-key"], case_sensitive=False)

_entry_options = options.stack(
    click.option(
        "--id",
        "entry_id",
        metavar="ID",
        required=True,
        help="A name for the new entry in the registry, such as ci or laptop.",
    ),
    click.option(
        "--user-id",
        metavar="SUB",
        required=True,
        callback=options.check_identifier,
        help="Whose memories the credential opens. Give the `sub` of the person's sign-in token "
        "(JWT), not their email address.",
    ),
    registry_options.permissions_option(
        "--permissions",
        required=True,
        help="What the credential may do: any of read, write and delete, separated by commas.",
    ),
    registry_options.expires_option,
    click.option(
        "--logical-scope",
        "scope",
        metavar="SCOPE",
        callback=options.check_identifier,
        help="Open the user's memories in this scope, where letter case matters. Without a "
        "scope, the credential opens their personal memories.",
    ),
    click.option(
        "--create",
        is_flag=True,
        help="Create the registry if it does not exist. Use this only for the Worker's first "
        "credential.",
    ),
)


@click.command(
    cls=options.Command,
    epilog=options.examples(
        "memadmin token mint --id ci --user-id 'auth0|64f1c2' --expires 90d \\\n"
        "  --permissions read,write --deliver 'pass insert -m memory/{id}'",
        "memadmin token mint --id laptop --user-id 'auth0|64f1c2' --expires 90d \\\n"
        "  --permissions read --create --show",
    ),
)
@_entry_options
@click.option(
    "--kind",
    type=_KINDS,
    default="pat",
    show_default=True,
    help="Make a personal access token (pat) or an API key.",
)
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
    registry = issuing.mint(edit, entry, delivery, create=create, now=now)
    registry_output.new_entry("Minted", entry)
    registry_output.saved(edit.location, registry, is_new=create)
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
@click.option(
    "--digest",
    metavar="DIGEST",
    help="Register a secret by its digest, sha256:HEX, instead of reading it from stdin. Use "
    "this if someone else holds the secret.",
)
@click.option(
    "--kind",
    type=_KINDS,
    help="Whether the secret is a PAT or an API key. Needed only with --digest.",
)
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
    registry = issuing.add(edit, entry, create=create, now=now)
    registry_output.new_entry("Added", entry)
    registry_output.saved(edit.location, registry, is_new=create)
    if as_json:
        output.document(entry.to_json(now=now))
