"""The planner of a migration, and of a copy or a restore within one kind of store."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from memadmin.transfer.by_content import exact
from memadmin.transfer.by_content.refusals import refusal
from memadmin.transfer.by_content.verify import verify
from memadmin.transfer.journal.job import RunKind
from memadmin.transfer.perform import Performer, initial_state
from memadmin.transfer.plan import sequence
from memadmin.transfer.plan.changes import all_actions, records_at_risk, unrelated_records
from memadmin.transfer.plan.describe import describe
from memadmin.transfer.plan.policy import CopyPolicy
from memadmin.transfer.plan.result import Outcome, Result
from memadmin.transfer.plan.source_state import listing_digest
from memadmin.transfer.plan.state import Goal
from memadmin.transfer.plan.steps import Step
from memadmin.transfer.ports import Ports
from memadmin.transfer.run import Plan
from memadmin.transfer.saved_plans import SavedPlanHook

FINAL_OUTCOMES = ("verified", "accepted-superseded")


class CopyPlanner:
    kind: RunKind = "copy"

    def __init__(
        self,
        ports: Ports,
        policy: CopyPolicy,
        *,
        may_be_final: bool = False,
        if_empty: str | None = None,
    ) -> None:
        """With `may_be_final`, a job that is verified is *final*: later runs leave it alone.

        `if_empty` takes the place of the advice to check the address of an empty source.
        """
        self._ports = ports
        self._policy = policy
        self._may_be_final = may_be_final
        self._if_empty = if_empty
        self._state = initial_state(ports, policy, goal_of(policy))
        self._unrelated: Sequence[str] = ()  # as the target held them before any write
        self.performer = Performer(self._state, ports, read_as=policy)

    def plan(self) -> Plan:
        state = self._state
        self.performer.perform_all(sequence.observe(state, screens_first=self._screens_first()))
        if self._policy.exact:
            self.performer.perform_all(exact.find_surplus(state))
        elif state.target.was_seen:
            self._unrelated = unrelated_records(state, state.source.fingerprints())
        return Plan(
            refusal(state, self._policy, self._unrelated, if_empty=self._if_empty),
            partial(all_actions, state),
            records_at_risk(state),
            self._steps(),
        )

    def _screens_first(self) -> bool:
        """A secret refuses no run, so a slow source is screened for those as it is written."""
        policy = self._policy
        if self._ports.source.traits.remote:
            return policy.refuses_private
        return policy.screens_one_kind or policy.secrets == "withhold"

    def begin(self, run: int) -> None:
        source = self._state.source
        if not source.same_as_journal:
            # What is known of the records that were held back will save reads in later runs.
            items = source.held_back | source.items if source.held_back else source.items
            self._ports.job.replace_items(items)

    def _steps(self) -> Iterator[Step]:
        if self._policy.exact:
            yield from exact.delete_surplus(self._state, self._ports.target)
        yield from sequence.apply(self._state)
        if not self._policy.precopy:
            yield from sequence.check_source(self._state)

    def describe(self, *, finished: bool) -> Result:
        return describe(self._state, unrelated=self._unrelated, finished=finished)

    def verify(self, result: Result) -> Outcome:
        return verify(result, self._policy)

    def end(self, run: int, result: Result) -> None:
        is_final = self._may_be_final and result.outcome in FINAL_OUTCOMES
        listing = self._final_listing() if is_final else None
        self._ports.job.end_run(run, result.for_the_journal, final_listing=listing)

    def _final_listing(self) -> bytes:
        return listing_digest(self._state.source.items.values())


def goal_of(policy: CopyPolicy) -> Goal:
    return Goal(
        keeps_other_memories=policy.merge,
        keeps_tool_files=not policy.restoring,
        mirrors_source=not policy.exact,  # which names what is stale itself
        deletes_copies=policy.prune or policy.exact,
    )


def check_listings(ports: Ports, policy: CopyPolicy, saved_plan: SavedPlanHook) -> None:
    """Let a saved plan see both listings, without reading the source or changing anything."""
    performer = CopyPlanner(ports, replace(policy, execute=False)).performer
    performer.perform_all(sequence.list_both_sides(performer.state))
    saved_plan.observed(performer.state, ports, ())
