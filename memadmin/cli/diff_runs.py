"""Runs and prints `store diff`."""

from memadmin.base.words import count, some
from memadmin.cli import output, store_output
from memadmin.cli.namespace_output import report_profiles
from memadmin.cli.plan_output import destination_of
from memadmin.cli.session import session
from memadmin.config.network import Network
from memadmin.jobs.diff import Difference, DiffRequest, compare


def run_diff(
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
            store_output.show_difference(found)
        return found.same

    differing = sum(not run.done.same for run in found if run.done)
    same = not (differing or any(run.exit_status for run in found))
    if not as_json:
        output.facts([("A", request.a), ("B", request.b)])
    report_profiles(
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
    if not as_json:
        verdict = f"The two sides differ in {count(differing, 'profile')}."
        output.say("Every profile matches." if same else verdict)
    return same


def _in_brief(found: Difference) -> str:
    sides = {"A": found.only_in_a, "B": found.only_in_b}
    return "; ".join(f"only in {x}: {some(ids)}" for x, ids in sides.items() if ids) or "same"
