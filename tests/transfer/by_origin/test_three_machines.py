"""Three machines write, edit, delete, crash and sync at random through one middle store.

Every text is a word of its own. Whatever nobody deleted or overwrote must end on all three, nothing
may be doubled, and nothing that was deleted may return. MACHINE_SCHEDULES sets how many seeds each
sort of middle store gets, and FIRST_SEED where they begin.
"""

import itertools
import os
import random
import re
from collections import Counter
from pathlib import Path

import pytest

from memadmin.net.transport import Transport
from tests.support.crashes import Killed, dying_at
from tests.support.stores import memories_of, sqlite, texts_of

FIRST_SEED = int(os.environ.get("FIRST_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("MACHINE_SCHEDULES", "2")))
MIDDLES = {
    "folder": "memory-tool:{}/middle",
    "folder with an index": "claude-code:{}/middle",
    "graph": "mcp-memory:{}/middle.jsonl",
    "database": "memedge:{}/middle.sqlite",
    "profile": "agent-memory:memory/{}",
}
OPTIONS = "--two-way --delete --max-delete 99 --execute --settle 0 --rate-limit off --json"
INDEX = "MEMORY.md"
WORD = re.compile(r"word\d+")


class Machines:
    def __init__(self, memadmin, monkeypatch, middle, seed):
        self.memadmin, self.monkeypatch = memadmin, monkeypatch
        self.chance = random.Random(seed)
        self.root = Path(f"seed-{seed}")
        self.middle = middle.format(self.root)
        self.kind = ("memory-tool", "claude-code")[seed % 2]
        self.new_words = (f"word{number}" for number in itertools.count())
        self.written = set()
        self.removed = set()  # each as (file, word)
        self.in_doubt = set()
        self.story = [f"seed {seed}"]
        for machine in "abc":
            (self.root / machine).mkdir(parents=True)
            self.write(machine, f"always-{machine}.md", "so that no store is ever empty")
            if self.kind == "claude-code":
                self.write(machine, INDEX, "# Notes\n")
            self.sync(machine)

    def files(self, machine):
        found = {each.name: each.read_text() for each in (self.root / machine).iterdir()}
        if INDEX in found:  # memadmin's own lines are each machine's own
            lines = found[INDEX].splitlines(keepends=True)
            found[INDEX] = "".join(line for line in lines if "(via memadmin)" not in line)
        return {name: text for name, text in found.items() if text}

    def words(self, machine):
        files = self.files(machine).items()
        return [(name, word) for name, text in files for word in WORD.findall(text)]

    def write(self, machine, name, text):
        """None deletes the file."""
        before, file = set(self.words(machine)), self.root / machine / name
        file.unlink(missing_ok=True) if text is None else file.write_text(text)
        self.removed |= before - set(self.words(machine))
        self.written.update(WORD.findall(text or ""))
        self.story.append(f"{machine}: {name} = {self.files(machine).get(name, text)!r}")

    def change_a_file(self, machine):
        conflicts = sorted(name for name in self.files(machine) if ".conflict-" in name)
        name = self.chance.choice(["x.md", "x.md", "y.md", *conflicts[:1]])
        texts = [next(self.new_words)] * 4 + [None, None, ""]
        self.write(machine, name, self.chance.choice(texts))

    def change_the_index(self, machine):
        lines = (self.root / machine / INDEX).read_text().splitlines(keepends=True)
        own = [at for at, line in enumerate(lines) if line.startswith("- word")]
        line = f"- {next(self.new_words)}\n"
        if own and self.chance.random() < 0.5:
            lines[self.chance.choice(own)] = self.chance.choice([line, ""])
        else:
            lines.append(line)
        self.write(machine, INDEX, "".join(lines))

    def sync(self, machine, *options):
        self.story.append(f"{machine}: sync {' '.join(options)}")
        self.monkeypatch.setenv("MEMADMIN_STATE_DIR", str(self.root.resolve() / f"state-{machine}"))
        stores = f"{self.kind}:{self.root / machine}", self.middle
        done = self.memadmin("store", "sync", *stores, *OPTIONS.split(), *options)
        if self.in_doubt and done.status == 3 and done.code == "lost-store":
            # A memory that has returned looks like a store that was put back from a backup.
            options = (*options, "--allow", "lost-store")
            done = self.memadmin("store", "sync", *stores, *OPTIONS.split(), *options)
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
        for machine in "abc":
            done = self.sync(machine)
            changes = done["created"], done["updated"], done["deleted"], done["conflicts"]
            assert changes == (0, 0, 0, []), story
        assert self.files("a") == self.files("b") == self.files("c"), story
        assert self.files("a").get(INDEX, "# Notes").startswith("# Notes"), story
        at_the_end = self.words("a")
        times = Counter(word for _, word in at_the_end)
        kept = self.written - {word for _, word in self.removed}
        assert kept <= times.keys(), f"lost\n{story}"
        assert {word for word in times if times[word] > 1} <= self.in_doubt, f"doubled\n{story}"
        returned = {word for _, word in self.removed.intersection(at_the_end)}
        assert returned <= self.in_doubt, f"returned\n{story}"


@pytest.mark.parametrize("middle", MIDDLES)
@pytest.mark.parametrize("seed", SEEDS)
def test_the_machines_converge(memadmin, monkeypatch, request, middle, seed):
    if middle == "profile":
        request.getfixturevalue("service").seed("other", ["so that the namespace exists"])
        # The service says the same of a deleted memory as when it fails, so memadmin asks again.
        monkeypatch.setattr(Transport, "attempts", lambda _: iter((1, 2)))
    machines = Machines(memadmin, monkeypatch, MIDDLES[middle], seed)
    machines.play(steps=20)
    machines.check()


@pytest.mark.parametrize("settler", ["a", "c"])
@pytest.mark.parametrize("versions", [2, 3])
def test_several_versions_in_a_profile_do_not_bring_back_the_one_that_they_replaced(
    memadmin, monkeypatch, service, versions, settler
):
    service.seed("other", ["so that the namespace exists"])
    monkeypatch.setattr(Transport, "attempts", lambda _: iter((1, 2)))
    machines = Machines(memadmin, monkeypatch, "agent-memory:memory/middle", seed=0)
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
