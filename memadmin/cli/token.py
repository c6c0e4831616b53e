"""`memadmin token`"""

import click

from memadmin.cli import options
from memadmin.cli.token_issue import add, mint
from memadmin.cli.token_list import list_entries
from memadmin.cli.token_revoke import revoke
from memadmin.cli.token_rotate import rotate
from memadmin.cli.token_verify import verify


@click.group(cls=options.Group, commands=[mint, add, list_entries, verify, rotate, revoke])
def token() -> None:
    """Mint, check, rotate and revoke credentials."""
