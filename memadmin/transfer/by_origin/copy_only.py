"""Limits a sync's decisions to what `store copy` and `store restore` may do.

Those two place memories as a sync does where the target's kind has no placement of its own for
them. They create what is missing, and change nothing else unless --overwrite is given.
"""

from dataclasses import fields, replace

from memadmin.model.format import PLACE_TAKEN
from memadmin.transfer.by_origin.model import Decision
from memadmin.transfer.by_origin.plan import SyncPlan
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.by_origin.result import SyncResult
from memadmin.transfer.plan.model import PlaceTaken
from memadmin.transfer.plan.policy import TransferPolicy
from memadmin.transfer.plan.result import Result


def as_sync_policy(policy: TransferPolicy) -> SyncPolicy:
    return SyncPolicy(
        **{each.name: getattr(policy, each.name) for each in fields(TransferPolicy)},
        recreate=True,
        on_conflict="source" if policy.overwrite else None,
        only_creates=True,
    )


def limit(plan: SyncPlan, policy: SyncPolicy) -> None:
    def is_barred(decision: Decision) -> bool:
        return decision.verdict == "conflict" or (
            decision.verdict == "update" and not policy.overwrite
        )

    # If the source's version is not written anywhere, the user must accept that with --skip-unfit.
    plan.left_as_they_are = [
        PlaceTaken(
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


def as_copy_result(result: SyncResult, *, executed: bool) -> Result:
    """Count source memories, where the steps have counted parts and indexes too."""
    changed = len(result.created) + len(result.updated)
    present = result.unchanged - len(result.changed_in_target)
    total = changed + present + result.unfinished
    return replace(
        Result(**{each.name: getattr(result, each.name) for each in fields(Result)}),
        source_count=total,
        unique_count=total,
        already_present=present,
        to_copy=result.unfinished if executed else changed,
        copied=changed if executed else 0,
    )
