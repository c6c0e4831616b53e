"""The progress bar, for a terminal."""

import sys
import threading

from rich import progress
from rich.console import Console
from rich.text import Text

from memadmin.cli import output
from memadmin.engine.workers import Observer


class _Rate(progress.ProgressColumn):
    def render(self, task: progress.Task) -> Text:
        return Text(f"{task.speed or 0:,.1f}/s")


class ProgressBar(Observer):
    """Appears once there is work to count, which is after any prompt. It is erased at the end."""

    def __init__(self) -> None:
        self._bar = progress.Progress(
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            _Rate(),
            progress.TimeRemainingColumn(),
            "left",
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("", total=0)
        self._total = 0
        self._lock = threading.Lock()

    def expect(self, records: int) -> None:
        with self._lock:
            self._total += records
            self._bar.update(self._task, total=self._total)
            if records:
                self._bar.start()

    def advance(self, records: int) -> None:
        self._bar.advance(self._task, records)

    def note(self, text: str) -> None:
        for line in output.wrapped(text, sys.__stderr__):  # the bar replaces sys.stderr
            self._bar.console.print(Text(output.printable(line)), soft_wrap=True)

    def close(self) -> None:
        if self._total:
            self._bar.stop()
