"""The planner of a sync. It decides by origin what to change, then takes the steps of a copy."""

from collections.abc import Iterator
from functools import partial

from memadmin.model.selection import Selection
from memadmin.transfer.by_origin import plan as sync_plan
from memadmin.transfer.by_origin import remembering
from memadmin.transfer.by_origin.agent_paths import unvouched_paths
from memadmin.transfer.by_origin.idle import plan_if_idle
from memadmin.transfer.by_origin.items import SyncItems
from memadmin.transfer.by_origin.observer import SyncObserver
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.by_origin.refusals import refusal
from memadmin.transfer.by_origin.result import SyncResult
from memadmin.transfer.journal.job import RunKind
from memadmin.transfer.perform import Performer, initial_state
from memadmin.transfer.plan import looking, sequence
from memadmin.transfer.plan import verify as checks
from memadmin.transfer.plan.changes import all_actions, records_at_risk
from memadmin.transfer.plan.describe import describe
from memadmin.transfer.plan.result import Outcome
from memadmin.transfer.plan.state import Goal
from memadmin.transfer.plan.steps import CheckWrites, ListSource, Step
from memadmin.transfer.ports import Ports
from memadmin.transfer.run import Plan


class SyncPlanner:
    def __init__(
        self, ports: Ports, policy: SyncPolicy, selection: Selection, *, restoring: bool = False
    ) -> None:
        self.kind: RunKind = "copy" if policy.only_creates else "sync"
        self._ports = ports
        self._policy = policy
        self._selection = selection
        self._restoring = restoring
        self._state = state = initial_state(ports, policy, Goal(deletes_copies=True))
        self._observer = SyncObserver(state, ports, policy)
        self._items = SyncItems(state, ports, self._observer)
        self.performer = Performer(state, ports, self._items.read)

    def plan(self) -> Plan:
        state, perform = self._state, self.performer.perform_all
        perform([ListSource()])
        # A selection may pick only memories that have left the source, to delete their copies.
        may_delete = self._policy.delete and state.source.held_back
        if state.source.records or may_delete or self._policy.two_way:
            perform(looking.first_look(state))
            idle = plan_if_idle(state, self._ports)
            self._items.plan = idle or self._observer.plan(self._selection)
        plan = self._items.plan
        sync_plan.assign(plan, state)
        to_write = sum(len(each.way) for each in plan.decisions)
        perform([CheckWrites(to_write, any_rebuilt=plan.rebuilds_any)])
        state.target_objections = [
            *state.target_objections,
            *unvouched_paths(plan, self._ports, self._policy),
        ]
        refused = refusal(state, plan, self._policy, restoring=self._restoring)
        target = self._ports.target
        if state.goal.stale and not refused and target.require_right_to_delete:
            target.require_right_to_delete()
        has_work = plan.index_changes or any(
            each.changes_target or (each.dispute and each.dispute.winner) for each in plan.decisions
        )
        return Plan(
            refused,
            partial(all_actions, state),
            records_at_risk(state),
            self._steps(),
            is_idle=target.exists and not has_work,
        )

    def begin(self, run: int) -> None:
        plan = self._items.plan
        self._ports.job.agreements.save(
            remembering.before_writing(plan, self._state, run), plan.stored
        )

    def _steps(self) -> Iterator[Step]:
        state = self._state
        yield from sequence.apply(state)
        if self._policy.precopy:
            return
        # A sync that has read and changed nothing has just listed the source.
        if state.source_was_read or state.progress.wrote or self._policy.only_creates:
            yield from sequence.check_source(state)

    def describe(self, *, finished: bool) -> SyncResult:
        plan = self._items.plan
        of_records = describe(self._state, unrelated=(), finished=finished)
        return sync_plan.describe(plan, self._state, of_records)

    def verify(self, result: SyncResult) -> Outcome:
        checks.require_stored_as_sent(result.target_faults.changed, result.rejected)
        if self._policy.precopy:
            checks.require_nothing_withheld(result.notes, self._policy)
            return "precopied"
        checks.require_same_source(result, hint="Run this again, to carry those changes over too.")
        checks.require_matching_target(
            result, hint="Something else may have changed the target meanwhile. Run this again."
        )
        outcome = checks.outcome_of(result, accept_superseded=self._policy.accept_superseded)
        sync_plan.require_all_done(result)
        checks.require_nothing_withheld(result.notes, self._policy)
        return outcome

    def end(self, run: int, result: SyncResult) -> None:
        plan, agreements = self._items.plan, self._ports.job.agreements
        completed = remembering.after_writing(plan, self._state)
        agreements.save(completed.others, plan.stored)
        agreements.mark_as_done(completed.as_planned)
        self._ports.job.end_run(run, result.for_the_journal)
