"""The options that describe a new entry, for `token mint` and `token add`."""

import click

from memadmin.base.allow import Allow, Allowed
from memadmin.cli.shared import options, registry_options
from memadmin.credentials.storage import IfMissing

KINDS = click.Choice(["pat", "api-key"], case_sensitive=False)

entry_options = options.stack(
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
    options.allow_option(Allow.OVERWRITE_REGISTRY),
)


def if_missing(create: bool, allowed: Allowed) -> IfMissing:
    if not create:
        return IfMissing.REFUSE
    return IfMissing.CREATE_UNSEEN if Allow.OVERWRITE_REGISTRY in allowed else IfMissing.CREATE
