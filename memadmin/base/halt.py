"""The signal that tells every thread of a run to start nothing more."""

import threading
from collections.abc import Callable

from memadmin.base.errors import Interrupted, MemadminError


class Halt(threading.Event):
    reason: Callable[[], MemadminError] = Interrupted

    def check(self) -> None:
        if self.is_set():
            raise self.reason()

    def sleep(self, seconds: float) -> None:
        self.wait(max(seconds, 0))
        self.check()
