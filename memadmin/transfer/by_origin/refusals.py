"""The reasons for which a sync is refused before it changes anything."""

from collections.abc import Iterator, Sequence

from memadmin.base.errors import Refused
from memadmin.base.words import count, some
from memadmin.transfer.by_origin.plan import SyncPlan
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.plan.refusals import empty_source, undecided_records
from memadmin.transfer.plan.state import State

# A sync deletes more than both of these only with --max-delete.
MOST_DELETIONS = 10
MOST_DELETED_PERCENT = 20


def refusal(state: State, plan: SyncPlan, policy: SyncPolicy, *, restoring: bool) -> Refused | None:
    """Give every reason at once, so that one rerun is enough."""
    found = [*undecided_records(state, policy, restoring=restoring), *state.target_objections]
    if not (plan.source_has_memories or found):
        found.append(_no_memories(state))
    if plan.source_has_memories:
        found += [*_target_in_use(plan, policy), *_conflicts(plan), *_deletions(plan, policy)]
    if not found:
        return None
    details = {"refusals": [each.to_json() for each in found]}
    return Refused.of_all(found, details=details, ending="nothing was changed")


def deletion_limit_is_passed(deletions: int, synced: int, max_delete: int | None) -> bool:
    if max_delete is not None:
        return deletions > max_delete
    return deletions > MOST_DELETIONS and deletions * 100 > synced * MOST_DELETED_PERCENT


def _no_memories(state: State) -> Refused:
    if state.source.notes:
        message = "the source has no memory that can be carried over"
        return Refused(message, code="empty-source", hint="The plan above says why.")
    return empty_source(state.source.identity, state.source.traits)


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
            "that it has in that store. Then keep the target's with --on-conflict target, or take "
            "the source's with --on-conflict source --backup FILE. To settle only one conflict, "
            "also add --include NAME.",
        )


def _deletions(plan: SyncPlan, policy: SyncPolicy) -> Iterator[Refused]:
    deletions = len(_names(plan, "delete"))
    synced = len(plan.untouched) + sum(each.verdict != "create" for each in plan.decisions)
    if deletion_limit_is_passed(deletions, synced, policy.max_delete):
        limit = f"{MOST_DELETIONS} and more than {MOST_DELETED_PERCENT}%"
        if policy.max_delete is not None:
            limit = f"--max-delete {policy.max_delete}"
        yield Refused(
            f"this would delete {deletions:,} of the {synced:,} synced memories, which is more "
            f"than {limit}",
            code="too-many-deletions",
            hint=f"Check that the source is complete, then add --max-delete {deletions}.",
        )


def _names(plan: SyncPlan, verdict: str) -> Sequence[str]:
    return [decision.name for decision in plan.decisions if decision.verdict == verdict]
