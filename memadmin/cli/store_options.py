"""What the `store` commands share: how to name a store, and how to open an archive."""

import click

from memadmin.cli import as_of, options
from memadmin.cli.selection_options import include_erased_option, secrets_option
from memadmin.stores.catalogue import Address, path_of

# For a command that takes every archive in a folder.
opening_options = options.stack(
    click.option("--profile", help="The one profile to take from a namespace or its archive."),
    click.option(
        "--passphrase-file", metavar="FILE", help="For a sealed archive.  [MEMADMIN_PASSPHRASE]"
    ),
)
reading_options = options.stack(opening_options, as_of.option)
decision_options = options.stack(
    click.option(
        "--private",
        type=click.Choice(["include", "skip"]),
        help="What to do with records that have a privacy marker.",
    ),
    click.option("--skip-unfit", is_flag=True, help="Leave behind what the target cannot hold."),
    secrets_option,
    include_erased_option,
)


def check_profile(profile: str | None, *addresses: Address) -> None:
    """Refuse --profile, and also --as-of, where there is nothing for it to pick from."""
    if as_of.given() and not any(
        each.is_archive and path_of(each.place).is_dir() for each in addresses
    ):
        raise click.UsageError("--as-of picks from a folder of archives, and none was given.")
    if profile and not any(each.is_archive or each.is_namespace for each in addresses):
        raise click.UsageError(
            "--profile picks from an archive or a namespace, and this is neither."
        )
