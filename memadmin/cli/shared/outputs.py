"""Where a command's result goes: to a person or a program, and to a report or a saved plan."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

from memadmin.base.errors import Refused, UsageError
from memadmin.cli.shared import output

# The endings that a command's --report can have.
DATA = (".json", ".csv")
PAGE = (".html",)


@dataclass(frozen=True)
class Outputs:
    as_json: bool
    report: Path | None = None
    save_plan: Path | None = None
    warnings: list[str] = field(default_factory=list)  # printed so far; a saved plan keeps them
    report_endings: Sequence[str] = DATA

    @property
    def page(self) -> Path | None:
        """The file of --report, if it is to be an HTML page."""
        return self.report if self.report and self.report.suffix.lower() in PAGE else None

    def warn(self, text: str) -> None:
        output.warn(text)
        self.warnings.append(text)

    def check_files(self, *, backup: Path | str | None = None) -> None:
        """Check that the files can be written, so that a mistyped path does not waste a run."""
        _require_different_files(
            {"--backup": backup, "--report": self.report, "--save-plan": self.save_plan}
        )
        if self.report and self.report.suffix.lower() not in self.report_endings:
            raise UsageError(
                f"--report must end in {' or '.join(self.report_endings)}",
                hint="The name's ending decides the format.",
            )
        if self.page:
            from memadmin.pages import file as page_file

            page_file.check_destination(self.page)
        elif self.report:
            from memadmin.jobs.migrate import report

            report.check_destination(self.report)
        if self.save_plan:
            from memadmin.jobs.plans import file as plan_file

            plan_file.check_destination(self.save_plan)


def _require_different_files(paths: Mapping[str, Path | str | None]) -> None:
    """Refuse two options that name one file. `paths` maps each option to its file, if any."""
    given = {option: os.path.realpath(path) for option, path in paths.items() if path}
    for one, other in combinations(given, 2):
        # The usual disks of macOS and Windows ignore the case of a name.
        if given[one].casefold() == given[other].casefold():
            raise Refused(
                f"{one} and {other} both name the file {given[one]}; nothing was changed",
                code="same-file",
                hint="Give each its own name, or one would overwrite the other.",
            )
