"""`memadmin token`"""

import click

from memadmin.cli import options
from memadmin.cli.token_check import list_entries, verify
from memadmin.cli.token_issue import add, mint
from memadmin.cli.token_retire import revoke, rotate


@click.group(cls=options.Group, commands=[mint, add, list_entries, verify, rotate, revoke])
def token() -> None:
    """Mint, check, rotate and revoke credentials."""
