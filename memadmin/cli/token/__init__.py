"""`memadmin token`"""

from memadmin.cli.shared import commands


@commands.group(
    ["mint", "add", "list", "verify", "rotate", "revoke"],
    examples=["memadmin token list", "memadmin token revoke ci --reason 'no longer used'"],
)
def command() -> None:
    """Mint, check, rotate and revoke credentials.

    A credential is a personal access token (PAT) or an API key, with which a program signs in to
    the memory Worker. The registry has one entry for each credential. These commands edit your copy
    of the registry, and `memadmin registry push` sends it to the Worker.
    """
