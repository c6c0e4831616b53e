"""How every command ends: its report, its result or JSON, its saved plan and its exit status."""

import shlex
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from memadmin.base.errors import MemadminError
from memadmin.cli.shared import output
from memadmin.cli.shared.outputs import Outputs
from memadmin.model import secrets

if TYPE_CHECKING:
    from memadmin.jobs.plans.file import SavedPlan
    from memadmin.pages.page import Page


def _nothing() -> None:
    pass


@dataclass(frozen=True)
class Outcome:
    """What came of a job, in each form that the user can ask for."""

    fields: Mapping[str, object]  # the document of --json
    show: Callable[[], None] = _nothing  # prints what happened, even if the job failed
    ending: Callable[[], None] = _nothing  # prints the verdict, unless it failed or saved a plan
    error: MemadminError | None = None  # decides the exit status
    answer_is_no: bool = False  # exit 1 although nothing failed, as diff and grep do
    write_report: Callable[[Path], None] | None = None  # for --report
    page: "Callable[[], Page] | None" = None  # for --report FILE.html
    plan: "SavedPlan | None" = None  # for --save-plan
    hide: Callable[[str], str] = str  # takes what must not be printed out of the report's name


def finish(outcome: Outcome, outputs: Outputs) -> None:
    """Give the outcome to the user. This returns only if the exit status is 0."""
    _write_report(outcome, outputs)  # first, since a closed pipe could cut the printing short
    if not outputs.as_json:
        outcome.show()
    if outputs.report:
        output.note(outcome.hide(f"Wrote the report {outputs.report}."))
    if error := outcome.error:
        error.details |= outcome.fields
        raise error
    if outputs.save_plan:
        _save_plan(outcome, outputs, outputs.save_plan)
    elif outputs.as_json:
        output.document(outcome.fields)
    else:
        outcome.ending()
    if outcome.answer_is_no:
        raise click.exceptions.Exit(1)


def _write_report(outcome: Outcome, outputs: Outputs) -> None:
    if outputs.page:
        from memadmin.pages import file as page_file  # only a page needs the template library

        assert outcome.page, "a command that takes --report FILE.html must give its page"
        page_file.write(outcome.page(), outputs.page)
    elif outputs.report:
        assert outcome.write_report, "a command with --report must say how to write it"
        outcome.write_report(outputs.report)


def _save_plan(outcome: Outcome, outputs: Outputs, path: Path) -> None:
    # Every command ends in this module, and only those that copy memories load their planners.
    from memadmin.cli.shared.plan_totals import show_totals
    from memadmin.jobs.plans import file as plan_file

    assert outcome.plan, "a command with --save-plan must give its plan"
    warnings = map(secrets.redact_text, [*outputs.warnings, *outcome.plan.warnings])
    plan = replace(outcome.plan, warnings=list(warnings))
    plan_file.save(plan, path)
    if outputs.as_json:
        output.document({**outcome.fields, "savedPlan": str(path), "savedPlanDigest": plan.digest})
        return
    show_totals(plan)
    review = f"memadmin plan show {shlex.quote(str(path))}"
    output.say(f"Saved the plan, and changed nothing else. Review it with `{review}`.")
