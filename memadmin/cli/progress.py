"""The progress bar, for a terminal."""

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
    """It appears with the first work, which comes after any prompt, and leaves nothing behind."""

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
        self._bar.console.print(Text(output.printable(text)), soft_wrap=True)

    def close(self) -> None:
        if self._total:
            self._bar.stop()
