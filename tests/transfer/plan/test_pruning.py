"""What --prune deletes, and when it must not."""

import pytest

from memadmin.model.traits import Traits
from memadmin.transfer.plan.changes import remaining, unrelated_records
from memadmin.transfer.plan.model import Delete
from tests.support.in_memory import World, ending, link, state_of


def edited(faults=()):
    """`old` was copied, and the source now has `new` in its place."""
    world = World("kept old")
    world.copy()
    world.source.remove("old")
    world.source.add("new")
    world.calm()
    world.target.faults = {"new": list(faults)}
    return world


def test_a_deletion_follows_the_write_that_replaces_it_and_a_listing_follows_both():
    world = edited()
    assert world.target.texts_of(world.copy(execute=False, prune=True).target_faults.stale) == [
        "old"
    ]
    world.calm()
    result = world.copy(prune=True)
    assert [call[0] for call in world.target.calls] == ["list", "write", "list", "delete", "list"]
    assert (ending(result), world.target.texts_of(result.pruned)) == ("verified", ["old"])
    assert not world.clock.waits


@pytest.mark.parametrize(
    ("faults", "code"),
    [(["rejected"], "rejected"), (["altered"], "altered"), (["lost"] * 99, "unavailable")],
)
def test_nothing_is_deleted_after_a_write_that_failed(faults, code):
    world = edited(faults)
    result = world.copy(prune=True)
    assert (ending(result), result.pruned) == (code, [])
    assert "old" in world.target.texts()


@pytest.mark.parametrize("failure", [{"rejected": {"kept": "HTTP 400"}}, {"altered": ["an-id"]}])
def test_a_failed_write_stops_deletions_even_if_every_memory_has_a_copy(failure):
    state = state_of("kept", [link("kept"), link("old")], prune=True)
    assert remaining(state).deletes == [Delete("old", "stale")]
    vars(state.progress).update(failure)
    assert not remaining(state).deletes


@pytest.mark.parametrize("precopy", [False, True])
def test_nothing_is_deleted_if_its_replacement_could_not_be_read(precopy):
    world = edited()
    world.on("read", lambda: world.source.remove("new"), store=world.source)
    world.copy(prune=True, precopy=precopy)
    assert "old" in world.target.texts()


def test_where_memadmin_cannot_delete_a_stale_copy_is_unrelated_data():
    state = state_of("kept", [link("kept"), link("old")], traits=Traits(), prune=True, merge=True)
    assert (remaining(state).deletes, unrelated_records(state, {b"kept"})) == ([], ["old"])


def test_without_prune_a_stale_copy_fails_the_run_and_stays():
    world = edited()
    result = world.copy()
    assert world.target.texts_of(result.target_faults.stale) == ["old"]
    assert (ending(result), world.target.sent("delete")) == ("target-mismatch", [])


@pytest.mark.parametrize(("prune", "deleted"), [(True, ["x2"]), (False, [])])
def test_a_stale_copy_that_its_replacement_hides_goes_only_if_the_plan_named_it(prune, deleted):
    world = World("x1 x2")
    world.copy(precopy=True)
    world.source.remove("x1")
    world.source.add("x3")
    assert ending(world.copy(prune=prune)) == "verified"
    assert world.target.sent("delete") == deleted


@pytest.mark.parametrize("topic", ["note", "x"], ids=["listed", "hidden"])
@pytest.mark.parametrize(
    ("failures", "outcome", "waits"), [(2, "verified", 2), (3, "target-mismatch", 2)]
)
def test_a_failed_deletion_is_tried_three_times(topic, failures, outcome, waits):
    world = World("kept x1")
    world.copy()
    world.source.remove("x1")
    world.source.add("x2" if topic == "x" else topic)
    world.target.failing_deletes = failures
    result = world.copy(prune=True)
    assert (ending(result), len(world.clock.waits)) == (outcome, waits)
    assert len(result.pruned) == (outcome == "verified")


@pytest.mark.parametrize("replacement", ["note", "x2"])
def test_a_deletion_whose_answer_was_lost_is_found_to_have_happened(replacement):
    world = World("kept x1")
    world.copy()
    world.source.remove("x1")
    world.source.add(replacement)
    world.on("delete", lambda: "fail")
    result = world.copy(prune=True)
    assert (ending(result), world.target.texts_of(result.pruned)) == ("verified", ["x1"])
    assert world.target.sent("delete") == ["x1"]


@pytest.mark.parametrize(("lag", "outcome"), [(5, "verified"), (500, "listing-lags")])
def test_a_deleted_copy_must_leave_the_listing(lag, outcome):
    world = World("kept old")
    world.copy()
    world.source.remove("old")
    world.clock.time += 1000
    world.target.lag = lag
    assert (ending(world.copy(prune=True)), world.clock.waits) == (outcome, [10])


# name: who wrote each of the twins, oldest first; --merge; the twins that remain; the ending
TWINS = {
    "both ours": ("ours ours", False, [0], "verified"),
    "theirs is older": ("theirs ours", False, [0], "verified"),
    "theirs is older, in a merge": ("theirs ours", True, [0], "verified"),
    "ours is older, so it must stay": ("ours theirs", False, [0, 1], "target-mismatch"),
    "in a merge, the owner may repeat a memory": ("ours theirs", True, [0, 1], "verified"),
    "neither is ours": ("theirs theirs", False, [0, 1], "target-mismatch"),
    "neither is ours, in a merge": ("theirs theirs", True, [0, 1], "verified"),
}  # fmt: skip


@pytest.mark.parametrize("time_step", [0.001, 86_400], ids=["by time", "by id"])
@pytest.mark.parametrize(("writers", "merge", "remain", "outcome"), TWINS.values(), ids=TWINS)
def test_the_oldest_twin_survives_and_only_our_own_are_deleted(
    writers, merge, remain, outcome, time_step
):
    world = World("note")
    target = world.target
    target.time_step = time_step
    match writers:
        case "ours ours":
            target.faults = {"note": ["late"]}
            world.copy()
            world.clock.time += 100
        case "theirs ours":
            world.on("write", lambda: target.add("note"))
        case "ours theirs":
            world.copy()
            target.add("note")
        case "theirs theirs":
            target.add("note"), target.add("note")

    result = world.copy(prune=True, merge=merge)

    oldest_first = sorted(target.entries.values(), key=lambda e: (e.landed_at // time_step, e.id))
    assert [e.id for e in target.active()] == [oldest_first[each].id for each in remain]
    assert ending(result) == outcome


@pytest.mark.parametrize(("twins", "outcome"), [(2, "verified"), (3, "target-mismatch")])
def test_a_target_may_repeat_what_the_source_repeats(twins, outcome):
    assert ending(World("note note", "note " * twins).copy()) == outcome


def test_two_runs_that_prune_at_the_same_moment_keep_one_of_each():
    world = World("one two three four")
    # The other run writes everything just before the first write of this one lands.
    world.on("write", lambda: world.copy(machine="other", precopy=True))
    world.copy(precopy=True)
    assert len(world.target.texts()) == 8
    world.calm()
    results = []
    world.on("delete", lambda: results.append(world.copy(machine="other", prune=True)))

    results.append(world.copy(prune=True))

    assert world.target.texts() == world.source.texts()
    assert [ending(result) for result in results] == ["target-mismatch", "verified"]
