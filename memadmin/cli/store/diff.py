"""`memadmin store diff`"""

from collections.abc import Sequence

import click

from memadmin.base.words import count, some
from memadmin.cli.shared import commands, options, output
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.namespace_output import (
    Column,
    profiles_to_json,
    show_profiles,
)
from memadmin.cli.shared.options import network_options
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.selection_options import selection_options
from memadmin.cli.shared.session import session
from memadmin.cli.shared.store_output import counted, destination_of, environment
from memadmin.cli.store.diff_output import show_changed_lines
from memadmin.cli.store.store_options import check_profile, reading_options
from memadmin.config.network import Network
from memadmin.jobs.for_each import Run, overall_error
from memadmin.jobs.store.diff import Difference, DiffRequest, compare
from memadmin.jobs.store.text_changes import TextChange
from memadmin.kinds.registry import noun_for, parse_address
from memadmin.model.selection import Selection

_COLUMNS: Sequence[Column[Difference]] = (
    Column("inBoth", "In both", lambda done: done.in_both),
    Column("onlyInACount", "Only in A", lambda done: len(done.only_in_a)),
    Column("onlyInBCount", "Only in B", lambda done: len(done.only_in_b)),
)
# In JSON a changed record counts as only in A and as only in B. A person sees it once.
_SHOWN_COLUMNS: Sequence[Column[Difference]] = (
    Column("", "The same", lambda done: done.in_both),
    Column("", "Different", lambda done: len(done.changed)),
    Column("", "Only in A", lambda done: len(done.missing_from_b)),
    Column("", "Only in B", lambda done: len(done.missing_from_a)),
)


@commands.command(
    examples=[
        "memadmin store diff archive:monday.jsonl agent-memory:memory --text",
        "memadmin store diff memory-tool:notes memedge:agent.sqlite --exclude 'drafts/'",
    ]
)
@click.argument("a", cls=options.StoreArgument)
@click.argument("b", cls=options.StoreArgument)
@click.option(
    "--text", "with_text", is_flag=True, help="Also show the lines that differ, as a unified diff."
)
@selection_options
@click.option("--include-expired", is_flag=True, help="Also compare records that have expired.")
@reading_options
@network_options
@options.json_option
def command(
    a: str,
    b: str,
    with_text: bool,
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
    addresses = parse_address(a), parse_address(b)
    request = DiffRequest(*addresses, profile, include_expired, selection, with_text)
    check_profile(profile, request.a, request.b)
    with session(network, passphrase_file=passphrase_file) as opened:
        found = compare(request, opened)
    if isinstance(found, Difference):
        fields = {**destination_of(request.a, request.b), **found.to_json()}
        outcome = Outcome(fields, lambda: _show_difference(found), answer_is_no=not found.same)
    else:
        outcome = _outcome_of_profiles(found, request)
    finish(outcome, Outputs(as_json))


def _outcome_of_profiles(runs: Sequence[Run[Difference]], request: DiffRequest) -> Outcome:
    noun = noun_for(request.a, request.b)
    differing = sum(not run.done.same for run in runs if run.done)
    same = not (differing or any(run.exit_status for run in runs))
    fields = {
        **destination_of(request.a, request.b),
        "a": str(request.a),
        "b": str(request.b),
        "same": same,
        **profiles_to_json(
            runs, _COLUMNS, lambda done: {**done.to_json(), "exitStatus": 0 if done.same else 1}
        ),
    }

    def show() -> None:
        for run in runs:
            _show_changes(run.done.changes if run.done else None, folder=f"{run.name}/")
        output.facts([environment(), ("A", request.a), ("B", request.b)])
        show_profiles(runs, _SHOWN_COLUMNS, _in_brief, noun)

    verdict = f"The two sides differ in {count(differing, noun)}."
    return Outcome(
        fields,
        show,
        ending=lambda: output.say(f"Every {noun} matches." if same else verdict),
        error=overall_error(runs, noun),
        answer_is_no=not same,
    )


def _in_brief(found: Difference) -> str:
    lists = {
        "differs": found.changed,
        "only in A": found.missing_from_b,
        "only in B": found.missing_from_a,
    }
    return "; ".join(f"{label}: {some(ids)}" for label, ids in lists.items() if ids) or "same"


def _show_changes(changes: Sequence[TextChange] | None, *, folder: str = "") -> None:
    for change in changes or ():
        output.verbatim(f"--- a/{folder}{change.a}" if change.a else "--- /dev/null")
        output.verbatim(f"+++ b/{folder}{change.b}" if change.b else "+++ /dev/null")
        show_changed_lines(change.lines)
    if changes:
        output.say()


def _show_difference(found: Difference) -> None:
    _show_changes(found.changes)
    output.facts(
        [
            environment(),
            ("A", found.a),
            ("B", found.b),
            ("Compared", "whole records" if found.compared == "records" else "the memories' text"),
            ("The same in both", f"{found.in_both:,}"),
            ("In both, but different", counted(found.changed)),
            ("Only in A", counted(found.missing_from_b) or 0),
            ("Only in B", counted(found.missing_from_a) or 0),
            ("Expired, not compared", counted(found.expired)),
            ("Tool files, not compared", counted(found.tool_files)),
        ]
    )
    output.say("The stores match." if found.same else "The stores differ.")
