"""Two runs on different machines, interleaved call by call, with prunes, collisions and faults."""

import os
import random
import threading

import pytest

from tests.support.in_memory import World

TEXTS = ["one", "two", "three", *(f"{topic}{number}" for topic in "xyz" for number in range(3))]
FAULTS = [None] * 6 + ["lost", "silent", "rejected"]


class Turns:
    """Lets one thread run at a time, and chooses the next by chance at each call to a store."""

    def __init__(self, chance):
        self._chance = chance
        self._changed = threading.Condition()
        self._running = []
        self._turn = None

    def run(self, *functions):
        results = {}

        def take_part(function):
            self._await_turn()
            try:
                results[function] = function()
            finally:
                with self._changed:
                    self._running.remove(threading.current_thread())
                    self._pass_turn()

        threads = [threading.Thread(target=take_part, args=(each,)) for each in functions]
        self._running, self._turn = list(threads), threads[0]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        return [results[each] for each in functions]

    def maybe_switch(self):
        if threading.current_thread() in self._running:
            with self._changed:
                self._pass_turn()
            self._await_turn()

    def _pass_turn(self):
        self._turn = self._chance.choice(self._running) if self._running else None
        self._changed.notify_all()

    def _await_turn(self):
        with self._changed:
            self._changed.wait_for(lambda: self._turn is threading.current_thread())


def newest_of_each_topic(texts):
    return sorted({text.rstrip("012") or text: text for text in texts}.values())


def play(seed):
    chance = random.Random(seed)
    texts = chance.choices(TEXTS, k=chance.randint(1, 9))
    world, turns = World(" ".join(texts)), Turns(chance)
    target = world.target
    target.time_step = chance.choice([0.001, 0.001, 0.03, 86_400])
    last_copies_deleted = []

    def delete(record_id, delete=target.delete_one):
        was_there = target.entries[record_id].deleted_at is None
        answer, text = delete(record_id), target.entries[record_id].text
        if was_there and text in world.source.texts() and text not in target.texts():
            last_copies_deleted.append(text)
        return answer

    def run_on(machine):
        prune = chance.random() < 0.7
        return lambda: world.copy(machine=machine, prune=prune, accept_superseded=True)

    def expected():
        return newest_of_each_topic(entry.text for entry in world.source.active())

    target.before, target.delete_one = lambda *_: turns.maybe_switch(), delete
    for _ in range(chance.randint(1, 3)):
        target.faults = {text: chance.choices(FAULTS, k=3) for text in texts}
        results = turns.run(run_on("one"), run_on("other"))
        if all(result.exit_status == 0 for result in results):
            assert target.texts() == expected()
        assert all(min(r.already_present, r.to_copy) >= 0 for r in results)
        if len(world.source.active()) > 1 and chance.random() < 0.3:
            world.source.active()[0].deleted_at = world.clock.time

    # With the faults over, the runs take turns. Each must be right if it says that it is.
    target.faults = {}
    for machine in ("one", "other") * 2:
        world.clock.time += 600
        result = world.copy(machine=machine, prune=True, accept_superseded=True)
        assert result.exit_status or target.texts() == expected()
    assert not last_copies_deleted
    # Only a stale copy or a double can still be in the way, since a run deletes nothing that its
    # own journal does not show it wrote.
    source_shrank = len(world.source.active()) < len(texts)
    assert result.exit_status == 0 or source_shrank or result.target_faults.doubled


@pytest.mark.parametrize("part", range(2))
def test_exit_0_means_a_right_target_and_no_last_copy_is_deleted(part):
    for seed in range(part, 5 * int(os.environ.get("SCHEDULES", "20")), 2):
        try:
            play(seed)
        except AssertionError as error:
            error.add_note(f"with the seed {seed}")
            raise


def test_another_runs_copy_that_was_taken_for_a_lost_write_proves_nothing_by_its_time():
    play(392)
