"""The sliding-window pacer under every request."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from memadmin.base.errors import Temporary
from memadmin.base.halt import Halt
from memadmin.base.times import roughly
from memadmin.net.limits import PER_ADDRESS, Limit, Quota
from memadmin.net.usage import Usage

MAX_BLOCKS_IN_A_ROW = 3
_WORTH_SAYING_SECONDS = 10
_HISTORY = 100_000  # requests remembered; a larger quota is left to the server's count


class Schedule:
    """Decides when the next request may go. It reads no clock and never waits.

    The server counts a request at some moment between sending and the reply, so a request holds
    its place in a window from when it is sent until a window's length after its reply.
    """

    def __init__(self, *, chosen: Limit | None, assumed: Limit | None, usage: Usage) -> None:
        """`chosen` always holds. `assumed` holds until the server advertises a policy."""
        self._always = [PER_ADDRESS.with_margin(), *([chosen] if chosen else [])]
        self._policies = usage.policies or ((assumed,) if assumed else ())
        self._usage = usage
        self._finished = deque(usage.sent, maxlen=_HISTORY)
        self._in_flight = 0
        self._allowed: float = 1  # one request goes alone, to learn how much is left
        self._server_counts = False
        self._readings: deque[tuple[float, int]] = deque()
        self._empty_until = usage.blocked_until

    @property
    def limits(self) -> list[Limit]:
        return self._always + [policy.with_margin() for policy in self._policies]

    def delay(self, now: float) -> float:
        """Seconds until a request may start; infinite if a reply must come first."""
        if self._in_flight >= self._allowed:
            return math.inf
        ready = self._empty_until
        for limit in self.limits:
            room = limit.requests - self._in_flight
            if room <= 0:
                return math.inf
            if len(self._finished) >= room:
                ready = max(ready, self._finished[-room] + limit.seconds)
        return max(0, ready - now)

    def start(self, now: float) -> None:
        self._in_flight += 1
        self._usage.record("sent", now)

    def finish(self, quota: Quota | None, *, started: float, now: float) -> None:
        self._in_flight -= 1
        self._finished.append(now)
        if quota is None:
            return
        if quota.policies and quota.policies != self._policies:
            self._policies = quota.policies
            self._usage.record("policies", now, *quota.policies)
        # Replies overtake each other, so believe the lowest count among those that overlapped.
        while self._readings and self._readings[0][0] <= started:
            self._readings.popleft()
        self._server_counts |= quota.remaining is not None
        if quota.blocked_seconds is not None:
            self._run_dry(quota.blocked_seconds, now)
        elif quota.remaining == 0:
            self._run_dry(quota.refill_seconds, now)
        elif quota.remaining is not None:
            self._readings.append((now, quota.remaining))
        elif self._server_counts:
            self._allowed = max(self._allowed - 1, 1)  # an error page: it spent one, unreported
            return
        self._allowed = min((remaining for _, remaining in self._readings), default=math.inf)

    def _run_dry(self, seconds: float, now: float) -> None:
        self._empty_until = max(self._empty_until, now + seconds)
        self._readings.append((now, 1))
        self._usage.record("blocked", now, self._empty_until - now)


class Pacer:
    """Holds threads back until the schedule lets them go, and waits out a 429 in full."""

    def __init__(
        self,
        schedule: Schedule | None,
        *,
        halt: Halt,
        notify: Callable[[str], None],
        clock: Callable[[], float] = time.time,
    ) -> None:
        """Without a schedule only a 429 holds requests back."""
        self._schedule = schedule
        self._halt = halt
        self._notify = notify
        self._clock = clock
        self._changed = threading.Condition()
        self._blocks_in_a_row = 0
        self._blocked_at = self._blocked_until = self._quiet_until = -math.inf

    @property
    def limits(self) -> list[Limit]:
        return self._schedule.limits if self._schedule else []

    def acquire(self) -> float:
        """Wait for a turn. The time returned must be handed to `release`."""
        with self._changed:
            while True:
                self._halt.check()
                self._give_up_if_blocked()
                now = self._clock()
                delay = self._schedule.delay(now) if self._schedule else 0
                delay = max(delay, self._blocked_until - now)
                if delay <= 0:
                    if self._schedule:
                        self._schedule.start(now)
                    return now
                if _WORTH_SAYING_SECONDS < delay < math.inf and now > self._quiet_until:
                    self._quiet_until = now + max(delay, 60)
                    self._notify(f"The rate limit is spent; waiting {roughly(delay)}.")
                self._changed.wait(min(delay, 0.1))  # briefly, to notice a halt

    def release(self, started: float, quota: Quota | None) -> None:
        """`quota` is None if no reply came."""
        with self._changed:
            now = self._clock()
            if self._schedule:
                self._schedule.finish(quota, started=started, now=now)
            # Requests that were already in flight when a block began are part of that block.
            news = started > self._blocked_at
            if quota and quota.blocked_seconds is not None:
                self._blocked_until = max(self._blocked_until, now + quota.blocked_seconds)
                self._quiet_until = self._blocked_until
                if news:
                    self._count_block(quota.blocked_seconds, now)
            elif quota and news:
                self._blocks_in_a_row = 0
            self._changed.notify_all()

    def _count_block(self, seconds: float, now: float) -> None:
        self._blocked_at = now
        self._blocks_in_a_row += 1
        if self._blocks_in_a_row < MAX_BLOCKS_IN_A_ROW:
            self._notify(f"Rate limited (HTTP 429); waiting {roughly(seconds)}, as told.")

    def _give_up_if_blocked(self) -> None:
        if self._blocks_in_a_row >= MAX_BLOCKS_IN_A_ROW:
            raise Temporary(
                f"rate limited (HTTP 429) {MAX_BLOCKS_IN_A_ROW} times in a row",
                code="rate-limited",
                hint="Something else is using this login's quota. Stop it, or lower --rate-limit, "
                "then run this again to resume.",
            )


def schedule_for(
    setting: tuple[int, float] | str | None, *, assumed: Limit | None, usage_file: Path | None
) -> Schedule | None:
    """The schedule for a value of `--rate-limit`."""
    if isinstance(setting, str):
        return None
    usage = Usage(usage_file, now=time.time())
    if setting:
        return Schedule(chosen=Limit(*setting), assumed=None, usage=usage)
    return Schedule(chosen=None, assumed=assumed, usage=usage)
