"""The order of a run's steps.

Each function yields steps. The runner carries out a step and updates the state before the function
continues, so the code reads from top to bottom although it does no I/O.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from memadmin.base.errors import Temporary
from memadmin.base.words import count
from memadmin.transfer.plan import looking, supersession
from memadmin.transfer.plan.changes import remaining, unrelated_records
from memadmin.transfer.plan.model import Delete, PutBack
from memadmin.transfer.plan.state import State
from memadmin.transfer.plan.steps import (
    CheckSource,
    CheckWrites,
    ConvertSource,
    Copy,
    DeleteCopies,
    FindHeldBackCopies,
    ListSource,
    PrepareTarget,
    ReadSource,
    RemoveDrafts,
    Rewrite,
    Step,
)
from memadmin.transfer.plan.verify import require_stored_as_sent

MAX_DELETE_ATTEMPTS = 3
MAX_ROUNDS_WITHOUT_A_LANDING = 8
MAX_SECONDS_WITHOUT_A_LANDING = 45  # plus two settle times

Change = Copy | Rewrite | DeleteCopies


def list_both_sides(state: State) -> Iterator[Step]:
    """A rerun lists the source last if it can. If it then has nothing to do, it is finished."""
    source, target = state.source, state.target
    if target.links and not (source.traits.remote or target.traits.assigns_ids):
        yield from looking.first_look(state)
        yield ListSource()
        state.source_was_listed_last = True
        return
    yield ListSource()
    if not source.is_empty:
        yield from looking.first_look(state)


def observe(state: State, *, screens_first: bool = False) -> Iterator[Step]:
    """List both sides, and read as much as it takes to explain everything in the target.

    With `screens_first`, also read what is to be written, so that a refusal precedes any write.
    """
    yield from list_both_sides(state)
    if state.source.is_empty:
        return
    yield ConvertSource()
    # A run reads each item just before it writes it. It has to read ahead only if the target holds
    # something unexplained, since that could be a copy of any unread item.
    if screens_first:
        yield ReadSource(remaining(state).missing)
    elif (unread := state.source.unread()) and (
        not state.policy.execute or unrelated_records(state, state.source.fingerprints())
    ):
        yield ReadSource(unread)
    if state.source.is_filtered:
        yield FindHeldBackCopies()
    yield CheckWrites(len(remaining(state).missing))


def apply(state: State) -> Iterator[Step]:
    """Change the target until nothing is left to do. The last step is a look at it."""
    yield RemoveDrafts()
    yield PrepareTarget()
    if state.source_was_read and not next_change(state):
        yield from looking.look(state)  # reading the source may have taken hours
    yield from rounds(state, next_change)
    if state.policy.verify == "full":
        yield from looking.read_everything_again(state)


def check_source(state: State) -> Iterator[Step]:
    """List the source again, unless listing it is the last thing that the run has done."""
    has_done_more = state.source_was_read or state.progress.wrote or state.source.is_filtered
    if has_done_more or not state.source_was_listed_last:
        yield CheckSource(read_everything=state.policy.verify == "full")


def may_hide_own_memories(state: State) -> bool:
    """Whether a run that stops here could leave a copy on top of the target's own memory."""
    return (
        state.expects_other_memories
        and state.progress.run is not None
        and any(link.can_hide for link in supersession.own_memories(state).values())
    )


def put_back_own_memories(state: State) -> Iterator[Step]:
    """After a failure or Ctrl-C, unhide the owner's memories that this run's copies hide."""
    if state.target.history.wrote_in_round:
        yield from looking.look(state)
    yield from rounds(state, next_put_back)


def next_change(state: State) -> Change | None:
    """Return the next round's work. Deletions come last, unless the writes need their room."""
    planned = remaining(state)
    deletes = deletions_to_try(state, planned.deletes)
    if deletes and state.target.traits.has_limited_room:
        return DeleteCopies(deletes)
    if planned.missing:
        return Copy(planned.missing)
    if planned.rewrites:
        return Rewrite(planned.rewrites)
    return DeleteCopies(deletes) if deletes else None


def next_put_back(state: State) -> Rewrite | None:
    rewrites = supersession.judge(state).rewrites
    actions = [action for action in rewrites if isinstance(action, PutBack)]
    return Rewrite(actions) if actions else None


def deletions_to_try(state: State, deletes: Iterable[Delete]) -> list[Delete]:
    """Leave out those that have failed too often, and those that a saved plan does not list."""
    approved, attempts = state.approved_deletions, state.progress.delete_attempts
    return [
        each
        for each in deletes
        if attempts[each.target_id] < MAX_DELETE_ATTEMPTS
        and (approved is None or each.target_id in approved)
    ]


def rounds(state: State, choose: Callable[[State], Change | None]) -> Iterator[Step]:
    """Make each chosen change and look at the target after it, so that the last step is a look."""
    progress = state.progress
    outage = _Outage()
    while change := choose(state):
        if isinstance(change, DeleteCopies):
            failed = sum(each.target_id in progress.delete_attempts for each in change.actions)
            if failed:
                yield from looking.wait(state, f"{count(failed, 'deletion')} failed")
        if not progress.no_answer_reason:
            progress.last_landing_at = state.now  # so an outage is timed from this round
        progress.failures_in_a_row, progress.no_answer_reason = 0, None
        landings_before = progress.landings
        yield change
        del change  # it can be large, and the look needs the memory
        if progress.writes_keep_failing and not progress.no_answer_reason:
            require_stored_as_sent(progress.altered, progress.rejected)
        yield from looking.look(state)
        outage.check(state, anything_landed=progress.landings > landings_before)


@dataclass
class _Outage:
    """Ends a run whose writes keep going unanswered."""

    rounds: int = 0

    def check(self, state: State, *, anything_landed: bool) -> None:
        progress = state.progress
        if anything_landed or not progress.no_answer_reason:
            self.rounds = 0
            return
        self.rounds += 1
        deadline = (
            progress.last_landing_at + MAX_SECONDS_WITHOUT_A_LANDING + 2 * state.policy.settle
        )
        if state.now > deadline or self.rounds >= MAX_ROUNDS_WITHOUT_A_LANDING:
            raise Temporary(
                f"writes keep going unanswered: {progress.no_answer_reason}",
                code="unavailable",
                hint="Check the service's status, then run this again to resume.",
            )
