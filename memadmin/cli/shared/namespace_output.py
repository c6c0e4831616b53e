"""The outcome of a command that worked on many stores: a namespace, a machine or a hub."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from memadmin.base.words import count
from memadmin.cli.shared import output
from memadmin.cli.shared.finish import Outcome
from memadmin.jobs.for_each import Run, error_of_failures
from memadmin.jobs.session import Session
from memadmin.kinds.registry import STORE
from memadmin.kinds.shared.unavailable import NOT_HERE

Done = TypeVar("Done")


@dataclass(frozen=True)
class Column(Generic[Done]):
    """A count that each profile has, and that is added up."""

    json_name: str
    heading: str
    count: Callable[[Done], int]

    def total(self, runs: Sequence[Run[Done]]) -> int:
        return sum(self.count(run.done) for run in runs if run.done is not None)


def profiles_to_json(
    runs: Sequence[Run[Done]],
    columns: Sequence[Column[Done]],
    to_json: Callable[[Done], Mapping[str, object]],
) -> dict[str, object]:
    return {
        "profiles": [
            {
                "profile": run.name,
                "exitStatus": run.exit_status,
                "skipped": run.was_skipped,
                **(to_json(run.done) if run.done is not None else {}),
                **({"error": run.error.to_json()} if run.error and run.exit_status else {}),
            }
            for run in runs
        ],
        "totals": {
            "profiles": len(runs),
            "failed": sum(bool(run.exit_status) for run in runs),
            "skipped": sum(run.was_skipped for run in runs),
            **{column.json_name: column.total(runs) for column in columns},
        },
    }


def show_profiles(
    runs: Sequence[Run[Done]],
    columns: Sequence[Column[Done]],
    describe: Callable[[Done], str],
    noun: str,
) -> None:
    """Print a row for each profile. `describe` gives the last cell of one that succeeded."""

    def row(run: Run[Done]) -> list[str]:
        done = run.done
        counts = ["" if done is None else f"{column.count(done):,}" for column in columns]
        if run.error is None and done is not None:
            return [run.name, *counts, describe(done)]
        assert run.error is not None
        state = "skipped" if run.was_skipped else f"exit {run.exit_status}"
        return [run.name, *counts, f"{state}: {run.error.code}"]

    def in_two_cells(name: str, *cells: str) -> list[str]:
        *counts, result = cells
        pairs = zip(columns, counts, strict=True)
        said = ", ".join(f"{c.heading.lower()} {n}" for c, n in pairs if n not in ("", "0"))
        return [name, "; ".join(filter(None, (said, result)))]

    rows = [*map(row, runs), ["In all", *(f"{column.total(runs):,}" for column in columns), ""]]
    if noun == STORE:  # their names leave no room for more columns
        output.table([in_two_cells(*each) for each in rows], header=["Store", "Result"])
    else:
        output.table(
            rows, header=[noun.capitalize(), *(column.heading for column in columns), "Result"]
        )
    if waiting := sum(run.error is not None and run.error.code == NOT_HERE for run in runs):
        output.say(
            f"This machine has no place yet for {count(waiting, noun)} ({NOT_HERE}). Each arrives "
            "once its project is cloned, or its program is set up."
        )


def with_failures(outcome: Outcome, session: Session) -> Outcome:
    """Make a command fail that did its job for some stores of a machine or a hub, but not all."""
    if not (failures := session.opener.failures):
        return outcome
    for name, error in failures.items() if outcome.error else ():
        output.warn(f"{name}: {error.message}")
    failed = [{"store": name, "error": each.to_json()} for name, each in failures.items()]
    fields = {**outcome.fields, "failed": failed}
    return replace(outcome, fields=fields, error=outcome.error or error_of_failures(failures))
