"""The signal that tells every thread of a run to stop starting new work."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from memadmin.base.errors import Interrupted, MemadminError

_ignoring = ContextVar("ignoring", default=False)


class Halt(threading.Event):
    def __init__(self) -> None:
        super().__init__()
        self.reason: Callable[[], MemadminError] = Interrupted
        self._graceful_blocks: list[None] = []  # a list, since threads can append to it safely

    def check(self) -> None:
        """Raise the reason for stopping if the signal is set."""
        if self.is_set() and not _ignoring.get():
            raise self.reason()

    def sleep(self, seconds: float) -> None:
        """Sleep, but wake up and raise if the signal is set meanwhile."""
        if _ignoring.get():
            time.sleep(max(seconds, 0))
        else:
            self.wait(max(seconds, 0))
            self.check()

    @property
    def is_graceful(self) -> bool:
        """Whether Ctrl-C should only set this signal, and not raise KeyboardInterrupt."""
        return bool(self._graceful_blocks)

    @contextmanager
    def gracefully(self) -> Iterator[None]:
        """Inside this block, Ctrl-C takes effect only at a `check`, so every write is recorded."""
        self._graceful_blocks.append(None)
        try:
            yield
        finally:
            self._graceful_blocks.pop()

    @contextmanager
    def ignored(self) -> Iterator[None]:
        """Ignore the signal in this thread and the work that it starts, so that it can clean up."""
        token = _ignoring.set(True)
        try:
            yield
        finally:
            _ignoring.reset(token)
