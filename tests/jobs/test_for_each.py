"""The one exit status of a job that ran over many stores."""

import pytest

from memadmin.base.errors import MemadminError
from memadmin.jobs.for_each import Run, exit_status, overall_error


def run(status, *, wrote=False, skipped=False):
    error = MemadminError("it failed", code=f"code-{status}", hint="Mend it.")
    error.exit_status = status
    return Run(f"store-{status}", None, error if status else None, wrote, skipped)


@pytest.mark.parametrize(
    ("runs", "status"),
    [
        pytest.param([run(0, wrote=True), run(0)], 0, id="all done"),
        pytest.param([run(3), run(0)], 3, id="refused, and nothing written"),
        pytest.param([run(3), run(0, wrote=True)], 1, id="refused, but another was written"),
        pytest.param([run(3), run(5, wrote=True)], 1, id="refused, and a failed one wrote"),
        pytest.param([run(3, skipped=True), run(0, wrote=True)], 0, id="a skip is no refusal"),
        pytest.param([run(3), run(5)], 5, id="temporary before refused"),
        pytest.param([run(5), run(4, wrote=True)], 4, id="not verified before temporary"),
        pytest.param([run(5), run(4), run(1)], 1, id="a lasting failure before both"),
        pytest.param([run(1), run(130)], 130, id="interrupted before all"),
    ],
)
def test_the_exit_status(runs, status):
    error = overall_error(runs, "store")
    assert exit_status(runs) == (error.exit_status if error else 0) == status


def test_the_error_quotes_the_worst_run():
    error = overall_error([run(5), run(0, wrote=True), run(1)], "store")
    assert (error.code, error.message) == (
        "code-1",
        "2 of 3 stores did not succeed: store-5, store-1. This run wrote to 1 store. "
        "For store-1: it failed",
    )
