"""`memadmin store erase`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from memadmin.base import paths, times
from memadmin.cli.shared import options, output
from memadmin.cli.shared.copy_options import network_options
from memadmin.cli.shared.selection_options import selection_options
from memadmin.cli.shared.session import session
from memadmin.cli.store import term_options
from memadmin.cli.store.store_options import check_profile, opening_options
from memadmin.cli.store.store_output import destination_of
from memadmin.config.network import Network
from memadmin.kinds.registry import parse_address
from memadmin.model.selection import Selection

if TYPE_CHECKING:
    from memadmin.jobs.erase.erase import EraseRequest


@click.command(
    cls=options.Command,
    epilog=options.examples(
        "memadmin store erase agent-memory:memory archive:backups/ --match 'Ada Lovelace'",
        "memadmin store erase agent-memory:memory archive:backups/ --match 'Ada Lovelace' \\\n"
        "  --execute --confirm-count 12 --report erasure.json",
        "memadmin store erase memory-tool:notes --include 'people/ada/'",
    ),
)
@click.argument("addresses", cls=options.StoreArgument, metavar="STORE...", nargs=-1, required=True)
@click.option(
    "--match",
    multiple=True,  # so that a second one is refused, where click would drop the first
    metavar="TEXT",
    help="Erase the memories that `store search` finds with this text. Give - to read it from "
    "stdin.",
)
@term_options.match_file_option
@selection_options
@options.execute_option
@click.option(
    "--confirm-count",
    type=click.IntRange(0),
    metavar="N",
    help="How many records the plan said would be erased. --execute needs this.",
)
@click.option(
    "--report",
    type=paths.expand,
    metavar="FILE.json",
    help="Write evidence for a ticket. It has neither the memories nor the text of --match.",
)
@opening_options
@network_options
@options.json_option
def erase(
    addresses: tuple[str, ...],
    match: tuple[str, ...],
    match_file: str | None,
    selection: Selection,
    execute: bool,
    confirm_count: int | None,
    report: Path | None,
    profile: str | None,
    passphrase_file: str | None,
    network: Network,
    as_json: bool,
) -> None:
    """Remove memories for good, from live stores and from archives.

    Each memory is erased whole, so one match in a file erases that file. archive:DIR means every
    archive in the folder. Later restores, copies and syncs leave the erased memories out.
    """
    from memadmin.jobs.erase.erase import EraseRequest
    from memadmin.jobs.erase.survey import Scope

    if len(match) + (match_file is not None) > 1:
        raise click.UsageError("Give one --match or --match-file, and run this once for each text.")
    term = None
    if match or match_file is not None:
        term = term_options.read_term(
            match[0] if match else None, match_file, other_inputs=[passphrase_file]
        )
    elif selection.is_everything:
        raise click.UsageError("Say what to erase, with --match or a selection such as --include.")
    with term_options.hiding(term):
        stores = tuple(map(parse_address, addresses))
        if any(each.is_archive and each.place == term_options.STDIN for each in stores):
            raise click.UsageError("An archive on stdin cannot be rewritten. Give its path.")
        check_profile(profile, *stores)
        request = EraseRequest(Scope(stores, term, selection, profile), execute, confirm_count)
        _run(request, network, passphrase_file, report, as_json=as_json)


def _run(
    request: "EraseRequest",
    network: Network,
    passphrase_file: str | None,
    report: Path | None,
    *,
    as_json: bool,
) -> None:
    from memadmin.cli.store import erase_output
    from memadmin.jobs.erase import erase as job
    from memadmin.jobs.erase import report as erase_report

    if report:
        erase_report.check_destination(report)
    with session(network, passphrase_file=passphrase_file) as opened:
        result = job.erase(request, opened)
    destination = destination_of(*request.scope.stores)
    if report:  # before the output, which a closed pipe could cut short
        erase_report.write(report, request, result, destination, now=times.now())
    fields = {**destination, **erase_output.to_json(request, result)} if as_json else {}
    if not as_json:
        erase_output.show(request, result, destination)
    if report:
        output.note(request.scope.hide(f"Wrote the report {report}."))
    if result.error:
        result.error.details = fields
        raise result.error
    if as_json:
        output.document(fields)
