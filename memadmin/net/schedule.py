"""The rules that decide when the next request may go."""

import math
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from memadmin.net.limits import PER_ADDRESS, Limit, Quota
from memadmin.net.usage import InFlight, Reading, Usage, UsageFile

# A run that has not updated the usage file for this long may have been killed. Its requests are
# then counted as having reached the server.
SILENCE_SECONDS = 5
# While a run has to wait, its threads look at the file no more often than this.
_FRESH_SECONDS = 0.02


class Schedule:
    """Decides when this run may send, within a limit that it shares with other runs.

    The runs share it through a usage file. The server counts a request at some moment between its
    sending and its reply. To be safe, a request counts against the limit from when it is sent until
    one whole window after its reply.
    """

    def __init__(
        self, *, chosen: Limit | None, assumed: Limit | None, file: UsageFile | None
    ) -> None:
        """`chosen` always applies. `assumed` applies until the server states its own limit."""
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

    def wait_for_room(self, requests: int, *, after: int, now: float) -> float:
        """Return how many seconds to rest, so that the limits have room for these requests.

        `after` other requests come before the rest. If they use up the room, or if another machine
        has, the time at which they did is not known, so the answer is a whole window.
        """
        usage, waits = self._usage, [0.0]
        longest = max(each.seconds for each in self.limits)
        for limit in (each for each in self.limits if each.seconds > PER_ADDRESS.seconds):
            needed = after + min(requests, limit.requests)
            recent = [at for at in usage.finished if at > now - limit.seconds]
            room = limit.requests - len(recent)
            server_has_less = usage.server_counts and usage.allowed < min(room, needed)
            if (server_has_less and limit.seconds == longest) or (after and needed > room):
                waits.append(limit.seconds)
            elif needed > room:
                waits.append(recent[needed - room - 1] + limit.seconds - now)
        return max(waits)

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
        """Load what the other runs have done, and afterwards save what this one did."""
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
        """Update the usage from what a reply said about the limit."""
        usage = self._usage
        usage.policies = quota.policies or usage.policies
        # Replies can arrive out of order, so use the lowest count among overlapping requests.
        usage.readings = [each for each in usage.readings if each.at > started]
        if quota.blocked_seconds is not None or quota.remaining == 0:
            wait = quota.refill_seconds if quota.blocked_seconds is None else quota.blocked_seconds
            usage.blocked_until = max(usage.blocked_until, now + wait)
            usage.readings.append(Reading(now, 1))  # after the wait, one request goes alone
        elif quota.remaining is not None:
            usage.readings.append(Reading(now, quota.remaining))
        elif usage.server_counts:
            # An error page has no count, but still uses up a request.
            usage.allowed = max(usage.allowed - 1, 1)
            return
        usage.server_counts |= quota.remaining is not None
        usage.allowed = min((each.remaining for each in usage.readings), default=math.inf)
