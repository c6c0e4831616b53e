"""`memadmin store show`"""

import sys

import click

from memadmin.base.javascript import well_formed
from memadmin.cli.shared import commands, options, output
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.options import network_options
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.selection_options import user_id_option
from memadmin.cli.shared.session import session
from memadmin.cli.shared.store_output import destination_of
from memadmin.cli.store.store_options import check_profile, parse_store_argument, reading_options
from memadmin.config.network import Network
from memadmin.jobs.store.show import Shown, ShowRequest, show


@commands.command(
    examples=[
        "memadmin store show memory-tool:notes people/ada.md",
        "memadmin store show archive:monday.jsonl people/ada.md > ada.md",
    ]
)
@click.argument("address", cls=options.StoreArgument, metavar="STORE")
@click.argument("name")
@user_id_option
@reading_options
@network_options
@options.json_option
def command(
    address: str,
    name: str,
    user_id: str | None,
    profile: str | None,
    passphrase_file: str | None,
    network: Network,
    as_json: bool,
) -> None:
    """Print one memory. NAME is its path, key or id, as `store list` prints it.

    On a terminal, control characters are shown as escapes. A pipe gets a file's exact bytes. For a
    row, the text is followed by fields such as its metadata. --json gives each field exactly.
    """
    request = ShowRequest(parse_store_argument(address), name, profile, user_id)
    check_profile(profile, request.store)
    with session(network, passphrase_file=passphrase_file) as opened:
        shown = show(request, opened)
    output.show_secrets_in_memories()
    fields = {**destination_of(request.store), **shown.to_json()}
    finish(Outcome(fields, lambda: _show(shown)), Outputs(as_json))


def _show(shown: Shown) -> None:
    if output.on_terminal():
        _show_on_terminal(shown)
    else:
        data = well_formed(shown.text or "").encode() if shown.file is None else shown.file
        sys.stdout.buffer.write(data)


def _show_on_terminal(shown: Shown) -> None:
    if shown.text is None:
        output.note("This file is not text. Redirect the output to save its bytes.")
        return
    text = shown.text.removeprefix("\ufeff").replace("\r\n", "\n").removesuffix("\n")
    for line in text.split("\n"):
        output.verbatim(line.expandtabs())
