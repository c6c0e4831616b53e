"""Where a command's result goes: to a person or a program, and to a report or a saved plan."""

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING

from memadmin.base import times
from memadmin.base.errors import Refused
from memadmin.cli.shared import output

# Most runs write no report and save no plan. They start sooner without the code for those.
if TYPE_CHECKING:
    from memadmin.jobs.migrate.report import Row
    from memadmin.jobs.plans.file import SavedPlan


@dataclass(frozen=True)
class Outputs:
    as_json: bool
    report: Path | None = None
    save_plan: Path | None = None
    attested: bool = False  # for a saved plan: whether the operator has confirmed the owners
    warnings: list[str] = field(default_factory=list)  # printed so far; a saved plan keeps them

    def warn(self, text: str) -> None:
        output.warn(text)
        self.warnings.append(text)

    def check_files(self, *, backup: Path | None = None) -> None:
        """Check that the files can be written, so that a mistyped path does not waste a run."""
        _require_different_files(
            {"--backup": backup, "--report": self.report, "--save-plan": self.save_plan}
        )
        if self.report:
            from memadmin.jobs.migrate import report

            report.check_destination(self.report)
        if self.save_plan:
            from memadmin.jobs.plans import file as plan_file

            plan_file.check_destination(self.save_plan)

    def write_report(
        self,
        command: str,
        heading: Mapping[str, object],
        rows: Sequence["Row"],
        *,
        attestation: Mapping[str, str] | None,
    ) -> None:
        if self.report:
            from memadmin.jobs.migrate import report

            run = {"command": command, **heading}
            report.write(self.report, run, rows, attestation=attestation, now=times.now())
            output.note(f"Wrote the report {self.report}.")

    def save(self, plan: "SavedPlan", fields: Mapping[str, object]) -> None:
        """Save the plan, and end the command's output. `fields` is the rest of its JSON."""
        from memadmin.cli.shared.plan_totals import show_totals
        from memadmin.jobs.plans import file as plan_file

        assert self.save_plan is not None
        plan = replace(plan, attested=self.attested, warnings=self.warnings)
        plan_file.save(plan, self.save_plan)
        if self.as_json:
            output.document(
                {**fields, "savedPlan": str(self.save_plan), "savedPlanDigest": plan.digest}
            )
            return
        file = shlex.quote(str(self.save_plan))
        show_totals(plan)
        output.say(
            f"Saved the plan, and changed nothing else. Review it with `memadmin plan show {file}`."
        )


def _require_different_files(paths: Mapping[str, Path | None]) -> None:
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
