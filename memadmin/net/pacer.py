"""Makes each request wait for its turn, so that a run stays within the rate limit."""

import math
import threading
import time
from collections.abc import Callable
from pathlib import Path

from memadmin.base.errors import Temporary
from memadmin.base.halt import Halt
from memadmin.base.times import roughly
from memadmin.net.limits import Limit, Quota
from memadmin.net.schedule import Schedule
from memadmin.net.usage import UsageFile

MAX_BLOCKS_IN_A_ROW = 3
_ANNOUNCE_WAITS_OVER_SECONDS = 10


class Pacer:
    """Makes threads wait until the schedule allows a request, or until a 429's block has ended."""

    def __init__(
        self,
        schedule: Schedule | None,
        *,
        halt: Halt,
        notify: Callable[[str], None],
        clock: Callable[[], float] = time.monotonic,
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

    def wait_for_room(self, requests: int, *, after: int) -> float:
        """See `Schedule.wait_for_room`."""
        if not self._schedule:
            return 0
        with self._changed:
            return self._schedule.wait_for_room(requests, after=after, now=self._clock())

    def acquire(self) -> float:
        """Wait until a request may be sent. Pass the returned time to `release` afterwards."""
        with self._changed:
            while True:
                self._halt.check()
                self._give_up_if_blocked()
                now = self._clock()
                delay = self._blocked_until - now
                if delay <= 0 and self._schedule:
                    delay = self._schedule.try_start(now)
                if delay <= 0:
                    return now
                if _ANNOUNCE_WAITS_OVER_SECONDS < delay < math.inf and now > self._quiet_until:
                    self._quiet_until = now + max(delay, 60)
                    self._notify(f"Waiting {roughly(delay)} to stay within the rate limit.")
                self._changed.wait(min(delay, 0.1))  # wake often, to notice Ctrl-C or another run

    def release(self, started: float, quota: Quota | None) -> None:
        """Record that a request has ended. `quota` is None if no reply came."""
        with self._changed:
            now = self._clock()
            if self._schedule:
                self._schedule.finish(quota, started=started, now=now)
            # Requests that were already in flight when a block began are part of that block.
            sent_after_block = started > self._blocked_at
            if quota and quota.blocked_seconds is not None:
                self._blocked_until = max(self._blocked_until, now + quota.blocked_seconds)
                self._quiet_until = self._blocked_until
                if sent_after_block:
                    self._count_block(quota.blocked_seconds, now)
            elif quota and sent_after_block:
                self._blocks_in_a_row = 0
            self._changed.notify_all()

    def _count_block(self, seconds: float, now: float) -> None:
        self._blocked_at = now
        self._blocks_in_a_row += 1
        if self._blocks_in_a_row < MAX_BLOCKS_IN_A_ROW:
            self._notify(
                f"Rate limited (HTTP 429). Waiting {roughly(seconds)}, as the server asks."
            )

    def _give_up_if_blocked(self) -> None:
        if self._blocks_in_a_row >= MAX_BLOCKS_IN_A_ROW:
            raise Temporary(
                f"rate limited (HTTP 429) {MAX_BLOCKS_IN_A_ROW} times in a row",
                code="rate-limited",
                hint="Another program may be using up the same Cloudflare user's rate limit. "
                "Stop it, or lower --rate-limit, then run this again to resume.",
            )


def schedule_for(
    setting: tuple[int, float] | str | None, *, assumed: Limit | None, usage_file: Path | None
) -> Schedule | None:
    """The schedule for a value of `--rate-limit`."""
    if isinstance(setting, str):
        return None
    file = UsageFile(usage_file) if usage_file else None
    if setting:
        return Schedule(chosen=Limit(*setting), assumed=None, file=file)
    return Schedule(chosen=None, assumed=assumed, file=file)
