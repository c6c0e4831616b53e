"""Decides whether a finished copy may exit 0."""

from dataclasses import asdict

from memadmin.transfer.plan import verify as checks
from memadmin.transfer.plan.policy import CopyPolicy
from memadmin.transfer.plan.result import Outcome, Result

_REMEDIES = {
    "added": "Something else wrote to the target: stop it, or accept its memories with --merge.",
    "removed": "Run this again to copy what is missing.",
    "missing": "Run this again to copy what is missing.",
    "doubled": "Add --prune, which keeps the oldest of each set of duplicates. It deletes the "
    "others if this journal shows that memadmin wrote them. For any that remain, run it on the "
    "machine that wrote them, or delete them by hand.",
    "stale": "--prune deletes memadmin's copies of what has left the source, once every other "
    "memory is copied.",
}
_REMEDIES_IF_EXACT = {"added": "Something else wrote to the target: stop it, and run this again."}


def verify(result: Result, policy: CopyPolicy) -> Outcome:
    """Return the outcome, or raise the most pressing reason why the run did not succeed."""
    checks.require_stored_as_sent(result.target_faults.changed, result.rejected)
    if policy.precopy:
        checks.require_newest_on_top(result.own_hidden)
        checks.require_nothing_withheld(result.notes, policy)
        return "precopied"
    checks.require_same_source(result, hint="Keep traffic paused and run this again.")
    known = _REMEDIES | _REMEDIES_IF_EXACT if policy.exact else _REMEDIES
    remedies = (known[kind] for kind, ids in asdict(result.target_faults).items() if ids)
    checks.require_matching_target(result, hint=" ".join(dict.fromkeys(remedies)))
    outcome = checks.outcome_of(result, accept_superseded=policy.accept_superseded)
    checks.require_nothing_withheld(result.notes, policy)
    return outcome
