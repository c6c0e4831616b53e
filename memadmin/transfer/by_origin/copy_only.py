"""Limits a sync's decisions to what `store copy` and `store restore` may do.

Those two place memories as a sync does where the target's kind has no placement of its own for
them. They create what is missing, and change nothing else unless --overwrite is given.
"""

from dataclasses import replace

from memadmin.model.format import PLACE_TAKEN
from memadmin.transfer.by_origin.model import Decision
from memadmin.transfer.by_origin.plan import SyncPlan
from memadmin.transfer.plan.model import Note
from memadmin.transfer.plan.policy import Policy
from memadmin.transfer.plan.result import Result


def as_sync_policy(policy: Policy) -> Policy:
    return replace(policy, recreate=True, on_conflict="source" if policy.overwrite else None)


def limit(plan: SyncPlan, policy: Policy) -> None:
    def is_barred(decision: Decision) -> bool:
        return decision.verdict == "conflict" or (
            decision.verdict == "update" and not policy.overwrite
        )

    # If the source's version is not written anywhere, the user must accept that with --skip-unfit.
    plan.left_as_they_are = [
        Note(
            "unfit" if is_barred(each) and policy.merge else "leftOut", each.label.name, PLACE_TAKEN
        )
        for each in plan.decisions
        if is_barred(each) or each.verdict == "stands"
    ]
    plan.decisions = [
        Decision("held-back", each.origin, each.label, plan.journal.get(each.origin))
        if is_barred(each)
        else each
        for each in plan.decisions
    ]


def with_counts_of_memories(result: Result, policy: Policy) -> Result:
    """Count source memories, where the steps have counted parts and indexes too."""
    assert result.sync is not None
    changed = len(result.sync.created) + len(result.sync.updated)
    present = result.sync.unchanged - len(result.sync.changed_in_target)
    total = changed + present + result.sync.unfinished
    return replace(
        result,
        source_count=total,
        unique_count=total,
        already_present=present,
        to_copy=result.sync.unfinished if policy.execute else changed,
        copied=changed if policy.execute else 0,
    )
