"""`memadmin store find`"""

import shlex
from collections.abc import Sequence

from memadmin.cli.shared import commands, options, output
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.outputs import Outputs
from memadmin.jobs.store.find import find_stores
from memadmin.kinds.kind import Found


@commands.command(
    examples=[
        "memadmin store find",
        "memadmin store backup openclaw:~/.openclaw/workspace memories.jsonl",
    ]
)
@options.json_option
def command(as_json: bool) -> None:
    """List the memory stores on this machine, with their addresses. It changes nothing.

    It looks where Claude Code, OpenClaw, the MCP memory server and Mem0 usually keep memories, and
    for LangGraph's SQLite files in the working folder.
    """
    stores = find_stores()
    fields = {"count": len(stores), "stores": [each.to_json() for each in stores]}
    finish(Outcome(fields, lambda: _show(stores)), Outputs(as_json))


def _show(stores: Sequence[Found]) -> None:
    if not stores:
        output.say("No memories were found in the usual places.")
        output.say("If yours are elsewhere, `memadmin store --help` shows how to name a store.")
        return
    output.table(
        (
            (each.address, "-" if each.records is None else f"{each.records:,}", _size(each.size))
            for each in stores
        ),
        header=("ADDRESS", "RECORDS", "SIZE"),
    )
    for each in stores:
        if each.problem:
            output.warn(f"{each.address} cannot be read: {each.problem}")
    if first := next((each for each in stores if not each.problem), None):
        output.say()
        output.say("To back one up:")
        output.say(
            f"  memadmin store backup {shlex.quote(first.address)} {first.kind}-backup.jsonl"
        )


def _size(size: int | None) -> str:
    from rich.filesize import decimal

    return "-" if size is None else decimal(size)
