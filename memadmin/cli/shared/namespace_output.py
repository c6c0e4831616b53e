"""The outcome of a command that worked on every profile of a namespace."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from memadmin.cli.shared import output
from memadmin.jobs.for_each import Run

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

    output.table(
        [*map(row, runs), ["In all", *(f"{column.total(runs):,}" for column in columns), ""]],
        header=["Profile", *(column.heading for column in columns), "Result"],
    )
