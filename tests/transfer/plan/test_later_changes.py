"""What the target's owner does between runs must not leave an earlier verdict standing."""

import random

import pytest

from memadmin.base.errors import Temporary
from tests.support.in_memory import World, ending


def delete_everything(target):
    for entry in target.entries.values():
        entry.deleted_at = target.clock.time


@pytest.mark.parametrize("delete", [lambda target: target.remove("x9"), delete_everything])
def test_a_copy_comes_back_on_top_when_the_owner_deletes_their_latest(delete):
    world = World("x1", "x8")
    world.copy(merge=True)
    world.target.add("x9")
    assert ending(world.copy(merge=True)) == "superseded"
    delete(world.target)
    assert (ending(world.copy(merge=True)), world.target.texts()) == ("verified", ["x1"])


def test_hidden_copies_are_checked_when_anything_was_deleted():
    world = World("x1 x2")
    world.copy()
    delete_everything(world.target)
    assert world.copy(execute=False).to_copy == world.copy().copied == 2


def test_verify_full_checks_hidden_copies():
    world = World("x1 x2")
    [hidden] = world.copy().superseded.values()
    world.target.entries[hidden].deleted_at = world.clock.time
    assert world.copy(verify="full").copied == 1


def test_a_hidden_own_memory_that_was_deleted_is_named_once():
    def outage():
        raise Temporary("the service is down", code="unavailable", hint="Wait.")

    world = World("x1", "x9")
    world.on("write", outage, after=1, times=99)
    [own] = world.copy(merge=True).own_hidden
    world.calm()
    world.target.entries[own].deleted_at = world.clock.time
    assert world.copy(merge=True).target_faults.removed == (own,)
    assert ending(world.copy(merge=True)) == "verified"


def test_prune_keeps_one_altered_copy_however_often_it_tries():
    world = World("one")
    world.target.faults = {"one": ["altered"] * 9}
    assert [ending(world.copy(prune=True)) for _ in range(3)] == ["altered"] * 3
    assert world.target.texts() == ["one altered"]


def test_a_write_of_this_run_is_recognised_though_the_clocks_differ():
    world = World("one")
    written_at = world.target._time
    world.target._time = lambda seconds: written_at(seconds + 900)
    world.target.faults = {"one": ["silent"]}
    assert world.copy().copied == 1


@pytest.mark.parametrize("time_step", [0.001, 86_400])
def test_after_any_history_each_topic_has_the_owners_latest_or_the_sources_newest(time_step):
    for seed in range(60):
        chance = random.Random(seed)
        world, owners = World("x1 y1 x2"), {}
        world.target.time_step = time_step
        for number in range(10, 18):
            topic = chance.choice("xy")
            if chance.random() < 0.5:
                owners[topic] = world.target.add(f"{topic}{number}").text
            elif topic in owners:
                world.target.remove(owners.pop(topic))
            if chance.random() < 0.6:
                assert world.copy(merge=True, accept_superseded=True).exit_status == 0, seed
                expected = {"x": "x2", "y": "y1"} | owners
                assert world.target.texts() == sorted(expected.values()), seed


def test_a_write_that_lands_a_round_late_and_unseen_leaves_the_newest_on_top():
    world = World("x1 x2 y1")
    world.target.time_step = 0.5
    world.target.faults = {"x1": ["late", "slow"], "y1": ["lost"]}
    assert world.copy(settle=58.95, accept_superseded=True).exit_status == 0
    assert world.target.texts() == ["x2", "y1"]
