"""`memadmin journal`"""

from memadmin.cli.shared import commands


@commands.group(["list", "show"], examples=["memadmin journal list", "memadmin journal show 3"])
def command() -> None:
    """Show what earlier migrations, copies and syncs did.

    The journal is memadmin's record of its own work. It is kept in the state folder, which
    MEMADMIN_STATE_DIR can name.
    """
