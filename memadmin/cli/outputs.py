"""Where a command's result goes: to a person or a program, and to a report or a saved plan."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from memadmin.base import times
from memadmin.cli import output, plan_output
from memadmin.jobs import plan_file
from memadmin.jobs.plan_file import SavedPlan

if TYPE_CHECKING:  # reports are only for migrations, so a copy of files need not load them
    from memadmin.jobs.report import Row


@dataclass(frozen=True)
class Outputs:
    as_json: bool
    report: Path | None = None
    save_plan: Path | None = None
    attested: bool = False  # for a saved plan: whether the operator has confirmed the owners

    def check_files(self) -> None:
        """Call this before the work, so that its result is not lost to a typing error."""
        if self.report:
            from memadmin.jobs import report

            report.check_destination(self.report)
        if self.save_plan:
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
            from memadmin.jobs import report

            run = {"command": command, **heading}
            report.write(self.report, run, rows, attestation=attestation, now=times.now())
            output.note(f"Wrote the report {self.report}.")

    def save(self, plan: SavedPlan, fields: Mapping[str, object]) -> None:
        """Save the plan, and end the command's output. `fields` is the rest of its JSON."""
        assert self.save_plan is not None
        plan_file.save(plan, self.save_plan)
        if self.as_json:
            output.document(
                {**fields, "savedPlan": str(self.save_plan), "savedPlanDigest": plan.digest}
            )
            return
        file = shlex.quote(str(self.save_plan))
        plan_output.show_totals(plan)
        output.say(
            f"Saved the plan, and changed nothing else. Review it with `memadmin plan show {file}`."
        )
