"""Finds git repositories and reads their remotes, without running git."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from memadmin.kinds.shared.finding import home, text_of_settings
from memadmin.machine.remotes import name_of_remote, remote_in

# The search for a clone in which no program has been used yet.
_DEEPEST_SEARCH = 5
_MOST_FOLDERS_SEARCHED = 20_000
_NOT_SEARCHED = {"node_modules", "Library", "AppData", "Applications", "Music", "Pictures"}


class Repositories:
    """It remembers its answers, so use one for each run."""

    def __init__(self) -> None:
        self._tops: dict[Path, Path | None] = {}
        self._remotes: dict[Path, str | None] = {}

    def top_of(self, folder: Path) -> Path | None:
        """A folder that is gone may have been a repository of its own, so it counts as in none."""
        if folder not in self._tops:
            above = (folder, *folder.parents) if os.path.isdir(folder) else ()  # noqa: PTH112
            tops = (each for each in above if os.path.exists(f"{each}/.git"))  # noqa: PTH110
            self._tops[folder] = next(tops, None)
        return self._tops[folder]

    def remote_of(self, top: Path) -> str | None:
        """A linked worktree has none: its git folder has no config."""
        if top not in self._remotes:
            self._remotes[top] = self._remote_in(_git_folder(top))
        return self._remotes[top]

    def remote_of_worktree(self, top: Path) -> str | None:
        """Return the remote of the repository to which a linked worktree belongs."""
        git = _git_folder(top)
        common = _path_in(git / "commondir")
        return self._remote_in(git / common) if common else None

    def _remote_in(self, git: Path) -> str | None:
        url = remote_in(text_of_settings(git / "config"), self._users_git_config)
        return name_of_remote(url) if url else None

    @cached_property
    def _users_git_config(self) -> str:
        return "\n".join(text_of_settings(home() / f) for f in (".config/git/config", ".gitconfig"))


def repositories_below(top: Path) -> Iterator[Path]:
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


def _git_folder(top: Path) -> Path:
    """In a submodule or a worktree, `.git` is a file that says where the folder is."""
    git = top / ".git"
    return top / _path_in(git) if os.path.isfile(git) else git  # noqa: PTH113


def _path_in(file: Path) -> str:
    return text_of_settings(file).removeprefix("gitdir:").strip().replace("\0", "")
