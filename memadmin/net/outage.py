"""Makes requests wait after a 503 reply, for as long as its `Retry-After` header asks."""

import threading
import time
from collections.abc import Callable, Mapping

from memadmin.base import times
from memadmin.base.errors import Temporary
from memadmin.base.halt import Halt
from memadmin.net.limits import retry_after

_LONGEST_WAIT_SECONDS = 300


class Outage:
    """Tracks when one host has said that it will be available again."""

    def __init__(self, host: str, *, halt: Halt, notify: Callable[[str], None]) -> None:
        self._host = host
        self._halt = halt
        self._notify = notify
        self._lock = threading.Lock()
        self._ends_at = 0.0
        self._announced = True

    def record(self, headers: Mapping[str, str]) -> None:
        """Take note of a 503 reply's headers."""
        seconds = retry_after(headers, now=time.time()) or 0
        with self._lock:
            now = time.monotonic()
            if self._ends_at <= now:
                self._announced = False
            self._ends_at = max(self._ends_at, now + seconds)

    def wait(self) -> None:
        """Wait until the host is expected back. Raise if that is more than five minutes away."""
        while (seconds := self._ends_at - time.monotonic()) > 0:
            unavailable = f"{self._host} is unavailable (HTTP 503)"
            if seconds > _LONGEST_WAIT_SECONDS:
                raise Temporary(
                    f"{unavailable}, and asks for a wait of {times.roughly(seconds)}",
                    code="unavailable",
                    hint="Run this again after that time to resume.",
                )
            with self._lock:
                announced, self._announced = self._announced, True
            if not announced:
                self._notify(f"{unavailable}. Waiting {times.roughly(seconds)}, as it asks.")
            self._halt.sleep(seconds)
