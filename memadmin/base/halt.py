"""The signal that tells every thread of a run to start nothing more."""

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
        if self.is_set() and not _ignoring.get():
            raise self.reason()

    def sleep(self, seconds: float) -> None:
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
        """Inside this block, stop only at a `check`, so that no write goes unrecorded."""
        self._graceful_blocks.append(None)
        try:
            yield
        finally:
            self._graceful_blocks.pop()

    @contextmanager
    def ignored(self) -> Iterator[None]:
        """Let this thread, and the work that it hands to the pool, clean up after a halt."""
        token = _ignoring.set(True)
        try:
            yield
        finally:
            _ignoring.reset(token)
