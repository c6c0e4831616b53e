"""The projects on this machine, and the name by which every machine knows each.

Of the clones of one remote, one is the main clone. It is known by the remote, and a folder in it by
`REMOTE:FOLDER`. Any other project is known by its path, with ~ for the home folder.

A main clone stays so while it has that remote. If its folder is gone, another clone takes over, and
the project counts as moved. If there is none, the name stays with the memory that is left.

The settings can say that one remote, or a folder that has none, counts as another remote.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from memadmin.config import variables
from memadmin.kinds.shared.finding import home, portable
from memadmin.machine import projects_file
from memadmin.machine.projects_file import Past, Saved
from memadmin.machine.remotes import is_a_path
from memadmin.machine.repositories import Repositories, repositories_below
from memadmin.model.paths import stays_inside


class ChangedRemote(NamedTuple):
    """A folder that was known by another remote. It may be renamed, a fork or a new project."""

    folder: Path
    before: str
    now: str  # its path, if it has no remote


class Projects:
    def __init__(self, used: Iterable[Path], counts_as: Mapping[str, str]) -> None:
        """`used` are the folders in which a program has been used. Some may be gone."""
        self._counts_as = counts_as
        self._file = variables.machine_dir() / "projects.json"
        self._saved = projects_file.read(self._file)
        self._git = Repositories()
        resolved = {each.resolve() for each in used}
        self._folders = {*resolved, *self._saved.folders}
        self._gone = {each for each in self._folders if not os.path.isdir(each)}  # noqa: PTH112
        # A link to where a folder has moved does not count as the folder.
        self._gone |= {each for each in self._folders - resolved if each.resolve() != each}
        self._pasts = dict(self._saved.folders)
        self._moved: dict[Path, str] = {}  # the remote of each project, by its old folder
        # Each main clone by its remote, and the reverse. Only `_choose_main_clone` adds to them.
        self._main_clones: dict[str, Path] = {}
        self._remotes_of_main_clones: dict[Path, str] = {}

        tops = set(map(self._top_of, self._folders - self._gone))
        for remote, clones in self._by_remote(tops).items():
            self._choose_main_clone(remote, clones)
        for remote, folders in self._gone_main_clones().items():
            main = self._find_main_clone(remote) or self._choose_main_clone(remote, folders)
            for folder in (each for each in folders if each != main):
                self._note_move(folder, main, remote)

    def known(self) -> list[Path]:
        return sorted(self._folders)

    def is_here(self, project: Path) -> bool:
        return project not in self._gone

    def has_moved(self, project: Path) -> bool:
        """Such a folder has the same name as the one to which the project has moved."""
        return project in self._moved

    def name_of(self, project: Path) -> str:
        top = self._top_of(project)
        remote = self._remotes_of_main_clones.get(top) or self._moved.get(top)
        return _name_below(remote, top, project) if remote else portable(project)

    def all_names_of(self, project: Path) -> set[str]:
        """Return its path and its remote, and all that it is remembered to have had."""
        top = self._top_of(project)
        if top not in self._pasts and project in self._gone:  # it may have been in a repository
            top = next((each for each in project.parents if each in self._pasts), top)
        names = {portable(project)}
        for folder in {project, top}:
            past = self._past_until_now(folder)
            names.update(_name_below(e, folder, project) for e in (*past.names, *past.aliases))
        return names

    def named(self, name: str) -> Path | None:
        """Return the folder of the project of that name, if it is on this machine."""
        if is_a_path(name):
            top, below = home().resolve(), name.removeprefix("~").removeprefix("/")
        else:
            remote, _, below = name.partition(":")
            if not (clone := self._find_main_clone(remote)):
                return None
            top = clone
        if below and not stays_inside(below):
            return None
        project = top / below
        if not (project.is_dir() and self.name_of(project.resolve()) == name):
            return None
        # A clone that would have its remote's name is not the project of that path elsewhere.
        own_remote = is_a_path(name) and self._remote_of(project)
        return None if own_remote and own_remote not in self._main_clones else project

    def changed_remotes(self) -> Iterator[ChangedRemote]:
        """Yield the changes of which the settings say nothing. A folder's latest comes first."""
        for folder, past in self._pasts.items():
            if not past.names:
                continue
            now = self._own_name(folder) if self.is_here(folder) else past.names[-1]
            if now in self._counts_as:
                continue
            for before in map(self._counted, reversed(past.names)):
                if before != now and not is_a_path(before):
                    yield ChangedRemote(folder, before, now)

    def save(self, with_stores: Iterable[Path]) -> None:
        """Remember the names. Forget a folder once it is gone and has left no store behind."""
        left_stores = self._gone.intersection(with_stores)
        forgotten = self._gone - {e for project in left_stores for e in (project, *project.parents)}
        folders = {*self._pasts, *map(self._top_of, self._folders)} - forgotten
        pasts = {folder: self._past_until_now(folder) for folder in folders}
        saved = Saved(
            clones={remote: clone for remote, clone in self._main_clones.items() if clone in pasts},
            folders={folder: past for folder, past in pasts.items() if past != Past()},
        )
        if saved != self._saved:
            projects_file.write(self._file, saved)
            self._saved = saved

    def _find_main_clone(self, remote: str) -> Path | None:
        """If no known folder is a clone of the remote, search the home folder for one."""
        if remote not in self._main_clones and (clones := self._clones_in_home.get(remote)):
            self._choose_main_clone(remote, clones)
        return self._main_clones.get(remote)

    def _choose_main_clone(self, remote: str, clones: Iterable[Path]) -> Path:
        """Prefer the clone that had the name, then one whose folder is named as git would."""
        had_it, usual = self._saved.clones.get(remote), remote.rpartition("/")[2]
        main = min(clones, key=lambda e: (e != had_it, e.name.lower() != usual, len(str(e)), e))
        self._main_clones[remote], self._remotes_of_main_clones[main] = main, remote
        self._folders.add(main)
        return main

    def _gone_main_clones(self) -> dict[str, list[Path]]:
        gone: dict[str, list[Path]] = {}
        for folder, past in self._saved.folders.items():
            if past.names and folder in self._gone:
                gone.setdefault(self._counted(past.names[-1]), []).append(folder)
        return {name: folders for name, folders in gone.items() if not is_a_path(name)}

    def _note_move(self, old: Path, new: Path, remote: str) -> None:
        self._moved[old] = remote
        before, since = self._pasts[old], self._pasts.get(new, Past())
        self._pasts[new] = Past(
            _each_once(*before.names, *since.names),
            _each_once(*before.aliases, portable(old), *since.aliases),
        )

    def _past_until_now(self, folder: Path) -> Past:
        past = self._pasts.get(folder, Past())
        name = self._remotes_of_main_clones.get(folder)
        if past.names and not name and self.is_here(folder):  # it is a main clone no longer
            name = portable(folder)
        own = self._git.remote_of(folder) or self._git.remote_of_worktree(folder)
        remotes = (own, self._counted(own)) if own and self.is_here(folder) else ()
        return Past(
            _each_once(*past.names, name),
            _each_once(*past.aliases, *(each for each in remotes if each != name)),
        )

    def _top_of(self, project: Path) -> Path:
        if project in self._gone or (self._counts_as and portable(project) in self._counts_as):
            return project
        return self._git.top_of(project) or project

    def _counted(self, name: str) -> str:
        return self._counts_as.get(name, name)

    def _own_name(self, top: Path) -> str:
        return self._git.remote_of(top) or portable(top)

    def _remote_of(self, top: Path) -> str | None:
        """Return the remote that the folder counts as a clone of."""
        name = self._counted(self._own_name(top))
        return None if is_a_path(name) else name

    def _by_remote(self, tops: Iterable[Path]) -> dict[str, list[Path]]:
        clones: dict[str, list[Path]] = {}
        for top in tops:
            if remote := self._remote_of(top):
                clones.setdefault(remote, []).append(top)
        return clones

    @cached_property
    def _clones_in_home(self) -> dict[str, list[Path]]:
        return self._by_remote(repositories_below(home().resolve()))


def _name_below(name_of_top: str, top: Path, project: Path) -> str:
    if project == top:
        return name_of_top
    separator = "/" if is_a_path(name_of_top) else ":"
    return f"{name_of_top}{separator}{project.relative_to(top).as_posix()}"


def _each_once(*names: str | None) -> tuple[str, ...]:
    """Of a name that comes twice, keep the later."""
    return tuple(reversed(dict.fromkeys(filter(None, reversed(names)))))
