"""Who may use a file that memadmin puts in a store: the same people as for the store's own."""

import os
import stat
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from memadmin.base import ownership

_FILES_ASKED = 32
_FOLDER_FLAGS = os.O_RDONLY | getattr(os, "O_DIRECTORY", 0) | getattr(os, "O_NOFOLLOW", 0)


class Permissions(NamedTuple):
    mode: int
    group: int

    @classmethod
    def of(cls, facts: os.stat_result) -> "Permissions":
        return cls(facts.st_mode & 0o777, facts.st_gid)

    def give(self, descriptor: int, owner: ownership.Owner | None) -> None:
        """If the group cannot be set, the group that the file has gets no more than everyone."""
        if os.name != "posix":
            return
        ownership.give(descriptor, owner)
        mode, now = self.mode, os.fstat(descriptor)
        if now.st_gid != self.group:
            try:
                os.fchown(descriptor, -1, self.group)
            except OSError:
                mode = (mode & ~stat.S_IRWXG) | (mode & (mode << 3) & stat.S_IRWXG)
        if stat.S_IMODE(now.st_mode) != mode:
            with suppress(OSError):  # some file systems have no modes
                os.fchmod(descriptor, mode)


def usual_in(folder: str) -> Permissions | None:
    """Return the permissions that most of a folder's files have, or None if it has no files."""
    found: Counter[Permissions] = Counter()
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        visible = (each for each in entries if not each.name.startswith("."))
        for entry in islice((e for e in visible if e.is_file(follow_symlinks=False)), _FILES_ASKED):
            facts = entry.stat(follow_symlinks=False)
            found[Permissions(facts.st_mode & 0o066 | 0o600, facts.st_gid)] += 1
    return max(found, key=lambda each: (found[each], -each.mode), default=None)


def for_a_first_file(folder: str) -> Permissions:
    """With no file to go by, only the folder's group gets what the folder gives it."""
    facts = Path(folder).stat()
    return Permissions(facts.st_mode & 0o060 | 0o600, facts.st_gid)


def create_subfolder(path: str, owner: ownership.Owner | None) -> None:
    """Make a folder with the permissions of the one above it, unless it exists."""
    if Path(path).is_dir():
        return
    ownership.create_folder(path, owner)
    if os.name == "posix":
        above = Path(path).parent.stat()
        descriptor = os.open(path, _FOLDER_FLAGS)
        try:
            Permissions(stat.S_IMODE(above.st_mode) | 0o700, above.st_gid).give(descriptor, None)
        finally:
            os.close(descriptor)
