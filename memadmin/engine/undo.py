"""One run of an undo. It uses the same steps as a copy, but `planning.undo` chooses them."""

from contextlib import suppress
from dataclasses import replace

from memadmin.base.errors import MemadminError, explain
from memadmin.engine.perform import Performer
from memadmin.engine.ports import Ports
from memadmin.engine.run import initial_state
from memadmin.engine.saved_plans import SavedPlanHook
from memadmin.engine.sync_undo import SyncUndo
from memadmin.planning import undo
from memadmin.planning.policy import Policy
from memadmin.planning.undo import UndoResult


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
        performer.perform_all(undo.list_both_sides(state))
        synced = SyncUndo(state, ports)
        state.source.synced_copies = synced.copies_that_the_source_backs()
        performer.perform_all(undo.read_source(state))
        if saved_plan:
            saved_plan.observed(state, ports, undo.actions(state))
        undo.refuse_if_unsafe(state)
        if not policy.execute:
            return undo.describe(state)
        run = ports.job.begin_run("undo", plan_digest=saved_plan.digest if saved_plan else None)
        state.begin_run(run)
    except (Exception, KeyboardInterrupt) as raised:
        return replace(undo.describe(state), error=explain(raised))

    with ports.pool.halt.gracefully():
        try:
            synced.begin()
            performer.perform_all(undo.apply(state))
            result = undo.describe(state)
            undo.verify(result, state)
            synced.end()
            ports.job.end_undo(run)
            return replace(result, undone=True)
        except (Exception, KeyboardInterrupt) as raised:
            error = explain(raised)
            with suppress(MemadminError):  # the first error is the one to report
                performer.save()
                ports.job.end_run(run, error.code, final_listing=None)
            return replace(undo.describe(state), error=error)
