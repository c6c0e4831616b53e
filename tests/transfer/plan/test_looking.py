"""Unanswered writes, lagging listings and outages."""

import pytest

from memadmin.base.errors import Temporary
from memadmin.model.traits import Traits
from memadmin.transfer.plan import events, looking, steps
from memadmin.transfer.plan.model import Item
from tests.support.in_memory import World, at, attempt, ending, link, state_of


def test_a_first_copy_reads_and_writes_each_memory_once_and_waits_for_nothing():
    world = World("one two one")
    result = world.copy()
    assert [call[0] for call in world.source.calls] == ["list", "read", "read", "read", "list"]
    assert [call[0] for call in world.target.calls] == ["list", "write", "write", "list"]
    assert (result.source_count, result.unique_count, result.copied) == (3, 2, 2)
    assert (result.already_present, result.to_copy, world.clock.waits) == (1, 0, [])


def test_an_unchanged_rerun_lists_the_target_once_and_reads_nothing():
    world = World("one two")
    world.copy()
    world.calm()
    assert ending(world.copy()) == "verified"
    assert (world.target.calls, world.source.sent("read")) == ([("list", None)], [])


def test_a_plan_waits_for_nothing_and_changes_nothing():
    world = World("one two", "one")
    result = world.copy(execute=False)
    assert (result.to_copy, result.already_present, result.outcome) == (1, 1, None)
    assert (world.clock.waits, world.target.sent()) == ([], [])
    assert (result.wrote, result.began_writing, result.target_faults.missing) == (False, False, ())


def test_a_target_that_the_journal_does_not_know_is_given_time_once():
    world = World("one two", "one")
    world.target.add("two", delay=5)
    assert (world.copy().copied, world.clock.waits) == (0, [10])
    assert (ending(world.copy()), world.clock.waits) == ("verified", [10])


def test_the_target_is_listed_again_after_a_long_read_of_the_source():
    world = World("one two", "one two")
    world.on("read", lambda: world.target.add("stranger"), store=world.source)
    assert world.target.texts_of(world.copy().target_faults.added) == ["stranger"]


@pytest.mark.parametrize(
    ("fault", "sent"), [("silent", "one two"), ("lost", "one two one"), ("late", "one two one")]
)
def test_an_unanswered_write_is_looked_for_before_it_is_sent_again(fault, sent):
    world = World("one two")
    world.target.faults = {"one": [fault]}
    result = world.copy()
    assert (world.target.sent(), world.clock.waits) == (sent.split(), [10])
    assert (ending(result), result.copied, result.unanswered) == ("verified", 2, 0)


@pytest.mark.parametrize(("seconds_later", "is_ours"), [(500, True), (700, False)])
def test_a_record_is_taken_for_a_lost_write_only_within_ten_minutes(seconds_later, is_ours):
    world = World("one two")
    world.target.faults = {"one": ["lost"]}
    world.copy()
    world.target.add("one", delay=seconds_later)
    world.clock.time += 1000
    result = world.copy(prune=True)
    assert (len(result.pruned), result.copied) == (is_ours, 0)


def test_one_lost_write_explains_only_one_record():
    world = World("one two")
    world.target.faults = {"one": ["lost"]}
    world.copy()
    world.target.add("one"), world.target.add("one")
    assert len(world.copy(prune=True).pruned) == 1


def outage():
    raise Temporary("the service is down", code="unavailable", hint="Wait.")


def test_the_next_run_waits_for_what_a_failed_run_left_unanswered():
    world = World("one two")
    world.target.faults = {"one": ["silent"]}
    world.on("list", outage, after=1)
    failed = world.copy()
    assert (failed.copied, failed.unanswered, failed.to_copy, failed.already_present) == (
        1,
        1,
        1,
        0,
    )
    world.calm()
    again = world.copy()
    assert (world.clock.waits, world.target.sent(), again.already_present) == ([10], [], 2)


@pytest.mark.parametrize(
    ("seconds_for_each", "settle", "rounds"),
    [(0, 0, 8), (20, 10, 3), (20, 60, 3), (100, 10, 1), (0, 10, 6)],
    ids=["quick failures", "time-outs", "a long settle time", "very slow failures", "only waits"],
)
def test_a_lasting_outage_ends_after_some_rounds_or_at_a_deadline(seconds_for_each, settle, rounds):
    world = World("one")
    world.target.faults, world.target.unanswered_seconds = {"one": ["lost"] * 99}, seconds_for_each
    result = world.copy(settle=settle)
    assert (ending(result), result.exit_status) == ("unavailable", 5)
    assert len(world.target.sent()) == rounds


def test_a_slow_service_is_no_outage_while_writes_keep_landing():
    texts = [f"note{'x' * number}" for number in range(9)]
    world = World(" ".join(texts))
    world.target.unanswered_seconds = 4
    world.target.faults = {text: ["lost"] * number for number, text in enumerate(texts)}
    assert ending(world.copy()) == "verified"


def test_the_rounds_of_an_outage_are_counted_from_the_last_landing():
    world = World("one two")
    world.target.faults = {"one": ["lost"] * 3, "two": ["lost"] * 99}
    assert ending(world.copy(settle=0)) == "unavailable"
    assert world.target.sent().count("two") == 4 + 8


def test_eight_unanswered_writes_in_a_row_end_the_round():
    texts = [f"note{'x' * number}" for number in range(10)]
    world = World(" ".join(texts))
    world.target.faults = {text: ["lost"] for text in texts}
    assert ending(world.copy()) == "verified"
    assert [call[0] for call in world.target.calls[:10]] == ["list", *["write"] * 8, "list"]


def test_time_spent_before_the_first_write_does_not_count_as_an_outage():
    world = World("x1 x2")
    world.target.faults = {"x1": ["slow"], "x2": [None, "lost"]}
    world.on("list", lambda: world.clock.sleep(1000), after=1)
    assert ending(world.copy(accept_superseded=True)) == "accepted-superseded"


@pytest.mark.parametrize(("fault", "code"), [("rejected", "rejected"), ("altered", "altered")])
def test_eight_failures_in_a_row_end_the_run(fault, code):
    texts = [f"note{'x' * number}" for number in range(20)]
    world = World(" ".join(texts))
    world.target.faults = {text: [fault] for text in texts if text != texts[3]}
    result = world.copy()
    assert (ending(result), len(world.target.sent()), result.copied) == (code, 4 + 8, 1)


def test_one_rejected_write_does_not_stop_the_repair_of_the_others():
    world = World("x1 x2 note")
    world.target.faults = {"x1": ["slow"], "note": ["rejected"]}
    assert (ending(world.copy()), world.target.sent()) == ("rejected", ["x1", "x2", "note", "x2"])


def test_an_altered_copy_that_was_deleted_by_hand_is_sent_again():
    world = World("one")
    world.target.faults = {"one": ["altered"]}
    world.copy()
    world.target.remove("one altered")
    assert (ending(world.copy()), world.target.texts()) == ("verified", ["one"])


def test_a_run_whose_writes_were_all_rejected_wrote_nothing():
    world = World("one")
    world.target.faults = {"one": ["rejected"]}
    result = world.copy()
    assert (result.wrote, world.source.texts_of(result.rejected)) == (False, ["one"])


def test_an_altered_copy_is_tried_again_only_with_prune():
    world = World("one two")
    world.target.faults = {"one": ["altered"]}
    assert [ending(world.copy()) for _ in range(2)] == ["altered", "altered"]
    assert world.target.sent() == ["one", "two"]
    assert [ending(world.copy(prune=prune)) for prune in (True, False)] == ["verified"] * 2
    assert world.target.texts() == ["one", "two"]


@pytest.mark.parametrize("text", ["note", "x1"])
@pytest.mark.parametrize(("lag", "outcome"), [(5, "verified"), (500, "listing-lags")])
def test_a_lagging_listing_is_waited_for_once_and_causes_no_rewrite(text, lag, outcome):
    world = World(text)
    world.target.lag = lag
    assert ending(world.copy()) == outcome
    assert (world.clock.waits, world.target.sent()) == ([10], [text])


def test_one_wait_serves_both_an_unanswered_write_and_a_lagging_listing():
    world = World("one two")
    world.target.faults, world.target.lag = {"one": ["silent"]}, 11.5
    world.copy()
    assert world.clock.waits[:1] == [10]
    assert [call[0] for call in world.target.calls].count("list") == 3
    assert len(world.clock.waits) == 1


def test_a_fact_that_stays_unlisted_for_ten_minutes_was_hidden():
    world = World("x1")
    world.target.time_step = 86_400
    world.on("list", lambda: world.target.remove(world.target.add("x9").text), after=1)
    assert ending(world.copy()) == "listing-lags"
    world.clock.time += 600
    assert (ending(world.copy()), world.target.texts()) == ("verified", ["x1"])


def test_a_fact_that_was_listed_before_cannot_be_late():
    world = World("x1")
    world.target.time_step = 86_400
    world.copy()
    world.target.remove(world.target.add("x9").text)
    assert (ending(world.copy()), world.target.texts()) == ("verified", ["x1"])


def test_a_copy_that_vanishes_during_the_run_is_not_sent_twice():
    world = World("one two")
    world.on("list", lambda: world.target.remove("one"), after=1)
    result = world.copy()
    assert world.target.texts_of(result.target_faults.removed) == ["one"]
    assert world.source.texts_of(result.target_faults.missing) == ["one"]
    assert (result.copied, result.to_copy, result.already_present) == (2, 1, 0)
    assert (world.target.sent(), world.clock.waits) == (["one", "two"], [10])
    assert (world.copy().copied, world.target.texts()) == (1, ["one", "two"])


def test_a_read_that_fails_once_does_not_make_a_hidden_copy_count_as_deleted():
    world = World("x1 x2")
    world.on("read", lambda: "fail")
    assert ending(world.copy()) == "superseded"


def test_a_record_deleted_between_the_listing_and_its_read_is_passed_over():
    world = World("one", "stranger")
    world.on("read", lambda: world.target.remove("stranger"))
    assert ending(world.copy()) == "verified"


def test_verify_full_notices_a_copy_that_is_listed_and_gone():
    world = World("one two")
    world.on("read", lambda: world.target.remove("one"))
    assert world.target.texts_of(world.copy(verify="full").target_faults.removed) == ["one"]


@pytest.mark.parametrize("store", ["source", "target"])
def test_a_run_that_never_saw_the_target_counts_nothing_as_already_there(store):
    world = World("one two")
    world.copy()
    world.on("list", outage, store=getattr(world, store))
    result = world.copy()
    assert (result.saw_target, result.already_present, result.unrelated) == (False, 0, ())


def test_one_profile_under_two_addresses_is_refused():
    world = World("one")
    world.target.entries = world.source.entries
    assert ending(world.copy()) == "same-store"


def look(state, *, listed, readable=()):
    """Return the steps of a look. `listed` has versions by id, and `readable` is unchanged ids."""
    taken = []
    for step in looking.look(state):
        taken.append(step)
        if isinstance(step, steps.ListTarget):
            state.record(events.TargetListed([Item(*each, None) for each in listed.items()]))
        for name in readable if isinstance(step, steps.Probe) else ():
            state.record(events.Probed(name, state.target.links[name].version, can_hide=True))
    return taken


@pytest.mark.parametrize(
    ("other", "history", "may_be_hidden"),
    [
        (link("y1", made=5), {}, False),
        (link("y1", made=0), {}, True),
        (link("y1", made=5), {"awaited": {1: attempt("z1")}}, True),
        (link("y1", made=5), {"lost": {1: attempt("z1")}}, True),
        (link("y1", made=5, role="found"), {}, True),
        (link("y1", made=5, role="found", round=0), {}, False),
        (link("y1", made=5, role="put-back"), {}, False),
    ],
    ids=["no cause", "a tie", "unanswered", "lost", "a new stranger", "an old one", "a put-back"],
)
def test_a_new_unlisted_copy_is_hidden_only_if_something_could_hide_it(
    other, history, may_be_hidden
):
    state = state_of("x1", [link("x1"), other], history={"last_write_at": 0} | history)
    if may_be_hidden:
        look(state, listed={"y1": other.version}, readable=["x1"])
        assert state.target.links["x1"].status == "hidden"
    else:
        with pytest.raises(Temporary, match="still lacks x1"):
            look(state, listed={"y1": other.version}, readable=["x1"])


@pytest.mark.parametrize(
    ("role", "other", "wrote", "tries"),
    [
        ("found", "y1", True, [1, None]),
        ("put-back", "y1", True, [1, None]),
        ("found", "y1", False, [1, 2]),
        ("found", "x1/twin", True, [1, 2]),
        ("copy", "y1", True, [1, 2]),
    ],
)
def test_an_own_memory_that_a_write_may_have_hidden_is_asked_for_until_the_timeout(
    role, other, wrote, tries
):
    state = state_of("", [link("x1", role=role), link(other)], history={"wrote_in_round": wrote})
    taken = look(state, listed={other: at(0)})
    assert [step.tries for step in taken if isinstance(step, steps.Probe)] == tries
    assert state.target.links["x1"].status == "gone"


def test_a_listed_record_is_read_to_tell_a_deletion_from_a_failing_service():
    state = state_of("", [link("x1"), link("y1", made=1), link("z1", made=2)])
    assert steps.ReadTarget({"y1": at(1)}) in look(state, listed={"y1": at(1), "z1": at(2)})


def test_a_known_file_that_is_deleted_between_the_listing_and_its_read_is_forgotten():
    state = state_of("note", [link("note")], traits=Traits())
    look(state, listed={"note": "another version"})
    assert (state.target.links, state.target.unsaved.links) == ({}, {"note": None})


def test_a_write_that_is_safe_to_resend_is_not_waited_for_and_is_journalled_as_lost():
    state = state_of("note", traits=Traits(), history={"awaited": {1: attempt("note")}})
    assert look(state, listed={}) == [steps.ListTarget()]
    assert state.target.unsaved.outcomes == [(1, "lost", None)]
