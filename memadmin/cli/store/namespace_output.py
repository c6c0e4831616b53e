"""Prints the results of a command that worked on every profile of a namespace."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from memadmin.cli.shared import output
from memadmin.jobs.store.namespaces import ProfileRun, overall_error

Done = TypeVar("Done")


def report_profiles(
    runs: Sequence[ProfileRun[Done]],
    fields: Mapping[str, object],
    *,
    to_json: Callable[[Done], Mapping[str, object]],
    columns: Mapping[str, tuple[str, Callable[[Done], int]]],
    describe: Callable[[Done], str],
    as_json: bool,
) -> Mapping[str, object]:
    """Print a row for each profile, and return the JSON document. Raise if a profile failed.

    `fields` are the first fields of the JSON document. `columns` maps the JSON name of each count
    to its heading and to the function that gives it. `describe` gives the text of the last column
    for a profile that succeeded.
    """
    finished = [run.done for run in runs if run.done is not None]
    totals = {name: sum(map(getter, finished)) for name, (_, getter) in columns.items()}
    document = {
        **fields,
        "profiles": [
            {
                "profile": run.profile,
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
            **totals,
        },
    }

    def row(run: ProfileRun[Done]) -> list[str]:
        done = run.done
        counts = ["" if done is None else f"{getter(done):,}" for _, getter in columns.values()]
        if run.error is None and done is not None:
            return [run.profile, *counts, describe(done)]
        assert run.error is not None
        state = "skipped" if run.was_skipped else f"exit {run.exit_status}"
        return [run.profile, *counts, f"{state}: {run.error.code}"]

    if not as_json:
        output.table(
            [*map(row, runs), ["In all", *(f"{total:,}" for total in totals.values()), ""]],
            header=["Profile", *(heading for heading, _ in columns.values()), "Result"],
        )
        failures = {run.profile: run.error for run in runs if run.error and run.exit_status}
        if len(failures) > 1:  # the command's own error quotes only one of them
            for profile, failure in failures.items():
                output.note(f"{profile}: {failure.message}")
    if error := overall_error(runs):
        error.details |= document
        raise error
    return document
