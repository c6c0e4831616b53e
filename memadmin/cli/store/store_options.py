"""The options that several `store` commands share."""

import click

from memadmin.base.errors import UsageError
from memadmin.cli.shared import as_of, options
from memadmin.cli.shared.mistakes import argument_order
from memadmin.cli.shared.selection_options import include_erased_option
from memadmin.kinds.registry import Address, parse_address

# These lack --as-of, so they also suit a command that opens every archive in a folder.
opening_options = options.stack(
    click.option(
        "--profile",
        metavar="NAME",
        help="Use only this profile of a namespace, or of its archive.",
    ),
    options.passphrase_option,
)
reading_options = options.stack(opening_options, as_of.option)
decision_options = options.stack(
    click.option(
        "--private",
        type=click.Choice(["include", "skip"]),
        help="Whether to copy memories that are marked private, as with [PRIVATE] in their text.",
    ),
    click.option(
        "--skip-unfit",
        is_flag=True,
        help="Leave out the records that are too large or not text, or that the target cannot hold "
        "for another reason.",
    ),
    include_erased_option,
)


def parse_store_argument(text: str) -> Address:
    """Parse an address that stands beside other words, and so may have been swapped with one."""
    try:
        return parse_address(text)
    except UsageError as error:
        error.hint = f"{argument_order(click.get_current_context())} {error.hint}"
        raise


def check_profile(profile: str | None, *addresses: Address) -> None:
    """Refuse --profile or --as-of if no address gives it anything to pick from."""
    if as_of.given() and not any(each.is_archive and each.path.is_dir() for each in addresses):
        raise click.UsageError("--as-of picks from a folder of archives, and none was given.")
    if profile and not any(each.is_archive or each.is_namespace for each in addresses):
        raise click.UsageError(
            "--profile picks from an archive or a namespace, and none was given."
        )
