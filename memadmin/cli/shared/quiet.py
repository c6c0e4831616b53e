"""Decides what `--quiet` leaves out."""

import click

# These commands change or check something, and print a report of how it went. `--quiet` leaves
# that report out. Every other command prints something that was asked for, which is kept.
# Secrets, archives and JSON never pass through the filter.
_COMMANDS_THAT_REPORT = {
    "token verify",
    "registry validate",
    "registry push",
    "registry status",
    "migrate audit",
    "migrate legacy-scope",
    "migrate batch",
    "migrate status",
    "migrate undo",
    "migrate retire",
    "plan apply",
    "store copy",
    "store dedupe",
    "store diff",
    "store sync",
    "store backup",
    "store erase",
    "store restore",
    "store undo",
    "archive verify",
    "archive prune",
    "archive reseal",
    "sandbox seed",
    "doctor",
}


def keeps_result(context: click.Context) -> bool:
    """Whether the command's result is printed in spite of `--quiet`.

    A plan always is, or a cron job that lacks --execute would do nothing and say nothing.
    """
    is_plan = context.params.get("execute") is False
    asks_for_text = context.params.get("with_text") is True
    return (
        is_plan
        or asks_for_text
        or context.command_path.partition(" ")[2] not in _COMMANDS_THAT_REPORT
    )
