"""`memadmin store find`"""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from memadmin.cli.shared import commands, options, output
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.selection_options import user_id_option
from memadmin.cli.shared.session import session
from memadmin.config.network import Network
from memadmin.jobs.store.find import find_stores, stores_with_user
from memadmin.kinds.kind import Found


@commands.command(
    examples=[
        "memadmin store find",
        "memadmin store backup machine: backups/",
    ]
)
@user_id_option
@options.json_option
def command(user_id: str | None, as_json: bool) -> None:
    """List the memory stores on this machine, with their addresses. It changes nothing.

    It looks where each program usually keeps its memories, and in the working folder. The address
    machine: stands for all those that do not depend on the working folder or a temporary one.
    """
    with session(Network()) as opened:
        stores = find_stores(opened.opener)
        if user_id:
            stores = stores_with_user(stores, user_id, opened)
    fields = {"count": len(stores), "stores": [each.to_json() for each in stores]}
    finish(Outcome(fields, lambda: _show(stores)), Outputs(as_json))


def _show(stores: Sequence[Found]) -> None:
    if not stores:
        output.say("No memories were found in the usual places.")
        output.say("If yours are elsewhere, `memadmin store --help` shows how to name a store.")
        return
    output.table(
        (
            (
                _as_typed(each.address),
                "-" if each.records is None else f"{each.records:,}",
                _size(each.size),
            )
            for each in stores
        ),
        header=("ADDRESS", "RECORDS", "SIZE"),
    )
    for each in stores:
        if each.problem:
            output.warn(f"{each.address} cannot be read: {each.problem}")


def _as_typed(address: str) -> str:
    """On a terminal, give the address ready to paste: with ~ for the home folder, and quoted."""
    if not output.on_terminal():
        return address
    kind, _, place = address.partition(":")
    home = f"{Path.home()}/"
    short = f"{kind}:~/{place.removeprefix(home)}" if place.startswith(home) else address
    return short if re.fullmatch(r"[\w:~/.#@+-]+", short) else shlex.quote(short)


def _size(size: int | None) -> str:
    from rich.filesize import decimal

    return "-" if size is None else decimal(size)
