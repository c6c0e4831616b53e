"""Three machines, each with a folder and a state folder, that sync through one middle store.

Every text is a word of its own, so a word shows what became of the text.
"""

import itertools
import os
import random
import re
from pathlib import Path

from memadmin.net.transport import Transport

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


def seeds(*, usually):
    """MACHINE_SCHEDULES sets how many there are, and FIRST_SEED where they begin."""
    first = int(os.environ.get("FIRST_SEED", "0"))
    return range(first, first + int(os.environ.get("MACHINE_SCHEDULES", usually)))


def prepare_for_a_profile(service, monkeypatch):
    service.seed("other", ["so that the namespace exists"])
    # The service says the same of a deleted memory as when it fails, so memadmin asks again.
    monkeypatch.setattr(Transport, "attempts", lambda _: iter((1, 2)))


class Machines:
    """A subclass gives `sync`, which says what a sync may end with."""

    def __init__(self, memadmin, monkeypatch, middle, seed):
        self.memadmin, self.monkeypatch = memadmin, monkeypatch
        self.chance = random.Random(seed)
        self.root = Path(f"seed-{seed}")
        self.middle = middle.format(self.root)
        self.kind = ("memory-tool", "claude-code")[seed % 2]
        self.new_words = (f"word{number}" for number in itertools.count())
        self.written = set()
        self.removed = set()  # each as (file, word)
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

    def folder(self, machine):
        return f"{self.kind}:{self.root / machine}"

    def run(self, machine, *arguments):
        self.monkeypatch.setenv("MEMADMIN_STATE_DIR", str(self.root.resolve() / f"state-{machine}"))
        return self.memadmin("store", *arguments)

    def try_to_sync(self, machine, *options):
        self.story.append(f"{machine}: sync {' '.join(options)}")
        stores = self.folder(machine), self.middle
        return self.run(machine, "sync", *stores, *OPTIONS.split(), *options)

    def sync(self, machine, *options):
        raise NotImplementedError

    def require_rest(self):
        """All three have the same files, and no sync has anything left to do."""
        story = "\n".join(self.story)
        for machine in "abc":
            done = self.sync(machine)
            changes = done["created"], done["updated"], done["deleted"], done["conflicts"]
            assert changes == (0, 0, 0, []), story
        assert self.files("a") == self.files("b") == self.files("c"), story

    def require_the_heading(self):
        assert self.files("a").get(INDEX, "# Notes").startswith("# Notes"), "\n".join(self.story)
