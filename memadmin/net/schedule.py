"""The rules that decide when the next request may go."""

import math
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from memadmin.net.limits import PER_ADDRESS, Limit, Quota
from memadmin.net.usage import InFlight, Reading, Usage, UsageFile

# A run that says nothing for this long may have been killed. Whatever it had sent is taken to
# have reached the server by then.
SILENCE_SECONDS = 5
# While a run has to wait, its threads look at the file no more often than this.
_FRESH_SECONDS = 0.02


class Schedule:
    """One run's view of a budget that it shares with every run that has the same usage file.

    The server counts a request at some moment between sending and the reply, so a request holds
    its place in a window from when it is sent until a window's length after its reply.
    """

    def __init__(
        self, *, chosen: Limit | None, assumed: Limit | None, file: UsageFile | None
    ) -> None:
        """`chosen` always holds. `assumed` holds until the server advertises a policy."""
        self._always = [PER_ADDRESS.with_margin(), *([chosen] if chosen else [])]
        self._assumed = (assumed,) if assumed else ()
        self._file = file
        self._usage = Usage()
        self._run = uuid.uuid4().hex
        self._own_in_flight = 0
        self._shared_at: float | None = None

    @property
    def limits(self) -> list[Limit]:
        policies = self._usage.policies or self._assumed
        return self._always + [policy.with_margin() for policy in policies]

    def try_start(self, now: float) -> float:
        """Count a request as sent and return 0, or return the seconds to wait before asking again.

        The wait is infinite if a reply must come first, to this run or to another.
        """
        fresh = self._shared_at is not None and now < self._shared_at + _FRESH_SECONDS
        if fresh and (delay := self._delay(now)):
            return delay
        with self._shared(now):
            delay = self._delay(now)
            if not delay:
                self._own_in_flight += 1
        return delay

    def finish(self, quota: Quota | None, *, started: float, now: float) -> None:
        """Count a request as ended. `quota` is None if no reply came."""
        with self._shared(now):
            self._own_in_flight -= 1
            if quota is None:
                self._count_unanswered(now)
            else:
                self._usage.add_finished(now)
                self._learn(quota, started=started, now=now)

    @contextmanager
    def _shared(self, now: float) -> Iterator[None]:
        """Take in what the other runs have done, and afterwards tell them what this one did."""
        usage = self._usage
        with self._file.shared(usage) if self._file else nullcontext():
            usage.in_flight.pop(self._run, None)
            for run, (requests, heard_at) in list(usage.in_flight.items()):
                if now >= heard_at + SILENCE_SECONDS:
                    del usage.in_flight[run]
                    for _ in range(requests):
                        self._count_unanswered(heard_at + SILENCE_SECONDS)
            if self._shared_at is None and not usage.in_flight:
                usage.allowed = 1  # the first request goes alone, to learn how much is left
                usage.server_counts = False
            self._shared_at = now
            yield
            if self._own_in_flight:
                usage.in_flight[self._run] = InFlight(self._own_in_flight, now)

    def _delay(self, now: float) -> float:
        usage = self._usage
        others = sum(each.requests for run, each in usage.in_flight.items() if run != self._run)
        in_flight = self._own_in_flight + others
        if in_flight >= usage.allowed:
            return math.inf
        ready = usage.blocked_until
        for limit in self.limits:
            room = limit.requests - in_flight
            if room <= 0:
                return math.inf
            if len(usage.finished) >= room:
                ready = max(ready, usage.finished[-room] + limit.seconds)
        return max(0, ready - now)

    def _count_unanswered(self, at: float) -> None:
        self._usage.add_finished(at)
        self._usage.allowed = max(self._usage.allowed - 1, 1)

    def _learn(self, quota: Quota, *, started: float, now: float) -> None:
        """Take in what a reply said about the limit."""
        usage = self._usage
        usage.policies = quota.policies or usage.policies
        # Replies overtake each other, so believe the lowest count among those that overlapped.
        usage.readings = [each for each in usage.readings if each.at > started]
        if quota.blocked_seconds is not None or quota.remaining == 0:
            wait = quota.refill_seconds if quota.blocked_seconds is None else quota.blocked_seconds
            usage.blocked_until = max(usage.blocked_until, now + wait)
            usage.readings.append(Reading(now, 1))  # after the wait, one request goes alone
        elif quota.remaining is not None:
            usage.readings.append(Reading(now, quota.remaining))
        elif usage.server_counts:
            usage.allowed = max(usage.allowed - 1, 1)  # an error page spent one without saying so
            return
        usage.server_counts |= quota.remaining is not None
        usage.allowed = min((each.remaining for each in usage.readings), default=math.inf)
