"""The runner. It takes any planner through the stages of a run: plan, refuse, change, verify."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Protocol, TypeVar

from memadmin.base import logs
from memadmin.base.errors import MemadminError, Refused, explain
from memadmin.base.words import count, some
from memadmin.transfer.journal.job import RunKind
from memadmin.transfer.perform import Performer
from memadmin.transfer.plan import sequence
from memadmin.transfer.plan.model import Action, Link
from memadmin.transfer.plan.result import Ending, Outcome
from memadmin.transfer.plan.steps import Step
from memadmin.transfer.saved_plans import SavedPlanHook

AnyResult = TypeVar("AnyResult", bound=Ending)

# Saves records of the target before the run overwrites or deletes them. It takes the fingerprint
# of each, by its id. In a plan, it only checks that it could save them.
BackUp = Callable[[Mapping[str, bytes]], None]


@dataclass(frozen=True)
class Plan:
    """What a planner gives the runner, once it has looked at both stores."""

    refusal: Refused | None
    actions: Callable[[], Sequence[Action]]  # for a saved plan; they can take much memory
    at_risk: Mapping[str, bytes]  # what it overwrites or deletes: see `BackUp`
    steps: Iterable[Step]  # they carry it out
    may_hide_memories: bool = True  # as any new copy in Agent Memory may hide an older memory
    is_idle: bool = False  # whether it is known to change no store, and to settle nothing


class Planner(Protocol[AnyResult]):
    """Decides what one run changes, and whether it succeeded. The methods are in calling order."""

    kind: RunKind
    performer: Performer

    def plan(self) -> Plan:
        """Look at both stores and decide. This changes neither."""

    def begin(self, run: int) -> None:
        """Do what has to come before the first step, such as telling the journal."""

    def describe(self, *, finished: bool) -> AnyResult:
        """Say what the run saw and did, however far it got."""

    def verify(self, result: AnyResult) -> Outcome:
        """Return the outcome of a run that took every step, or raise why it has failed."""

    def end(self, run: int, result: AnyResult) -> None:
        """Record in the journal how the run ended, whether or not it succeeded."""


@dataclass(frozen=True)
class Hooks:
    """What a command adds to a run. They are called in this order, before any change."""

    saved_plan: SavedPlanHook | None = None
    back_up: BackUp | None = None
    claim_source: Callable[[], None] | None = None  # it may refuse the run
    before_writing: Callable[[Mapping[str, Link]], None] | None = None  # with the target's links
    only_if_idle: bool = False  # any other plan is checked, and then left for a later run


def run(planner: Planner[AnyResult], hooks: Hooks | None = None) -> AnyResult:
    """Plan, and with --execute carry that out. A failure is in the result, and is not raised."""
    result, state = _run(planner, hooks or Hooks()), planner.performer.state
    return replace(
        result, source_overview=state.source.overview, target_overview=state.target.overview
    )


def _run(planner: Planner[AnyResult], hooks: Hooks) -> AnyResult:
    state, ports = planner.performer.state, planner.performer.ports
    try:
        plan = planner.plan()
        if hooks.saved_plan:
            hooks.saved_plan.observed(state, ports, plan.actions())
        if plan.refusal:
            raise plan.refusal
        if hooks.only_if_idle and not plan.is_idle:
            return planner.describe(finished=False)
        if state.policy.execute and ports.target.before_writing:
            ports.target.before_writing()
        if hooks.back_up:
            hooks.back_up(plan.at_risk)
        if hooks.claim_source:
            hooks.claim_source()
        if not state.policy.execute:
            return planner.describe(finished=True)
        if hooks.before_writing:
            hooks.before_writing(state.target.links)
        digest = hooks.saved_plan.digest if hooks.saved_plan else None
        number = ports.job.begin_run(planner.kind, plan_digest=digest)
        state.begin_run(number)
    except (Exception, KeyboardInterrupt) as raised:
        error = explain(raised)
        with suppress(MemadminError):  # the first error is the one to report
            planner.performer.save()  # so that a rerun need not read it all again
            ports.job.drop_if_never_run(keep_reads=not isinstance(error, Refused))
        return replace(planner.describe(finished=False), error=error)

    with ports.pool.halt.gracefully():
        result = _carry_out(planner, plan, number)
        if plan.may_hide_memories:
            result = _naming_hidden_memories(result)
        try:
            planner.end(number, result)
            if plan.is_idle and not state.progress.wrote:
                ports.job.forget_repeated_run(number)
        except MemadminError as journal_error:
            result = replace(result, outcome=None, error=result.error or journal_error)
    logs.event(
        f"{planner.kind}-ended", status=result.exit_status, copied=len(state.progress.copied)
    )
    return result


def _carry_out(planner: Planner[AnyResult], plan: Plan, number: int) -> AnyResult:
    try:
        planner.begin(number)
        planner.performer.perform_all(plan.steps)
    except (Exception, KeyboardInterrupt) as raised:
        error = explain(raised)
        with suppress(MemadminError):  # the first error is the one to report
            planner.performer.save()
            if plan.may_hide_memories:
                _put_back_own_memories(planner.performer)
        return replace(planner.describe(finished=False), error=error)
    result = planner.describe(finished=True)
    try:
        return replace(result, outcome=planner.verify(result))
    except MemadminError as not_verified:
        return replace(result, error=not_verified)


def _put_back_own_memories(performer: Performer) -> None:
    if not sequence.may_hide_own_memories(performer.state):
        return
    pool = performer.ports.pool
    pool.observer.note(
        "Before it stops, memadmin unhides any of the owner's memories that a copy hides. "
        "If you interrupt this, run the same command again to finish it."
    )
    with pool.halt.ignored():
        try:
            performer.perform_all(sequence.put_back_own_memories(performer.state))
        finally:
            performer.save()


def _naming_hidden_memories(result: AnyResult) -> AnyResult:
    """The error is a new object, because the profiles of a batch can share what stopped them."""
    error, own_hidden = result.error, result.own_hidden
    if not (error and own_hidden):
        return result
    named = MemadminError(
        f"{error.message}. A copy may be hiding {count(len(own_hidden), 'memory')} that the "
        f"target's owner wrote: {some(own_hidden, most=20)}",
        code=error.code,
        hint=f"{error.hint} To unhide the owner's memories, run it again with --merge and the "
        "same state folder.",
    )
    named.exit_status = error.exit_status
    return replace(result, error=named)
