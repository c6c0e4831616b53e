"""The projects on this machine, and the name by which every machine knows each.

A repository is known by its remote, and a folder in it by `REMOTE:FOLDER`. Any other project is
known by its path, with ~ for the home folder. So is a second clone of one remote.
"""

import json
import os
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from memadmin.base import files, json_input, textinput
from memadmin.base.errors import MemadminError
from memadmin.config import variables
from memadmin.kinds.shared.finding import home, portable, text_of_settings
from memadmin.machine.remotes import name_of_remote, remote_in
from memadmin.model.paths import stays_inside

VERSION = 1
_MAX_FILE_BYTES = 4 << 20

# The search for a clone in which no program has been used yet.
_DEEPEST_SEARCH = 5
_MOST_FOLDERS_SEARCHED = 20_000
_NOT_SEARCHED = {"node_modules", "Library", "AppData", "Applications", "Music", "Pictures"}


class Projects:
    def __init__(self, known: Iterable[Path]) -> None:
        """`known` are the folders in which a program has been used. Some may be gone."""
        self._file = variables.machine_dir() / "projects.json"
        self._kept = _read(self._file)
        self._known = {*(each.resolve() for each in known), *self._kept.values()}
        self._holders: dict[str, Path] = {}  # the clone that each remote's name stands for
        self._remotes: dict[Path, str] = {}  # the reverse
        roots = {root for each in self._known if (root := _repository_of(each))}
        self._choose_holders(roots)
        for remote, clone in self._kept.items():
            if not (remote in self._holders or clone.exists() or self._clone_of(remote)):
                self._hold(remote, clone)  # the project is gone, but its memory may not be

    def known(self) -> list[Path]:
        return sorted(self._known)

    def name_of(self, project: Path) -> str:
        root = _repository_of(project) or project
        if not (remote := self._remotes.get(root)):
            return portable(project)
        return remote if project == root else f"{remote}:{project.relative_to(root).as_posix()}"

    def named(self, name: str) -> Path | None:
        """Return the folder of the project of that name, if it is on this machine."""
        if name.startswith(("~", "/")):
            root, below = home().resolve(), name.removeprefix("~").removeprefix("/")
        else:
            remote, _, below = name.partition(":")
            if not (clone := self._holders.get(remote) or self._clone_of(remote)):
                return None
            root = clone
        if below and not stays_inside(below):
            return None
        project = root / below
        if not (project.is_dir() and self.name_of(project.resolve()) == name):
            return None
        # A clone that would have its remote's name is not the project of that path elsewhere.
        own_remote = _repository_of(project) not in self._remotes and self._remote_of(project)
        return None if own_remote and own_remote not in self._holders else project

    def keep_names(self) -> None:
        """Save which clone has each name, so that a later clone does not take it."""
        if self._holders != self._kept:
            clones = {remote: str(clone) for remote, clone in sorted(self._holders.items())}
            files.make_private_dir(self._file.parent)
            document = {"version": VERSION, "clones": clones}
            files.replace(self._file, json.dumps(document, indent=2).encode())
            self._kept = dict(self._holders)

    def _choose_holders(self, roots: Iterable[Path]) -> None:
        for remote, clones in self._by_remote(roots).items():
            self._hold(remote, self._best(remote, clones))

    def _clone_of(self, remote: str) -> Path | None:
        if clones := self._clones_in_home.get(remote):
            self._hold(remote, self._best(remote, clones))
        return self._holders.get(remote)

    def _hold(self, remote: str, clone: Path) -> None:
        self._holders[remote], self._remotes[clone] = clone, remote
        self._known.add(clone)

    def _best(self, remote: str, clones: list[Path]) -> Path:
        """Prefer the clone that had the name, then one whose folder is named as git would."""
        usual = remote.rpartition("/")[2]
        return min(
            clones,
            key=lambda each: (
                each != self._kept.get(remote),
                each.name.lower() != usual,
                len(str(each)),
                each,
            ),
        )

    @cached_property
    def _clones_in_home(self) -> dict[str, list[Path]]:
        return self._by_remote(_repositories_below(home().resolve()))

    def _by_remote(self, roots: Iterable[Path]) -> dict[str, list[Path]]:
        clones: dict[str, list[Path]] = {}
        for root in roots:
            if remote := self._remote_of(root):
                clones.setdefault(remote, []).append(root)
        return clones

    def _remote_of(self, root: Path) -> str | None:
        """A linked worktree has none: its git folder has no config."""
        git = root / ".git"
        if git.is_file():  # a submodule, or a worktree
            git = root / text_of_settings(git).removeprefix("gitdir:").strip().replace("\0", "")
        url = remote_in(text_of_settings(git / "config"), self._users_git_config)
        return name_of_remote(url) if url else None

    @cached_property
    def _users_git_config(self) -> str:
        return "\n".join(text_of_settings(home() / f) for f in (".config/git/config", ".gitconfig"))


def _repository_of(folder: Path) -> Path | None:
    """A folder that is gone may have been a repository of its own, so it counts as in none."""
    above = (folder, *folder.parents) if os.path.isdir(folder) else ()  # noqa: PTH112
    return next((each for each in above if os.path.exists(f"{each}/.git")), None)  # noqa: PTH110


def _repositories_below(top: Path) -> Iterator[Path]:
    """Look through the nearest folders first, but not inside a repository other than the top."""
    waiting = deque([(top, 0)])
    for _ in range(_MOST_FOLDERS_SEARCHED):
        if not waiting:
            return
        folder, depth = waiting.popleft()
        with suppress(OSError):
            if is_repository := (folder / ".git").exists():
                yield folder
            if depth < _DEEPEST_SEARCH and not (is_repository and depth):
                waiting.extend((folder / name, depth + 1) for name in _subfolders(folder))


def _subfolders(folder: Path) -> list[str]:
    with os.scandir(folder) as entries:
        names = [each.name for each in entries if each.is_dir(follow_symlinks=False)]
    return sorted(name for name in names if not name.startswith(".") and name not in _NOT_SEARCHED)


def _read(file: Path) -> dict[str, Path]:
    if not file.exists():
        return {}
    data = textinput.read_bytes(file, what="the list of projects", limit=_MAX_FILE_BYTES)
    with suppress(ValueError, TypeError):
        match json_input.loads(data):
            case {"version": version, "clones": dict(clones)} if version == VERSION:
                return {remote: Path(clone) for remote, clone in clones.items()}
    raise MemadminError(
        f"{file} is damaged, or was written by a later version of memadmin",
        code="not-understood",
        hint="Upgrade memadmin, or delete the file. It only says which clone has a remote's name.",
    )
