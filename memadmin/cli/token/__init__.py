"""`memadmin token`"""

import click

from memadmin.cli.shared import options
from memadmin.cli.token.issue import add, mint
from memadmin.cli.token.list import list_entries
from memadmin.cli.token.revoke import revoke
from memadmin.cli.token.rotate import rotate
from memadmin.cli.token.verify import verify


@click.group(
    cls=options.Group,
    commands=[mint, add, list_entries, verify, rotate, revoke],
    epilog=options.examples(
        "memadmin token list", "memadmin token revoke ci --reason 'no longer used'"
    ),
)
def token() -> None:
    """Mint, check, rotate and revoke credentials.

    A credential is a personal access token (PAT) or an API key, with which a program signs in to
    the memory Worker. The registry has one entry for each credential. These commands edit your copy
    of the registry, and `memadmin registry push` sends it to the Worker.
    """
