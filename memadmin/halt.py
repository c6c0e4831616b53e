"""The signal that tells every thread of a run to start nothing more."""

import threading

from memadmin.errors import Interrupted


class Halt(threading.Event):
    def check(self) -> None:
        if self.is_set():
            raise Interrupted

    def sleep(self, seconds: float) -> None:
        if self.wait(max(seconds, 0)):
            raise Interrupted
