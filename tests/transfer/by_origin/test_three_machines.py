"""Three machines write, edit, delete, crash and sync at random through one middle store.

Every text is a word of its own. Whatever nobody deleted or overwrote must end on all three, nothing
may be doubled, and nothing that was deleted may return. MACHINE_SCHEDULES sets how many seeds each
sort of middle store gets, and FIRST_SEED where they begin.
"""

from collections import Counter

import pytest

from tests.support.crashes import Killed, dying_at
from tests.support.stores import memories_of, sqlite, texts_of
from tests.support.three_machines import (
    INDEX,
    MIDDLES,
    WORD,
    Machines,
    prepare_for_a_profile,
    seeds,
)


class CrashingMachines(Machines):
    def __init__(self, memadmin, monkeypatch, middle, seed):
        self.in_doubt = set()
        super().__init__(memadmin, monkeypatch, middle, seed)

    def sync(self, machine, *options):
        done = self.try_to_sync(machine, *options)
        if self.in_doubt and done.status == 3 and done.code == "lost-store":
            # A memory that has returned looks like a store that was put back from a backup.
            done = self.try_to_sync(machine, *options, "--allow", "lost-store")
        may_conflict = done.status == 4 and "both" not in options and done.code == "conflicts"
        assert done.status == 0 or may_conflict, "\n".join([*self.story, done.err])
        return done.json

    def crash(self, machine, *options):
        def both_sides():
            return set(WORD.findall(" ".join(texts_of(self.middle)))), set(self.words(machine))

        before, moment = both_sides(), self.chance.randrange(32)
        self.story.append(f"{machine}: will crash at {moment}")
        try:
            with dying_at(moment, self.monkeypatch):
                self.sync(machine, *options)
        except Killed:
            journal = self.root / f"state-{machine}" / "journal.sqlite"
            if sqlite(journal, "SELECT 1 FROM writes WHERE outcome = 'sent'"):
                # It died between a write and the journal's note of it. If someone deletes that
                # record before the next run, nothing can tell this from a write that never landed.
                middle, local = (now - was for now, was in zip(both_sides(), before, strict=True))
                self.in_doubt |= middle | {word for _, word in local}
            # Or it died between writing a profile's new index and deleting the old. Another machine
            # then keeps the lines of both.
            indexes = [each.text for each in memories_of(self.middle) if each.origin == INDEX]
            lines = [set(WORD.findall(text)) for text in indexes]
            self.in_doubt |= set().union(*lines) - set.intersection(*lines) if lines else set()

    def play(self, steps):
        for _ in range(steps):
            machine, roll = self.chance.choice("abc"), self.chance.random()
            if roll < 0.2 and self.kind == "claude-code":
                self.change_the_index(machine)
            elif roll < 0.7:
                self.change_a_file(machine)
            if (roll := self.chance.random()) < 0.6:
                run = self.crash if roll < 0.2 else self.sync
                run(machine, *self.chance.choice([(), ("--on-conflict", "both")]))

    def check(self):
        for machine in "abcab":
            self.sync(machine, "--on-conflict", "both")
        story = "\n".join(self.story)
        self.require_rest()
        self.require_the_heading()
        at_the_end = self.words("a")
        times = Counter(word for _, word in at_the_end)
        kept = self.written - {word for _, word in self.removed}
        assert kept <= times.keys(), f"lost\n{story}"
        assert {word for word in times if times[word] > 1} <= self.in_doubt, f"doubled\n{story}"
        returned = {word for _, word in self.removed.intersection(at_the_end)}
        assert returned <= self.in_doubt, f"returned\n{story}"


@pytest.mark.parametrize("middle", MIDDLES)
@pytest.mark.parametrize("seed", seeds(usually=2))
def test_the_machines_converge(memadmin, monkeypatch, request, middle, seed):
    if middle == "profile":
        prepare_for_a_profile(request.getfixturevalue("service"), monkeypatch)
    machines = CrashingMachines(memadmin, monkeypatch, MIDDLES[middle], seed)
    machines.play(steps=20)
    machines.check()


@pytest.mark.parametrize("settler", ["a", "c"])
@pytest.mark.parametrize("versions", [2, 3])
def test_several_versions_in_a_profile_do_not_bring_back_the_one_that_they_replaced(
    memadmin, monkeypatch, service, versions, settler
):
    prepare_for_a_profile(service, monkeypatch)
    machines = CrashingMachines(memadmin, monkeypatch, "agent-memory:memory/middle", seed=0)
    machines.write("a", "x.md", "word0")
    for machine in "abc":
        machines.sync(machine)
    machines.write("a", "x.md", "word1")
    machines.sync("a")
    [edited] = [each for each in service.contents("middle") if "word1" in each]
    service.seed("middle", [edited.replace("word1", f"word{n}") for n in range(2, versions + 1)])
    before = machines.files(settler)["x.md"]
    machines.sync(settler, "--on-conflict", "both")
    machines.check()
    assert machines.files("b")["x.md"] != before
    assert sorted(word for _, word in machines.words("b")) == [
        f"word{number}" for number in range(1, versions + 1)
    ]
