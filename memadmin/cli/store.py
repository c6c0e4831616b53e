"""`memadmin store`"""

from dataclasses import replace
from pathlib import Path

import click

from memadmin.cli import options, output, store_output
from memadmin.cli.backup import backup
from memadmin.cli.copy_options import (
    backup_option,
    network_options,
    policy_options,
    save_plan_option,
    undo_options,
)
from memadmin.cli.copy_runs import run_copy
from memadmin.cli.diff_runs import run_diff
from memadmin.cli.embedding_options import embedding_options
from memadmin.cli.erase import erase
from memadmin.cli.find import find
from memadmin.cli.outputs import Outputs
from memadmin.cli.plan_output import destination_of
from memadmin.cli.search import search
from memadmin.cli.selection_options import selection_options
from memadmin.cli.session import session
from memadmin.cli.show import show
from memadmin.cli.store_options import (
    check_profile,
    decision_options,
    reading_options,
)
from memadmin.cli.sync import sync
from memadmin.config.network import Network
from memadmin.jobs.copy import CopyRequest
from memadmin.jobs.diff import DiffRequest
from memadmin.jobs.inspect import InspectRequest
from memadmin.jobs.inspect import inspect as inspect_store
from memadmin.planning.policy import Policy
from memadmin.planning.selection import Selection
from memadmin.stores.catalogue import archive_address, parse_address


@click.group(cls=options.Group)
def store() -> None:
    """Inspect, copy, compare, back up and restore memory stores, or undo a copy."""


store.add_command(find)


@store.command(
    epilog=options.examples(
        "memadmin store inspect memory-tool:notes",
        "memadmin store inspect agent-memory:memory/team --deep",
    )
)
@click.argument("address", cls=options.StoreArgument, metavar="STORE")
@click.option("--deep", is_flag=True, help="Read every Agent Memory entry, to add findings.")
@reading_options
@network_options
@options.json_option
def inspect(
    address: str,
    deep: bool,
    profile: str | None,
    passphrase_file: str | None,
    network: Network,
    as_json: bool,
) -> None:
    """Count a store's records, find what needs attention, and check an archive's integrity."""
    request = InspectRequest(parse_address(address), profile, deep)
    check_profile(profile, request.store)
    with session(network, passphrase_file=passphrase_file) as opened:
        seen = inspect_store(request, opened)
    if as_json:
        output.document({**destination_of(request.store), **seen.to_json()})
    else:
        store_output.show_inspection(seen)


@store.command(
    epilog=options.examples(
        "memadmin store copy memory-tool:notes agent-memory:memory/team --execute",
        "memadmin store copy memory-tool:notes memedge:agent.sqlite --include 'projects/'",
        "memadmin store copy agent-memory:memory agent-memory:staging --secrets redact",
    )
)
@click.argument("source", cls=options.StoreArgument)
@click.argument("target", cls=options.StoreArgument)
@selection_options
@decision_options
@click.option("--include-expired", is_flag=True, help="Also copy records that have expired.")
@reading_options
@save_plan_option
@policy_options
@embedding_options
@network_options
@options.json_option
def copy(
    source: str,
    target: str,
    selection: Selection,
    profile: str | None,
    passphrase_file: str | None,
    save_plan: Path | None,
    policy: Policy,
    network: Network,
    as_json: bool,
) -> None:
    """Copy between any two stores. Nothing is overwritten, and a second run writes nothing."""
    request = CopyRequest(parse_address(source), parse_address(target), profile, policy, selection)
    check_profile(profile, request.source)
    run_copy(request, network, passphrase_file, Outputs(as_json, save_plan=save_plan))


@store.command(
    epilog=options.examples(
        "memadmin store diff archive:monday.jsonl agent-memory:memory",
        "memadmin store diff memory-tool:notes memedge:agent.sqlite --exclude 'drafts/'",
    )
)
@click.argument("a", cls=options.StoreArgument)
@click.argument("b", cls=options.StoreArgument)
@selection_options
@click.option("--include-expired", is_flag=True, help="Also compare records that have expired.")
@reading_options
@network_options
@options.json_option
def diff(
    a: str,
    b: str,
    selection: Selection,
    include_expired: bool,
    profile: str | None,
    passphrase_file: str | None,
    network: Network,
    as_json: bool,
) -> None:
    """Name what is in only one of two stores. Exit 1 if they differ."""
    request = DiffRequest(parse_address(a), parse_address(b), profile, include_expired, selection)
    check_profile(profile, request.a, request.b)
    if not run_diff(request, network, passphrase_file, as_json=as_json):
        raise click.exceptions.Exit(1)


store.add_command(sync)
store.add_command(backup)
store.add_command(search)
store.add_command(show)
store.add_command(erase)


@store.command(
    epilog=options.examples(
        "memadmin store restore monday.jsonl agent-memory:memory --execute",
        "memadmin store restore team.jsonl agent-memory:memory/team --include ID --execute",
        "memadmin store restore notes.jsonl memory-tool:notes --overwrite --backup damaged.jsonl",
    )
)
@click.argument("file")
@click.argument("target", cls=options.StoreArgument, metavar="STORE")
@selection_options
@decision_options
@click.option(
    "--include-expired",
    is_flag=True,
    help="Also restore expired records to stores that have no expiry. They become permanent.",
)
@click.option(
    "--overwrite",
    is_flag=True,
    help="Also put back the files and rows that differ from the archive. This needs --backup.",
)
@backup_option
@reading_options
@save_plan_option
@policy_options
@embedding_options
@network_options
@options.json_option
def restore(
    file: str,
    target: str,
    selection: Selection,
    profile: str | None,
    passphrase_file: str | None,
    save_plan: Path | None,
    policy: Policy,
    network: Network,
    as_json: bool,
) -> None:
    """Bring back from an archive whatever a store lacks, expired records included."""
    if policy.overwrite != bool(policy.backup):
        raise click.UsageError("--overwrite and --backup FILE go together: give both or neither.")
    policy = replace(policy, restoring=True)
    request = CopyRequest(archive_address(file), parse_address(target), profile, policy, selection)
    check_profile(profile, request.source)
    run_copy(request, network, passphrase_file, Outputs(as_json, save_plan=save_plan))


@store.command(
    epilog=options.examples(
        "memadmin store undo memory-tool:notes memedge:agent.sqlite",
        "memadmin store undo memory-tool:notes memedge:agent.sqlite --execute",
    )
)
@click.argument("source", cls=options.StoreArgument)
@click.argument("target", cls=options.StoreArgument)
@reading_options
@save_plan_option
@undo_options
@network_options
@options.json_option
def undo(
    source: str,
    target: str,
    profile: str | None,
    passphrase_file: str | None,
    save_plan: Path | None,
    policy: Policy,
    network: Network,
    as_json: bool,
) -> None:
    """Delete the copies that `sync`, `copy` or `restore` made from SOURCE in TARGET.

    Whatever the target held before, and whatever its owner has written or edited since, is kept.
    """
    from memadmin.cli.undo_runs import run_undo_copy  # it loads the code of migrations

    request = CopyRequest(parse_address(source), parse_address(target), profile, policy)
    check_profile(profile, request.source)
    run_undo_copy(request, network, passphrase_file, Outputs(as_json, save_plan=save_plan))
