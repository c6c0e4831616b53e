"""Finds out whether what was written to a stream has reached anyone."""

import os
import select
import stat
import sys
import time
from typing import TextIO


def is_discarded(stream: TextIO) -> bool:
    """Whether the stream goes to /dev/null."""
    facts = _facts(stream)
    return bool(facts and os.name == "posix" and os.path.samestat(facts, os.stat(os.devnull)))  # noqa: PTH116


def wait_until_read(stream: TextIO, *, timeout: float) -> bool:
    """Return false if the stream is a pipe whose reader ends, or times out, with bytes unread.

    Only Linux tells the writing end how much a pipe holds. Elsewhere this returns true at once.
    """
    facts = _facts(stream)
    if sys.platform != "linux" or not (facts and stat.S_ISFIFO(facts.st_mode)):
        return True
    import fcntl
    import termios

    hang_up = select.poll()
    hang_up.register(stream, select.POLLERR)
    deadline = time.monotonic() + timeout
    is_too_late = False
    while any(fcntl.ioctl(stream, termios.FIONREAD, bytes(4))):
        if is_too_late:
            return False
        is_too_late = bool(hang_up.poll(5)) or time.monotonic() > deadline
    return True


def _facts(stream: TextIO) -> os.stat_result | None:
    try:
        return os.fstat(stream.fileno())
    except OSError:  # a stream in memory has no descriptor
        return None
