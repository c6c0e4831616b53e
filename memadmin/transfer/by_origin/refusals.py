"""The reasons for which a sync is refused before it changes anything."""

from collections.abc import Iterator, Sequence

from memadmin.base.allow import Allow
from memadmin.base.errors import Refused
from memadmin.base.words import count, some
from memadmin.model import secrets
from memadmin.transfer.by_origin.plan import SyncPlan
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.plan.refusals import empty_source, undecided_records
from memadmin.transfer.plan.state import State

# A sync deletes more than both of these only with --max-delete.
MOST_DELETIONS = 10
MOST_DELETED_PERCENT = 20
NEARLY_ALL_PERCENT = 75  # it also needs that option to delete this much of a small store


def refusal(state: State, plan: SyncPlan, policy: SyncPolicy, *, restoring: bool) -> Refused | None:
    """Give every reason at once, so that one rerun is enough."""
    found = [*undecided_records(state, policy, restoring=restoring), *state.target_objections]
    if not (plan.source_has_memories or policy.source_may_be_empty):
        found = found or [_no_memories(state)]
    elif lost := list(_lost_store(state, plan, policy)):
        found += lost
    else:
        found += [*_went_back(state, plan, policy), *_deletions(state, plan, policy)]
        if not policy.two_way:  # that joins two stores, and goes on past a conflict
            found += [*_target_in_use(plan, policy), *_conflicts(plan)]
    if not found:
        return None
    details = {"refusals": [each.to_json() for each in found]}
    return Refused.of_all(found, details=details, ending="nothing was changed")


def deletion_limit_is_passed(deletions: int, synced: int, max_delete: int | None) -> bool:
    if max_delete is not None:
        return deletions > max_delete
    if deletions > 1 and deletions * 100 >= synced * NEARLY_ALL_PERCENT:
        return True
    return deletions > MOST_DELETIONS and deletions * 100 > synced * MOST_DELETED_PERCENT


def _no_memories(state: State) -> Refused:
    if state.source.notes:
        message = "the source has no memory that can be carried over"
        return Refused(message, code="empty-source", hint="The plan above says why.")
    return empty_source(state.source.identity, state.source.traits)


def _lost_store(state: State, plan: SyncPlan, policy: SyncPolicy) -> Iterator[Refused]:
    if plan.lost is None or Allow.LOST_STORE in policy.allowed:
        return
    role, memories = plan.lost
    if policy.max_delete is not None and policy.max_delete >= memories:
        return  # the operator expects that many deletions
    lost, other = state.source.identity, state.target.identity
    fill = "sync in the other direction with --recreate"
    if role == "target":
        lost, other = other, lost
    if role == "target" or policy.two_way:
        fill = "add --recreate"
    go_on = f"--allow {Allow.LOST_STORE}"
    deletes = policy.delete and (role == "source" or policy.two_way)
    deletions = max(memories, len(_names(plan, "delete"))) if deletes else 0
    if deletion_limit_is_passed(deletions, deletions, policy.max_delete):
        go_on += f" --max-delete {deletions}"
    yield Refused(
        f"{lost} has none of the {count(memories, 'memory')} that it shared with {other}, so it "
        "may be gone, unmounted or replaced",
        code=Allow.LOST_STORE.value,
        hint=f"If it is only out of reach, bring it back. To fill it again, {fill}. To take this "
        f"as its owner's wish, add {go_on}.",
    )


def _went_back(state: State, plan: SyncPlan, policy: SyncPolicy) -> Iterator[Refused]:
    if plan.went_back is None or Allow.LOST_STORE in policy.allowed:
        return
    back, origins = plan.went_back
    missing = [secrets.redact_text(plan.journal[each].source.label.name) for each in origins]
    back = list(map(secrets.redact_text, back))
    fill = "add --recreate" if policy.two_way else "sync in the other direction with --recreate"
    yield Allow.LOST_STORE.refusal(
        f"{state.source.identity} may have been put back from a backup: it lacks {some(missing)}, "
        f"and has a deleted or replaced version of {some(back)} again",
        hint=f"To bring back what it lacks, and delete nothing, {fill}. An earlier version is a "
        "conflict in any case, which --on-conflict source or target settles.",
        to="take the rest as its owner's wish",
    )


def _target_in_use(plan: SyncPlan, policy: SyncPolicy) -> Iterator[Refused]:
    would_write = any(decision.changes_target for decision in plan.decisions)
    if plan.unrelated and would_write and not policy.merge:
        yield Refused(
            f"the target already holds {count(len(plan.unrelated), 'record')} that did not come "
            f"from the source: {some(plan.unrelated)}",
            code="unrelated-data",
            hint="If it is the right target, add --merge. Its own records are left as they are.",
        )
    differing = [note.name for note in plan.left_as_they_are]
    if differing and not policy.merge:
        yield Refused(
            f"the target holds another version of {some(differing)}",
            code="unrelated-data",
            hint="Update it with `memadmin store sync`, or leave it as it is with --merge "
            "--skip-unfit.",
        )


def _conflicts(plan: SyncPlan) -> Iterator[Refused]:
    if names := _names(plan, "conflict"):
        yield Refused(
            f"the two stores disagree about {count(len(names), 'memory')}: {some(names)}",
            code="conflicts",
            hint="Read each version with `memadmin store show STORE NAME`, using the name or id "
            "that it has in that store. Then keep both with --on-conflict both, keep the target's "
            "with --on-conflict target, or take the source's with --on-conflict source. To "
            "settle only one conflict, also add --include NAME.",
        )


def _deletions(state: State, plan: SyncPlan, policy: SyncPolicy) -> Iterator[Refused]:
    deletions = len(_names(plan, "delete"))
    synced = len(plan.untouched) + sum(
        each.verdict not in ("create", "forget") for each in plan.decisions
    )
    lost = deletions
    if plan.edits_look_like_deletions and policy.max_delete is None:
        lost -= len(_names(plan, "create"))
    elif policy.max_delete is None and deletion_limit_is_passed(lost, synced, None):
        lost -= plan.count_moved()
    if deletion_limit_is_passed(lost, synced, policy.max_delete):
        limit = f"more than {MOST_DELETIONS} and more than {MOST_DELETED_PERCENT}%"
        if policy.max_delete is not None:
            limit = f"more than --max-delete {policy.max_delete}"
        elif deletions <= MOST_DELETIONS:
            limit = "all or nearly all of them"
        yield Refused(
            f"this would delete {deletions:,} of the {synced:,} synced memories, which is {limit}",
            code="too-many-deletions",
            hint=f"Check that {state.source.identity} is complete, then add "
            f"--max-delete {deletions}.",
        )


def _names(plan: SyncPlan, verdict: str) -> Sequence[str]:
    return [decision.name for decision in plan.decisions if decision.verdict == verdict]
