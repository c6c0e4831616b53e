"""Whatever happened to earlier runs, one calm run leaves just the newest memory of each topic."""

import itertools
import os
import random
from contextlib import suppress

from tests.support.in_memory import World

OPTIONS = {"merge": True, "delete": True, "max_delete": 99, "accept_superseded": True}


class Killed(BaseException):
    pass


def kill():
    raise Killed


def change_the_source(world, chance, numbers):
    for _ in range(chance.randint(0, 4)):
        text = f"{chance.choice('xyz')}{next(numbers)}" + chance.choice(["", "", " event"])
        world.source.add(text, seeded=True)
        if chance.random() < 0.4:
            fault = chance.choice(["slow", "lost", "silent", "late", "rejected"])
            world.target.faults[text] = [fault]
    for text in world.source.texts():
        if text != "note" and chance.random() < 0.2:
            world.source.remove(text)


def test_faults_kills_and_changes_of_the_source_converge():
    for seed in range(4 * int(os.environ.get("SCHEDULES", "20"))):
        chance, numbers = random.Random(seed), itertools.count(10)
        world = World("note", chance.choice(["", "own x9"]))
        own = world.target.active()
        for _ in range(chance.randint(1, 4)):
            change_the_source(world, chance, numbers)
            if chance.random() < 0.4:
                action = chance.choice(["list", "write", "delete", "read"])
                world.on(action, kill, after=chance.randint(0, 3))
            with suppress(Killed):
                world.sync(**OPTIONS)
            world.calm()
        world.clock.time += 100  # the late writes land

        assert not world.sync(**OPTIONS).error, seed
        on_top = {each.topic or each.text: each.text for each in [*world.source.active(), *own]}
        assert world.target.texts() == sorted(on_top.values()), seed
