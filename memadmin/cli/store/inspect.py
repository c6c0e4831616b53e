"""`memadmin store inspect`"""

from collections import Counter
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import click

from memadmin.base.times import parse_duration
from memadmin.base.words import some
from memadmin.cli.shared import commands, options, output
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.namespace_output import with_failures
from memadmin.cli.shared.options import network_options
from memadmin.cli.shared.outputs import PAGE, Outputs
from memadmin.cli.shared.selection_options import selection_options
from memadmin.cli.shared.session import session
from memadmin.cli.shared.store_output import NAMES_SHOWN, destination_of, environment, show_left_out
from memadmin.cli.store.store_options import check_profile, reading_options
from memadmin.config.network import Network
from memadmin.jobs.store.inspect import ArchiveFacts, Inspection, InspectRequest, inspect
from memadmin.kinds.registry import is_store_name, parse_address
from memadmin.model.selection import Selection
from memadmin.pages.store import store_page


def _days(text: str) -> timedelta:
    age = parse_duration(text)
    if not age or not age.days:
        raise click.BadParameter("give an age of a day or more, such as 90d or 1y")
    return age


@commands.command(
    examples=[
        "memadmin store inspect memory-tool:notes",
        "memadmin store inspect agent-memory:memory/team --deep",
        "memadmin store inspect machine: --report memories.html",
    ]
)
@click.argument("address", cls=options.StoreArgument, metavar="STORE")
@click.option(
    "--deep",
    is_flag=True,
    help="Also read each memory of an Agent Memory profile. Without this, it is only counted.",
)
@click.option(
    "--stale-after",
    type=_days,
    default="180d",
    metavar="AGE",
    help="Call a memory stale if it has not changed for this long.  [default: 180d]",
)
@selection_options
@reading_options
@options.page_option
@network_options
@options.json_option
def command(
    address: str,
    deep: bool,
    stale_after: timedelta,
    selection: Selection,
    profile: str | None,
    passphrase_file: str | None,
    report: Path | None,
    network: Network,
    as_json: bool,
) -> None:
    """Count a store's records, and name those that need attention.

    It finds duplicates and near-duplicates, and records that are stale, expired, marked private or
    too large to copy, or that hold a secret. Given an archive, it also checks that the file is
    intact. It changes nothing, and prints no memory's words: only --report's page has them.
    """
    outputs = Outputs(as_json, report, report_endings=PAGE)
    outputs.check_files()
    request = InspectRequest(parse_address(address), profile, deep, selection, stale_after, report)
    check_profile(profile, request.store)
    with session(network, passphrase_file=passphrase_file) as opened:
        seen = inspect(request, opened)
    fields = {**destination_of(request.store), **seen.to_json()}
    outcome = with_failures(Outcome(fields, lambda: _show(seen)), opened)
    facts = [*_facts(seen), ("Selection", None if selection.is_everything else "not every memory")]
    finish(replace(outcome, page=lambda: store_page(seen, facts, outcome.error)), outputs)


def _facts(seen: Inspection) -> list[tuple[str, object]]:
    return [
        environment(),
        ("Store", seen.name),
        *(_archive_facts(seen.archive) if seen.archive else ()),
        ("Format", seen.format),
    ]


def _show(seen: Inspection) -> None:
    records = seen.records_by_store.total()
    names = seen.records_by_profile
    is_machine = bool(names) and all(map(is_store_name, names))  # or a hub
    several = len(seen.records_by_store) > 1 and not is_machine
    output.facts(
        [
            *_facts(seen),
            ("Records", f"{records:,}"),
            ("Readable memories", f"{seen.memories:,}" if seen.memories != records else None),
            *((f"By {heading}", _tally(groups)) for heading, groups in seen.groups.items()),
            ("By profile", _tally(seen.records_by_store, most=None) if several else None),
        ]
    )
    if is_machine:
        output.table(((f"{names[each]:,}", each) for each in names), header=("RECORDS", "STORE"))
    show_left_out(seen.left_out)
    for finding in seen.findings:
        output.say()
        ids = some(finding.ids, most=NAMES_SHOWN)
        output.say_wrapped(f"{finding.code} ({len(finding.ids):,}): {ids}", colour="yellow")
        output.say(f"  {finding.remedy}")
    if not seen.read_every_text:
        output.note("To find duplicates and secrets too, add --deep, which reads each memory.")


def _tally(groups: Counter[str], *, most: int | None = NAMES_SHOWN) -> str | None:
    entries = [f"{name} ({number:,})" for name, number in groups.most_common()]
    return some(entries, most=most or len(entries)) or None


def _archive_facts(archive: ArchiveFacts) -> list[tuple[str, object]]:
    stability = "stable" if archive.stable else "not stable (its source was changing)"
    state = ["intact", stability, *["sealed"] * archive.sealed]
    return [
        ("Archive", ", ".join(state)),
        ("Made at", archive.created_at),
        ("Backup of", some(archive.sources)),
    ]
