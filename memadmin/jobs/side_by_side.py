"""Works on many profiles at once, and stops them all if the service is down."""

from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from memadmin.base.errors import MemadminError, Temporary
from memadmin.base.halt import Halt
from memadmin.jobs.session import Session

_FAILURES_THAT_MEAN_AN_OUTAGE = 5

Input = TypeVar("Input")
Output = TypeVar("Output")


def side_by_side(
    work: Callable[[Input], Output], inputs: Iterable[Input], session: Session
) -> list[Output]:
    """Do the work for several inputs at once, and return the results in order."""
    # These threads mostly wait. The session's pool and pacer still limit all their requests.
    with ThreadPoolExecutor(session.pool.size) as threads:
        return list(threads.map(work, inputs))


class OutageWatch:
    """Halts the command when the service was unavailable for several profiles in a row."""

    def __init__(self, halt: Halt) -> None:
        self._halt = halt
        self._was_unavailable: deque[bool] = deque(maxlen=_FAILURES_THAT_MEAN_AN_OUTAGE)

    def profile_ended(self, error: MemadminError | None) -> None:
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
