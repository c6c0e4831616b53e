"""One run of an undo. It uses the same steps as a copy, but `planning.undo` chooses them."""

from contextlib import suppress
from dataclasses import replace

from memadmin.base.errors import MemadminError, explain
from memadmin.transfer.perform import Performer
from memadmin.transfer.plan.policy import Policy
from memadmin.transfer.ports import Ports
from memadmin.transfer.run import initial_state
from memadmin.transfer.saved_plans import SavedPlanHook
from memadmin.transfer.undo import plan
from memadmin.transfer.undo.indexes import SyncUndo
from memadmin.transfer.undo.plan import UndoResult


def run_undo(
    ports: Ports, policy: Policy, *, saved_plan: SavedPlanHook | None = None
) -> UndoResult:
    """Delete the copies that the job made. A failure is in the result, and not raised."""
    # Whatever options the copy had, take every memory of the source into account, and treat
    # everything in the target that is not a copy as its owner's.
    policy = replace(policy, merge=True, private="include", include_expired=True, skip_unfit=True)
    state = initial_state(ports, policy)
    performer = Performer(state, ports)
    try:
        performer.perform_all(plan.list_both_sides(state))
        synced = SyncUndo(state, ports)
        state.source.synced_copies = synced.copies_that_the_source_backs()
        performer.perform_all(plan.read_source(state))
        if saved_plan:
            saved_plan.observed(state, ports, plan.actions(state))
        plan.refuse_if_unsafe(state)
        if not policy.execute:
            return plan.describe(state)
        run = ports.job.begin_run("undo", plan_digest=saved_plan.digest if saved_plan else None)
        state.begin_run(run)
    except (Exception, KeyboardInterrupt) as raised:
        return replace(plan.describe(state), error=explain(raised))

    with ports.pool.halt.gracefully():
        try:
            synced.begin()
            performer.perform_all(plan.apply(state))
            result = plan.describe(state)
            plan.verify(result, state)
            synced.end()
            ports.job.end_undo(run)
            return replace(result, undone=True)
        except (Exception, KeyboardInterrupt) as raised:
            error = explain(raised)
            with suppress(MemadminError):  # the first error is the one to report
                performer.save()
                ports.job.end_run(run, error.code, final_listing=None)
            return replace(plan.describe(state), error=error)
