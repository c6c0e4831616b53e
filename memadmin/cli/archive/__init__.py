"""`memadmin archive`"""

from memadmin.cli.shared import commands


@commands.group(
    ["list", "verify", "prune", "reseal"],
    examples=["memadmin archive list backups/", "memadmin archive verify backups/"],
)
def command() -> None:
    """List, check, prune and reseal the archives that `store backup` makes."""
