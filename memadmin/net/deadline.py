"""A time limit on a whole HTTP exchange.

httpx limits only each read and write, so a server that sends a byte at a time could hold a request
for as long as it likes.
"""

import time
from collections.abc import Mapping
from typing import Any

import httpx


class Deadline:
    """The time limit of one client, which sends one request at a time."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._ends_at = 0.0

    def start(self, request: httpx.Request) -> None:
        """Start the clock. The client calls this before it sends each request."""
        self._ends_at = time.monotonic() + self._seconds
        request.extensions["trace"] = self._limit_new_connection

    def _limit_new_connection(self, event: str, details: Mapping[str, Any]) -> None:
        """Make a new connection obey the deadline. httpx exposes it only to a `trace` hook."""
        if event.endswith((".connect_tcp.complete", ".start_tls.complete")):
            stream = details["return_value"]
            read, write = stream.read, stream.write
            # The parameters keep their names, since the SOCKS handshake passes them by name.
            stream.read = lambda max_bytes, timeout=None: read(max_bytes, self._seconds_left())
            stream.write = lambda buffer, timeout=None: write(buffer, self._seconds_left())

    def _seconds_left(self) -> float:
        seconds = self._ends_at - time.monotonic()
        if seconds <= 0:
            raise httpx.TimeoutException("the deadline has passed")
        return seconds
