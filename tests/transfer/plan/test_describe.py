"""What a result says about a run, above all about one that did not finish."""

import pytest

from memadmin.transfer.plan.describe import describe
from memadmin.transfer.plan.model import Item
from memadmin.transfer.plan.result import Result
from tests.support.in_memory import attempt, link, state_of


def result_of(state, *, finished=True):
    state.target.was_seen = True
    return describe(state, unrelated=(), finished=finished)


def test_a_run_that_never_started_claims_nothing():
    result = Result()
    assert (result.saw_target, result.began_writing, result.wrote) == (False, False, False)
    assert {value for value in result.to_json().values() if isinstance(value, int)} == {0}


def test_an_unread_item_counts_as_distinct_and_still_to_copy():
    state = state_of("there missing", [link("there")])
    state.source.items |= {name: Item(name, "1", None) for name in ("unread", "unread too")}
    result = result_of(state, finished=False)
    assert (result.unique_count, result.to_copy, result.already_present) == (4, 3, 1)


@pytest.mark.parametrize(("run", "unanswered"), [(1, 1), (0, 0)])
def test_only_this_runs_unanswered_writes_are_counted(run, unanswered):
    state = state_of("note", history={"awaited": {1: attempt("note", run=run)}})
    assert result_of(state, finished=False).unanswered == unanswered


@pytest.mark.parametrize(
    ("execute", "finished", "superseded"),
    [(True, True, {"x1": "x1"}), (True, False, {}), (False, True, {})],
)
def test_only_a_finished_execution_reports_superseded_memories(execute, finished, superseded):
    state = state_of("x1 x2", [link("x1", hidden=5), link("x2", made=5)], execute=execute)
    assert result_of(state, finished=finished).superseded == superseded


@pytest.mark.parametrize(("twins", "removed"), [([], ("note",)), ([link("note/twin")], ())])
def test_a_record_that_vanishes_is_no_fault_if_its_twin_remains(twins, removed):
    state = state_of("note", [link("note"), *twins])
    state.mark_gone(state.target.links["note"])
    assert result_of(state).target_faults.removed == removed


def test_an_unchecked_write_may_hide_only_the_own_facts_that_were_listed():
    links = [
        link("x9", role="found"),
        link("note", role="found", can_hide=False),
        link("y8", role="found", hidden=5, status="replaced"),
    ]
    state = state_of("x1", links, history={"wrote_in_round": True}, merge=True)
    assert result_of(state, finished=False).own_hidden == ["x9"]
