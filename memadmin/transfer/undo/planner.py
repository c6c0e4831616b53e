"""The planner of an undo."""

from collections.abc import Set
from dataclasses import replace
from functools import partial

from memadmin.transfer.journal.job import Job, RunKind
from memadmin.transfer.journal.pairs import copies_that_other_jobs_need
from memadmin.transfer.perform import Performer, initial_state
from memadmin.transfer.plan.model import Link
from memadmin.transfer.plan.policy import CopyPolicy
from memadmin.transfer.plan.result import Outcome
from memadmin.transfer.plan.state import Goal
from memadmin.transfer.ports import Ports
from memadmin.transfer.run import Plan
from memadmin.transfer.undo import deciding
from memadmin.transfer.undo.indexes import SyncUndo
from memadmin.transfer.undo.policy import UndoPolicy
from memadmin.transfer.undo.result import UndoResult

# Whatever options the copy had, an undo takes every memory of the source into account.
_WIDEST_COPY = CopyPolicy(merge=True, private="include", include_expired=True)


class UndoPlanner:
    kind: RunKind = "undo"

    def __init__(self, ports: Ports, policy: UndoPolicy, spared: Set[str] = frozenset()) -> None:
        """`spared` has the ids of the copies that are to stay, as other people's do."""
        self._ports = ports
        self._policy = policy
        self._state = initial_state(ports, policy, Goal(spared=spared))
        self._synced = SyncUndo(self._state, ports)
        self._backed: Set[bytes] = frozenset()
        self._shared: list[tuple[Job, str, list[Link]]] = []  # by the other job and its source
        self.performer = Performer(self._state, ports, read_as=_WIDEST_COPY)

    def look(self) -> None:
        state = self._state
        self.performer.perform_all(deciding.list_both_sides(state))
        self._leave_shared_copies()
        self._backed = self._synced.copies_that_the_source_backs()
        self.performer.perform_all(deciding.read_source(state, self._backed))

    def _leave_shared_copies(self) -> None:
        """A copy that another source relies on stays, and is that source's copy from now on."""
        for other, source, needed in copies_that_other_jobs_need(self._ports.job):
            copies = (link for link in deciding.copies(self._state) if link.status == "active")
            if links := [link for link in copies if link.fingerprint in needed]:
                self._shared.append((other, source, links))
                for link in links:
                    link.role = "found"

    def plan(self) -> Plan:
        self.look()
        state = self._state
        last = () if self._policy.delete_last_copies else deciding.last_copies(state, self._backed)
        copies = (link for link in deciding.copies(state) if link.status == "active")
        return Plan(
            deciding.refusal_to_delete(last, state),
            partial(deciding.actions, state),
            {link.target_id: link.fingerprint for link in copies},
            deciding.apply(state),
            may_hide_memories=False,
        )

    def begin(self, run: int) -> None:
        for other, _, links in self._shared:
            other.take_over(link.target_id for link in links)
            for link in links:
                self._state.target.keep(link)
        self._synced.begin(run)

    def describe(self, *, finished: bool) -> UndoResult:
        shared = {source: [link.target_id for link in links] for _, source, links in self._shared}
        result = deciding.describe(self._state, self._backed)
        explained = {target_id for ids in shared.values() for target_id in ids}
        matching = [each for each in result.kept_matching_source if each not in explained]
        return replace(result, shared=shared, kept_matching_source=matching)

    def verify(self, result: UndoResult) -> Outcome:
        deciding.verify(result, self._state)
        return "undone"

    def end(self, run: int, result: UndoResult) -> None:
        if result.undone:
            self._synced.end()
        if result.undone and self._state.goal.spared:
            self._ports.job.end_run(run, "partly-undone")
        elif result.undone:
            self._ports.job.end_undo(run)
        else:
            self._ports.job.end_run(run, result.for_the_journal)
