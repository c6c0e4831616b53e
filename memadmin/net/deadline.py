"""A time limit on a whole HTTP exchange.

httpx limits only each read and write, so a server that sends a byte at a time could hold a request
for as long as it likes.
"""

import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import httpx

_Data = TypeVar("_Data")
_Result = TypeVar("_Result")


class Deadline:
    """Belongs to one client, which sends one request at a time."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._ends_at = 0.0

    def start(self, request: httpx.Request) -> None:
        """The client's hook for each request that it is about to send."""
        self._ends_at = time.monotonic() + self._seconds
        request.extensions["trace"] = self._limit_new_connection

    def _limit_new_connection(self, event: str, details: Mapping[str, Any]) -> None:
        """httpx's `trace` extension is the only place where it hands out a new connection."""
        if event.endswith((".connect_tcp.complete", ".start_tls.complete")):
            stream = details["return_value"]
            stream.read = self._within_the_time_left(stream.read)
            stream.write = self._within_the_time_left(stream.write)

    def _within_the_time_left(
        self, transfer: Callable[[_Data, float], _Result]
    ) -> Callable[[_Data, float | None], _Result]:
        def limited(data: _Data, timeout: float | None = None) -> _Result:
            seconds_left = self._ends_at - time.monotonic()
            if seconds_left <= 0:
                raise httpx.TimeoutException("the deadline has passed")
            return transfer(data, seconds_left)

        return limited
