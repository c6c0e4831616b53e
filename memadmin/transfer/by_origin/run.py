"""One run of a sync. It decides by origin what to change, then takes the steps of a copy."""

from collections.abc import Mapping
from dataclasses import replace

from memadmin.base import logs
from memadmin.base.errors import MemadminError
from memadmin.model.selection import Selection
from memadmin.transfer.by_origin import copy_only
from memadmin.transfer.by_origin import plan as sync_plan
from memadmin.transfer.by_origin.items import SyncItems
from memadmin.transfer.by_origin.model import Synced
from memadmin.transfer.by_origin.observer import SyncObserver
from memadmin.transfer.by_origin.plan import SyncPlan
from memadmin.transfer.by_origin.refusals import refuse_if_unsafe
from memadmin.transfer.by_origin.result import SyncResult
from memadmin.transfer.perform import Performer
from memadmin.transfer.plan import looking
from memadmin.transfer.plan.changes import all_actions
from memadmin.transfer.plan.describe import describe
from memadmin.transfer.plan.policy import Policy
from memadmin.transfer.plan.result import Result
from memadmin.transfer.plan.state import State
from memadmin.transfer.plan.steps import CheckWrites, ListSource
from memadmin.transfer.ports import Ports
from memadmin.transfer.run import (
    BackUp,
    apply_and_verify,
    initial_state,
    record_the_end,
    stopped_before_writing,
)
from memadmin.transfer.saved_plans import SavedPlanHook


def run_sync(
    ports: Ports,
    policy: Policy,
    selection: Selection,
    *,
    saved_plan: SavedPlanHook | None = None,
    back_up: BackUp | None = None,
) -> Result:
    """Sync from the source, which is only ever read. A failure is in the result, and not raised.

    Without `policy.syncing` this is a copy that places its memories as a sync does.
    """
    policy = policy if policy.syncing else copy_only.as_sync_policy(policy)
    # The steps of a copy need these two to leave the target's own memories alone, and to delete
    # what the sync has decided on. Whether the operator gave --merge is checked apart from them.
    state = initial_state(ports, replace(policy, merge=True, prune=True))
    observer = SyncObserver(state, ports, policy)
    items = SyncItems(state, ports, observer)
    performer = Performer(state, ports, items.read)
    try:
        performer.perform_all([ListSource()])
        # A selection may pick only memories that have left the source, to delete their copies.
        if state.source.records or (policy.delete and state.source.held_back):
            performer.perform_all(looking.first_look(state))
            items.plan = observer.plan(selection)
        plan = items.plan
        sync_plan.assign(plan, state)
        state.source.same_as_journal = True  # a sync keeps its own account of the source
        to_write = sum(len(each.way) for each in plan.decisions)
        performer.perform_all([CheckWrites(to_write, any_rebuilt=plan.rebuilds_any)])
        if saved_plan:
            saved_plan.observed(state, ports, all_actions(state))
        refuse_if_unsafe(state, plan, policy)
        if state.outdated:
            ports.target.require_right_to_delete()
        if back_up:
            back_up(_to_be_lost(plan))
        if not policy.execute:
            return _with_sync(describe(state, unrelated=(), finished=True), plan, state)
        digest = saved_plan.digest if saved_plan else None
        run = ports.job.begin_run("sync" if policy.syncing else "copy", plan_digest=digest)
        state.begin_run(run)
        _save(sync_plan.to_save_before(plan), plan, ports, run)
    except (Exception, KeyboardInterrupt) as raised:
        error = stopped_before_writing(raised, performer, ports)
        result = replace(describe(state, unrelated=(), finished=False), error=error)
        return _with_sync(result, items.plan, state)

    with ports.pool.halt.gracefully():
        result = _with_sync(apply_and_verify(state, performer, ports, ()), plan, state)
        try:
            _save(sync_plan.to_save_after(plan, state), plan, ports, run)
            sync_plan.require_all_done(result.sync or SyncResult())
        except MemadminError as error:
            result = replace(result, outcome=None, error=result.error or error)
        result = record_the_end(result, state, ports, may_be_final=False)
    logs.event("sync-ended", status=result.exit_status, copied=result.copied)
    return result


def _save(changes: Mapping[str, Synced | None], plan: SyncPlan, ports: Ports, run: int) -> None:
    ports.job.synced.save(changes, run=run)
    forgotten = (origin for origin, synced in changes.items() if synced is None)
    there = plan.opposite_origins
    ports.job.synced.forget_opposite([there[origin] for origin in forgotten if origin in there])


def _with_sync(result: Result, plan: SyncPlan, state: State) -> Result:
    result = replace(result, unrelated=plan.unrelated, sync=sync_plan.describe(plan, state))
    if state.policy.syncing:
        return result
    return copy_only.with_counts_of_memories(result, state.policy)


def _to_be_lost(plan: SyncPlan) -> Mapping[str, bytes]:
    """Return the listed records that will be overwritten or deleted, with their fingerprints."""
    return {
        link.target_id: link.fingerprint
        for decision in plan.decisions
        for link in (*decision.overwrite, *decision.delete)
        if link.status == "active"
    }
