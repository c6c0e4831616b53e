"""One run of a copy: observe, plan, apply and verify."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from memadmin.base import logs
from memadmin.base.errors import MemadminError, Refused, explain
from memadmin.base.words import count, some
from memadmin.transfer.perform import Performer
from memadmin.transfer.plan import sequence
from memadmin.transfer.plan.changes import all_actions, unrelated_records
from memadmin.transfer.plan.describe import describe
from memadmin.transfer.plan.policy import Policy
from memadmin.transfer.plan.refusals import refuse_if_unsafe
from memadmin.transfer.plan.result import Result
from memadmin.transfer.plan.source_state import SourceState, listing_digest
from memadmin.transfer.plan.state import State
from memadmin.transfer.plan.target_state import TargetState
from memadmin.transfer.plan.verify import verify
from memadmin.transfer.ports import Ports
from memadmin.transfer.saved_plans import SavedPlanHook

FINAL_OUTCOMES = ("verified", "accepted-superseded")

# A function that saves records of the target before the run changes them. It takes the fingerprint
# of each, by its id. In a plan, it only checks that it could save them.
BackUp = Callable[[Mapping[str, bytes]], None]


def run_copy(
    ports: Ports,
    policy: Policy,
    *,
    claim_source: Callable[[], None] | None = None,
    saved_plan: SavedPlanHook | None = None,
    back_up: BackUp | None = None,
) -> Result:
    """Copy the source to the target. A failure is returned in the result, and not raised.

    A legacy migration gives `claim_source`, which is called before the first write and may refuse
    the run. Once such a job is verified it is *final*: later runs leave its target alone.
    """
    state = initial_state(ports, policy)
    performer = Performer(state, ports)
    unrelated: Sequence[str] = ()
    try:
        performer.perform_all(sequence.observe(state))
        if saved_plan:
            saved_plan.observed(state, ports, all_actions(state))
        if state.target.was_seen:
            unrelated = unrelated_records(state, state.source.fingerprints())
        refuse_if_unsafe(state, unrelated)
        if back_up:
            back_up({each.target_id: each.fingerprint for each in state.overwrites.values()})
        if claim_source:
            claim_source()
        if not policy.execute:
            return describe(state, unrelated=unrelated, finished=True)
        state.begin_run(
            ports.job.begin_run("copy", plan_digest=saved_plan.digest if saved_plan else None)
        )
    except (Exception, KeyboardInterrupt) as raised:
        error = stopped_before_writing(raised, performer, ports)
        return replace(describe(state, unrelated=unrelated, finished=False), error=error)

    with ports.pool.halt.gracefully():
        result = apply_and_verify(state, performer, ports, unrelated)
        result = record_the_end(result, state, ports, may_be_final=claim_source is not None)
    logs.event("copy-ended", status=result.exit_status, copied=result.copied)
    return result


def check_listings(ports: Ports, policy: Policy, saved_plan: SavedPlanHook) -> None:
    """Let a saved plan see both listings, without reading the source or changing anything."""
    state = initial_state(ports, replace(policy, execute=False))
    Performer(state, ports).perform_all(sequence.list_both_sides(state))
    saved_plan.observed(state, ports, ())


def initial_state(ports: Ports, policy: Policy) -> State:
    history = ports.job.history()
    if policy.verify == "full" and not ports.target.traits.assigns_ids:
        for link in history.links.values():
            link.version = ""  # so that each file is read, even if its size and times are the same
    return State(
        policy,
        SourceState(ports.source.identity, ports.source.traits),
        TargetState(
            ports.target.identity,
            ports.target.traits,
            history,
            ids_are_paths=ports.target.format.ids_are_paths,
        ),
    )


def stopped_before_writing(
    raised: BaseException, performer: Performer, ports: Ports
) -> MemadminError:
    """Return the error to report. Unless it is a refusal, save what the run has read so far."""
    error = explain(raised)
    with suppress(MemadminError):  # the first error is the one to report
        performer.save()
        ports.job.drop_if_never_run(keep_reads=not isinstance(error, Refused))
    return error


def apply_and_verify(
    state: State, performer: Performer, ports: Ports, unrelated: Sequence[str]
) -> Result:
    error = None
    try:
        if not state.source.same_as_journal:
            # What is known of the records that were held back will save reads in later runs.
            held_back, items = state.source.held_back, state.source.items
            ports.job.replace_items(held_back | items if held_back else items)
        performer.perform_all(sequence.apply(state))
    except (Exception, KeyboardInterrupt) as raised:
        error = explain(raised)
        with suppress(MemadminError):  # the first error is the one to report
            performer.save()
            if sequence.may_hide_own_memories(state):
                _put_back_own_memories(state, performer, ports)
    result = describe(state, unrelated=unrelated, finished=error is None)
    if error is None:
        try:
            return replace(result, outcome=verify(result, state.policy))
        except MemadminError as not_verified:
            error = not_verified
    if result.own_hidden:
        error = _naming_own_memories(error, result.own_hidden)
    return replace(result, error=error)


def _put_back_own_memories(state: State, performer: Performer, ports: Ports) -> None:
    ports.pool.observer.note(
        "Before it stops, memadmin unhides any of the owner's memories that a copy hides. "
        "If you interrupt this, run the same command again to finish it."
    )
    with ports.pool.halt.ignored():
        try:
            performer.perform_all(sequence.put_back_own_memories(state))
        finally:
            performer.save()


def _naming_own_memories(error: MemadminError, own_hidden: Sequence[str]) -> MemadminError:
    """Return an error that also names the hidden memories.

    It is a new object, because the profiles of a batch can share the error that stopped them.
    """
    named = MemadminError(
        f"{error.message}. A copy may be hiding {count(len(own_hidden), 'memory')} that the "
        f"target's owner wrote: {some(own_hidden, most=20)}",
        code=error.code,
        hint=f"{error.hint} To unhide the owner's memories, run it again with --merge and the "
        "same state folder.",
    )
    named.exit_status = error.exit_status
    return named


def record_the_end(result: Result, state: State, ports: Ports, *, may_be_final: bool) -> Result:
    assert state.progress.run is not None
    is_final = may_be_final and result.outcome in FINAL_OUTCOMES
    try:
        ports.job.end_run(
            state.progress.run,
            result.error.code if result.error else str(result.outcome),
            final_listing=listing_digest(state.source.items.values()) if is_final else None,
        )
    except MemadminError as journal_error:
        return replace(result, outcome=None, error=result.error or journal_error)
    return result
