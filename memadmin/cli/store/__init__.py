"""`memadmin store`"""

import click

from memadmin.cli.shared import options


class _StoreGroup(options.LazyGroup):
    package = __name__
    names = (
        *("find", "inspect", "search", "show", "diff"),
        *("sync", "copy", "undo", "backup", "restore", "erase"),
    )


@click.group(
    cls=_StoreGroup,
    epilog=options.examples(
        "memadmin store find",
        "memadmin store sync memory-tool:notes memedge:agent.sqlite",
        "memadmin store backup memory-tool:notes backups/",
    ),
)
def store() -> None:
    """Find, search, compare, sync, copy, back up, restore and erase memory stores."""
