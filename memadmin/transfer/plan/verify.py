"""Decides whether a finished run may exit 0."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

from memadmin.base.errors import MemadminError, NotVerified
from memadmin.base.words import count, some
from memadmin.transfer.plan.model import Changes
from memadmin.transfer.plan.policy import Policy
from memadmin.transfer.plan.result import Outcome, Result, TargetFaults, in_words

_ACCEPT = "If the owner agrees, run this again with --accept-superseded."
_SYNC_REMEDY = "Something else may have changed the target meanwhile. Run this again."
_REMEDIES = {
    "added": "Something else wrote to the target: stop it, or accept its memories with --merge.",
    "removed": "Run this again to copy what is missing.",
    "missing": "Run this again to copy what is missing.",
    "changed": "Compare those copies with the source. With --prune, memadmin sends the memories "
    "again and then deletes the altered copies.",
    "doubled": "Add --prune, which keeps the oldest of each set of duplicates. It deletes the "
    "others if this journal shows that memadmin wrote them. For any that remain, run it on the "
    "machine that wrote them, or delete them by hand.",
    "stale": "--prune deletes memadmin's copies of what has left the source, once every other "
    "memory is copied.",
}


def verify(result: Result, policy: Policy) -> Outcome:
    """Return the outcome, or raise the most pressing reason why the run did not succeed."""
    require_stored_as_sent(result.target_faults.changed, result.rejected)
    if policy.precopy:
        _require_newest_on_top(result.own_hidden)
        return "precopied"
    if result.source_changes != Changes():
        raise NotVerified(
            f"the source changed: {in_words(result.source_changes)}",
            code="source-changed",
            hint="Run this again, to sync those changes too."
            if policy.syncing
            else "Keep traffic paused and run this again.",
        )
    if result.target_faults != TargetFaults():
        kinds = [kind for kind, ids in asdict(result.target_faults).items() if ids]
        raise NotVerified(
            f"the target does not match: {in_words(result.target_faults)}",
            code="target-mismatch",
            hint=_SYNC_REMEDY
            if policy.syncing
            else " ".join(dict.fromkeys(_REMEDIES[kind] for kind in kinds)),
        )
    _require_newest_on_top([*result.own_hidden, *result.wrongly_hidden])
    if not (result.superseded or result.own_superseded):
        return "verified"
    if policy.accept_superseded:
        return "accepted-superseded"
    if result.own_superseded:
        raise NotVerified(
            "some of the target's own memories are hidden by a newer one of its own on the same "
            f"topic: {some(result.own_superseded)}",
            code="superseded",
            hint=f"They can still be read by id. {_ACCEPT}",
        )
    raise NotVerified(
        f"a newer memory on the same topic hides {count(len(result.superseded), 'memory')}: "
        + some(result.superseded),
        code="superseded",
        hint=f"An agent does not see a hidden copy. The source still has the original. {_ACCEPT}",
    )


def require_stored_as_sent(altered: Sequence[str], rejected: Mapping[str, str]) -> None:
    if altered:
        raise NotVerified(
            f"the target holds altered text, not what was sent: {some(altered)}",
            code="altered",
            hint=_REMEDIES["changed"],
        )
    if rejected:
        raise MemadminError(
            f"the target rejected {count(len(rejected), 'record')}: "
            + some([f"{name} ({why})" for name, why in rejected.items()]),
            code="rejected",
            hint="Nothing was overwritten. If those records are in the source, correct or "
            "remove them there. Then run this again.",
        )


def _require_newest_on_top(wrongly_hidden: Sequence[str]) -> None:
    """Fail if an older memory may hide a newer one. --accept-superseded does not allow that."""
    if wrongly_hidden:
        raise NotVerified(
            f"an older memory may still hide {some(wrongly_hidden)}, although memadmin wrote them "
            "again",
            code="wrongly-hidden",
            hint="Make sure that nothing else writes to the target, then run this again.",
        )
