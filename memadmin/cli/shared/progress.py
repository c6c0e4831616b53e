"""The progress bar, for a terminal."""

import sys
import threading

from rich import progress
from rich.console import Console
from rich.text import Text

from memadmin.base.words import Caution
from memadmin.cli.shared import output
from memadmin.transfer.workers import Observer


class _Rate(progress.ProgressColumn):
    def render(self, task: progress.Task) -> Text:
        return Text(f"{task.speed or 0:,.1f}/s")


class ProgressBar(Observer):
    """Counts reads and writes, of which one record may need several.

    It shows only while some are left to do, so it never covers a prompt or lingers at 100%.
    """

    def __init__(self) -> None:
        self._bar = progress.Progress(
            "Reads and writes",
            progress.BarColumn(bar_width=20),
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
        self._done = 0
        self._lock = threading.Lock()

    def expect(self, records: int) -> None:
        with self._lock:
            self._total += records
            self._bar.update(self._task, total=self._total, visible=self._done < self._total)
            if records:
                self._bar.start()

    def advance(self, records: int) -> None:
        with self._lock:
            self._done += records
            self._bar.update(self._task, advance=records, visible=self._done < self._total)

    def note(self, text: str) -> None:
        label = output.WARNING_LABEL if isinstance(text, Caution) else ""
        for line in output.wrapped(text, sys.__stderr__, label=label):  # the bar has sys.stderr
            self._bar.console.print(Text(output.printable(line)), soft_wrap=True)

    def close(self) -> None:
        if self._total:
            self._bar.update(self._task, visible=False)
            self._bar.stop()
