"""Scratch home folders that stand for a person's machines, and a carrier between their hubs."""

import json
import os
import random
import re
from pathlib import Path

REMOTE = "git@github.com:ada/studio.git"
STUDIO = "claude-code@github.com/ada/studio"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def texts(folder):
    files = (each for each in sorted(folder.rglob("*")) if each.is_file())
    return {each.relative_to(folder).as_posix(): each.read_text() for each in files}


class Machine:
    def __init__(self, home, memadmin, monkeypatch):
        self.home = home
        self.hub = home / "Dropbox/memory"
        self.hub.parent.mkdir(parents=True)
        self._memadmin = memadmin
        self._monkeypatch = monkeypatch

    def use(self):
        self._monkeypatch.setenv("HOME", str(self.home))
        self._monkeypatch.delenv("MEMADMIN_STATE_DIR", raising=False)

    def __call__(self, *arguments):
        self.use()
        return self._memadmin("store", *arguments)

    def sync(self, *options):
        both_ways = ("--two-way", "--delete", "--execute", "--json")
        return self("sync", "machine:", f"hub:{self.hub}", *both_ways, *options)

    def names(self):
        return list(self("inspect", "machine:", "--json").expect(0).json["byProfile"])

    def clone(self, path, remote=REMOTE):
        """Make a project, and return the folder in which Claude Code would keep its memory."""
        (self.home / path).mkdir(parents=True, exist_ok=True)
        if remote:
            write(self.home / path / ".git/config", f'[remote "origin"]\n\turl = {remote}\n')
        key = re.sub("[^A-Za-z0-9]", "-", str(self.home / path))
        return self.home / ".claude/projects" / key / "memory"

    def list_projects(self, *paths):
        projects = {str(self.home / each): {} for each in paths}
        write(self.home / ".claude.json", json.dumps({"token": "SIGN-IN", "projects": projects}))


def remember(folder, name, text):
    """Save a note as Claude Code does: a file, and a line in the index."""
    write(folder / f"{name}.md", text)
    index, line = folder / "MEMORY.md", f"- [{name}]({name}.md)\n"
    lines = index.read_text() if index.exists() else ""
    if f"({name}.md)" not in lines:
        index.write_text(lines + line)


def forget(folder, name):
    (folder / f"{name}.md").unlink()
    lines = (folder / "MEMORY.md").read_text().splitlines(keepends=True)
    (folder / "MEMORY.md").write_text("".join(e for e in lines if f"({name}.md)" not in e))


class Carrier:
    """Keeps two folders alike, one file at a time and in any order.

    Of a file that changed in both, it keeps one version as a conflict copy, named as some real
    carrier would. It can also leave a file half written, until its next step with that file.
    """

    MARKS = (".sync-conflict-20260101-{:06}-ABCDEFG", " (ada's conflicted copy 2026-01-01 {})")

    def __init__(self, one, other, seed=0):
        self.folders = one, other
        self.random = random.Random(seed)
        self._agreed = {}
        self._half_written = {}  # by path: the half, and the whole
        self._copies = 0

    def waiting(self):
        names = {e.relative_to(f) for f in self.folders for e in f.rglob("*") if e.is_file()}
        names |= self._agreed.keys()
        return sorted(n for n in names if {*self._contents(n)} != {self._agreed.get(n)})

    def carry_all(self, only=lambda name: True):
        while names := [each for each in self.waiting() if only(each.as_posix())]:
            for name in names:
                self.carry(name)

    def carry_some(self):
        for name in self.random.sample(names := self.waiting(), self.random.randint(0, len(names))):
            self.carry(name, half=self.random.random() < 0.15)

    def carry(self, name, *, half=False):
        for path in (folder / name for folder in self.folders):
            if written := self._half_written.pop(path, None):
                assert path.read_bytes() == written[0], f"{path} was changed while it arrived"
                path.write_bytes(written[1])
        contents = self._contents(name)
        changed = [each for each in contents if each != self._agreed.get(name)]
        self.random.shuffle(changed)
        winner, *losers = [each for each in dict.fromkeys(changed) if each is not None] or [None]
        if not changed:
            return
        for loser in losers:
            self._copies += 1
            mark = self.random.choice(self.MARKS).format(self._copies)
            folder = self.folders[contents.index(loser)]
            (folder / name.with_stem(name.stem + mark)).write_bytes(loser)
        self._agreed[name] = winner
        for path, content in zip((f / name for f in self.folders), contents, strict=True):
            if winner is None:
                path.unlink(missing_ok=True)
            elif content != winner:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(winner[: len(winner) // 2] if half else winner)
                if half:
                    self._half_written[path] = winner[: len(winner) // 2], winner

    def _contents(self, name):
        paths = (folder / name for folder in self.folders)
        return [each.read_bytes() if each.is_file() else None for each in paths]


def make_old(path):
    os.utime(Path(path), (1e9, 1e9))
