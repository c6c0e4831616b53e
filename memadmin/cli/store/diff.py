"""`memadmin store diff`"""

import click

from memadmin.base.words import count, some
from memadmin.cli.shared import options, output
from memadmin.cli.shared.copy_options import network_options
from memadmin.cli.shared.selection_options import selection_options
from memadmin.cli.shared.session import session
from memadmin.cli.store.namespace_output import report_profiles
from memadmin.cli.store.store_options import check_profile, reading_options
from memadmin.cli.store.store_output import counted, destination_of
from memadmin.config.network import Network
from memadmin.jobs.store.diff import Difference, DiffRequest, compare
from memadmin.kinds.registry import parse_address
from memadmin.model.selection import Selection


@click.command(
    cls=options.Command,
    epilog=options.examples(
        "memadmin store diff archive:monday.jsonl agent-memory:memory",
        "memadmin store diff memory-tool:notes memedge:agent.sqlite --exclude 'drafts/'",
    ),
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
    """Compare the stores A and B, and name what differs or is in only one of them.

    The exit status is 0 if they match, and 1 if they differ. Two stores of one kind are compared
    record by record, and stores of different kinds by the text of their memories.
    """
    request = DiffRequest(parse_address(a), parse_address(b), profile, include_expired, selection)
    check_profile(profile, request.a, request.b)
    if not _compare_and_show(request, network, passphrase_file, as_json=as_json):
        raise click.exceptions.Exit(1)


def _compare_and_show(
    request: DiffRequest, network: Network, passphrase_file: str | None, *, as_json: bool
) -> bool:
    """Return whether the two sides match."""
    with session(network, passphrase_file=passphrase_file) as opened:
        found = compare(request, opened)
    destination = destination_of(request.a, request.b)
    if isinstance(found, Difference):
        if as_json:
            output.document({**destination, **found.to_json()})
        else:
            _show_difference(found)
        return found.same

    differing = sum(not run.done.same for run in found if run.done)
    same = not (differing or any(run.exit_status for run in found))
    if not as_json:
        output.facts([("A", request.a), ("B", request.b)])
    document = report_profiles(
        found,
        {**destination, "a": str(request.a), "b": str(request.b), "same": same},
        to_json=lambda done: {**done.to_json(), "exitStatus": 0 if done.same else 1},
        columns={
            "inBoth": ("In both", lambda done: done.in_both),
            "onlyInACount": ("Only in A", lambda done: len(done.only_in_a)),
            "onlyInBCount": ("Only in B", lambda done: len(done.only_in_b)),
        },
        describe=_in_brief,
        as_json=as_json,
    )
    if as_json:
        output.document(document)
    else:
        verdict = f"The two sides differ in {count(differing, 'profile')}."
        output.say("Every profile matches." if same else verdict)
    return same


def _in_brief(found: Difference) -> str:
    sides = {"A": found.only_in_a, "B": found.only_in_b}
    return "; ".join(f"only in {x}: {some(ids)}" for x, ids in sides.items() if ids) or "same"


def _show_difference(found: Difference) -> None:
    changed = set(found.only_in_a) & set(found.only_in_b)
    output.facts(
        [
            ("A", found.a),
            ("B", found.b),
            ("Compared", "whole records" if found.compared == "records" else "the memories' text"),
            ("The same in both", f"{found.in_both:,}"),
            ("In both, but different", counted(sorted(changed))),
            ("Only in A", counted([each for each in found.only_in_a if each not in changed]) or 0),
            ("Only in B", counted([each for each in found.only_in_b if each not in changed]) or 0),
            ("Expired, not compared", counted(found.expired)),
            ("Tool files, not compared", counted(found.tool_files)),
        ]
    )
    output.say("The stores match." if found.same else "The stores differ.")
