"""Runs one job over many stores, such as the profiles of a namespace or the rows of a manifest."""

import shlex
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from memadmin.base.errors import MemadminError, NotVerified, Problem, Refused, Temporary, explain
from memadmin.base.halt import Halt
from memadmin.base.words import count, some
from memadmin.jobs.session import Session
from memadmin.kinds.registry import STORE
from memadmin.kinds.shared.unavailable import LEFT_OUT, NOT_HERE

_FAILURES_THAT_MEAN_AN_OUTAGE = 5
_STATUSES_WORST_FIRST = (130, 1, 2, 4, 5, 3, 0)
# The codes of the refusals that say only that a store has nothing to work on.
_NOTHING_TO_WORK_ON = ("empty-source", "nothing-selected", "no-such-job", NOT_HERE, LEFT_OUT)
# The codes of the refusals whose hint names an option that could do harm in the other stores.
_LIFTED_AT_A_RISK = ("lost-store", "too-many-deletions", "unrelated-data", "private-records")


class Named(Protocol):
    @property
    def name(self) -> str: ...


class Effect(Protocol):
    """How a job that can write went. It returns its error, since it may have written first."""

    @property
    def error(self) -> MemadminError | None: ...

    @property
    def wrote(self) -> bool: ...


Subject = TypeVar("Subject", bound=Named)
Done = TypeVar("Done")


@dataclass(frozen=True)
class Run(Generic[Done]):
    """What came of the job for one store."""

    name: str
    done: Done | None  # None if the job raised its error
    error: MemadminError | None
    wrote: bool = False
    was_skipped: bool = False  # its error says only that there was nothing to work on

    @property
    def exit_status(self) -> int:
        return self.error.exit_status if self.error and not self.was_skipped else 0


def for_each(
    subjects: Iterable[Subject],
    job: Callable[[Subject], Done],
    session: Session,
    *,
    effect_of: Callable[[Done], Effect] | None = None,
    skip_empty: bool = False,
    on_end: Callable[[Subject, Run[Done]], None] | None = None,
) -> list[Run[Done]]:
    """Run the job for several subjects at once, and return a run for each, in their order.

    One failure does not stop the others, but Ctrl-C or an outage of the service does. A job that
    can write must give `effect_of`. With `skip_empty`, having nothing to work on is no failure.
    """
    halt = session.pool.halt
    outage_watch = _OutageWatch(halt)

    def run_one(subject: Subject) -> Run[Done]:
        done, error, wrote = None, None, False
        try:
            halt.check()
            done = job(subject)
            if effect_of:
                error, wrote = effect_of(done).error, effect_of(done).wrote
        except Exception as raised:
            error = explain(raised)
        was_skipped = skip_empty and error is not None and error.code in _NOTHING_TO_WORK_ON
        run = Run(subject.name, done, error, wrote, was_skipped)
        if on_end:
            on_end(subject, run)
        outage_watch.run_ended(error)
        return run

    if session.opener.has_local_groups:  # a SQLite file is tied to the thread that opened it
        with halt.gracefully():
            return list(map(run_one, subjects))
    # These threads mostly wait. The session's pool and pacer still limit all their requests.
    with halt.gracefully(), ThreadPoolExecutor(session.pool.size) as threads:
        return list(threads.map(run_one, subjects))


def exit_status(runs: Sequence[Run[Done]]) -> int:
    """Return the worst status of any run.

    Exit 3 promises that nothing was written, so once any run wrote, a refusal counts as a failure.
    """
    statuses = {run.exit_status for run in runs}
    if Refused.exit_status in statuses and any(run.wrote for run in runs):
        statuses.add(MemadminError.exit_status)
    return min(statuses, key=_STATUSES_WORST_FIRST.index, default=0)


def overall_error(runs: Sequence[Run[Done]], noun: str) -> MemadminError | None:
    """Return an error that quotes the worst run, or None. `noun` is what each run worked on."""
    if all(run.was_skipped for run in runs):
        # Prefer "nothing-selected" to "empty-source", since it says more.
        reason = max((run.error for run in runs if run.error), key=lambda error: error.code)
        message = f"none of the {count(len(runs), noun)} has anything to work on"
        return Refused(f"{message}: {reason.message}", code=reason.code, hint=reason.hint)
    failed = [run for run in runs if run.exit_status]
    if not failed:
        return None
    worst = min(failed, key=lambda run: _STATUSES_WORST_FIRST.index(run.exit_status))
    assert worst.error is not None
    tally = f"{len(failed):,} of {count(len(runs), noun)} did not succeed"
    written = sum(run.wrote for run in runs)
    effect = f". This run wrote to {count(written, noun)}" if written else ""
    names = some([run.name for run in failed])
    error = MemadminError(
        f"{tally}: {names}{effect}. For {worst.name}: {worst.error.message}",
        code=worst.error.code,
        hint=worst.error.hint,
    )
    error.exit_status = exit_status(runs)
    advice = ""
    if noun == STORE and len(runs) > 1 and worst.error.code in _LIFTED_AT_A_RISK:
        advice = (
            "An option that you add applies to every store. To give it to one only, also add "
            f"--profile {shlex.quote(worst.name)}."
        )
    return error.made_of([*_problems_of(failed), Problem(tally + effect, advice)])


def error_of_failures(failures: Mapping[str, MemadminError]) -> MemadminError | None:
    """Return the error of a job that has passed over these stores, and done the rest."""
    if not failures:
        return None
    problems = [Problem(f"{name}: {each.message}", each.hint) for name, each in failures.items()]
    summary = f"{count(len(failures), 'store')} had to be passed over: {some(failures)}"
    error = NotVerified(summary, code="stores-failed", hint=problems[0].hint)
    return error.made_of([*problems, Problem(summary, "")])


def _problems_of(runs: Sequence[Run[Done]]) -> list[Problem]:
    """Return what went wrong in each run that failed, under its name."""
    return [
        Problem(f"{run.name}: {message}", hint)
        for run in runs
        if run.error and run.exit_status
        for message, hint in run.error.problems()
    ]


class _OutageWatch:
    """Halts the command when the service was unavailable for several profiles in a row."""

    def __init__(self, halt: Halt) -> None:
        self._halt = halt
        self._was_unavailable: deque[bool] = deque(maxlen=_FAILURES_THAT_MEAN_AN_OUTAGE)

    def run_ended(self, error: MemadminError | None) -> None:
        self._was_unavailable.append(error is not None and error.code == "unavailable")
        failures = self._was_unavailable.count(True)
        if failures == _FAILURES_THAT_MEAN_AN_OUTAGE and not self._halt.is_set():
            self._halt.reason = _outage
            self._halt.set()


def _outage() -> Temporary:
    return Temporary(
        f"stopped, because the service was unavailable for {_FAILURES_THAT_MEAN_AN_OUTAGE} "
        "profiles in a row",
        code="unavailable",
        hint="Check the service's status, then run this again to resume.",
    )
