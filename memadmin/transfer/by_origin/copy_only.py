"""Limits a sync's decisions to what `store copy` and `store restore` may do.

Between kinds of store, those two place memories as a sync does. They create what is missing, and
change nothing else unless --overwrite or --prune is given.
"""

import sys
from collections.abc import Container
from dataclasses import fields, replace

from memadmin.model.other_versions import PLACE_TAKEN
from memadmin.model.traits import Traits
from memadmin.transfer.by_origin.model import Decision
from memadmin.transfer.by_origin.plan import SyncPlan
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.by_origin.result import SyncResult
from memadmin.transfer.plan.model import PlaceTaken
from memadmin.transfer.plan.policy import CopyPolicy, TransferPolicy
from memadmin.transfer.plan.result import Result


def as_sync_policy(policy: CopyPolicy, target: Traits) -> SyncPolicy:
    return SyncPolicy(
        **{each.name: getattr(policy, each.name) for each in fields(TransferPolicy)},
        recreate=True,
        on_conflict="source" if policy.overwrite else None,
        delete=policy.prune and target.assigns_ids,
        max_delete=sys.maxsize,
        only_creates=True,
        precopy=policy.precopy,
    )


def limit(plan: SyncPlan, policy: SyncPolicy, completed_indexes: Container[str]) -> None:
    def is_barred(decision: Decision) -> bool:
        may_update = policy.overwrite or policy.delete or decision.origin in completed_indexes
        return decision.verdict == "conflict" or (decision.verdict == "update" and not may_update)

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
