"""`memadmin store`"""

from memadmin.cli.shared import commands


@commands.group(
    [
        "find",
        "list",
        "inspect",
        "search",
        "show",
        "diff",
        "log",
        "dedupe",
        "sync",
        "copy",
        "undo",
        "backup",
        "restore",
        "erase",
    ],
    examples=[
        "memadmin store find",
        "memadmin store sync memory-tool:notes memedge:agent.sqlite",
        "memadmin store backup memory-tool:notes backups/",
    ],
)
def command() -> None:
    """Find, list, search, compare, tidy, sync, copy, back up, restore and erase memory stores."""
