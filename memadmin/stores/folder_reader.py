"""Lists and reads the files below a folder, without ever following a link out of it."""

import errno
import os
import re
import stat
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from memadmin.base import files
from memadmin.base.errors import MemadminError
from memadmin.formats.base import LeftOut, Record
from memadmin.formats.folder import FolderFormat
from memadmin.stores.base import Listed

MAX_FILE_BYTES = 64 << 20

# A file's size, times and inode stand for its content, unless it changed so recently that it
# could change again within the same tick of the file system's clock. FAT's tick is 2 seconds.
UNTRUSTED_FOR_SECONDS = 2.1

_DRAFT = re.compile(
    rf"{re.escape(files.DRAFT_PREFIX)}[0-9a-f]{{16}}{re.escape(files.DRAFT_SUFFIX)}"
)
# Without O_NONBLOCK, a pipe that has taken a file's place would hang the run.
_READ_FLAGS = os.O_RDONLY | sum(
    getattr(os, name, 0) for name in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY")
)


class FolderReader:
    """Paths here are plain strings, since pathlib would double the time that a listing takes."""

    def __init__(self, root: Path, format: FolderFormat) -> None:
        self._root = root
        self._format = format
        self._prefix = os.path.join(root, "")
        # What the last listing found besides records.
        self.folders: dict[str, tuple[int, int]] = {}  # the device and inode of each, by name
        self.drafts: list[str] = []  # paths that a killed run left behind
        self.left_out: list[LeftOut] = []
        self._links: set[str] = set()

    def listing(self) -> Iterator[Listed]:
        self.folders, self.drafts, self.left_out, self._links = {}, [], [], set()
        trusted_before = time.time_ns() - int(UNTRUSTED_FOR_SECONDS * 1e9)
        for name, facts in self._walk():
            if facts.st_size > MAX_FILE_BYTES:
                raise _too_large(self._prefix + name)
            if facts.st_mtime_ns < trusted_before and facts.st_ctime_ns < trusted_before:
                version = f"{facts.st_size}:{facts.st_mtime_ns}:{facts.st_ctime_ns}:{facts.st_ino}"
                yield Listed(name, version)
            elif record := self.read(name):
                yield Listed.of(record)

    def read(self, name: str) -> Record | None:
        """Read a listed file. Return None if it is no longer a file of this store."""
        try:
            path = self._follow(name) if name in self._links else self._path_in_same_folder(name)
            if path is None:
                return None
            descriptor = os.open(path, _READ_FLAGS)
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
                return None
            raise
        try:
            facts = os.fstat(descriptor)
            if not stat.S_ISREG(facts.st_mode):
                return None
            if facts.st_size > MAX_FILE_BYTES:
                raise _too_large(path)
            with open(descriptor, "rb", buffering=0, closefd=False) as file:
                data = file.readall()
        finally:
            os.close(descriptor)
        return self._format.file_record(name, data, datetime.fromtimestamp(facts.st_mtime, UTC))

    def _walk(self) -> Iterator[tuple[str, os.stat_result]]:
        """Yield each regular file, and each link to one inside the store."""
        pending = [""] if self._root.exists() else []
        while pending:
            folder = pending.pop()
            with os.scandir(self._prefix + folder) as found:
                entries = sorted(found, key=lambda entry: entry.name)
            for entry in entries:
                name = folder + entry.name
                try:
                    facts = entry.stat(follow_symlinks=False)
                except FileNotFoundError:
                    continue
                if stat.S_ISDIR(facts.st_mode):
                    self.folders[name] = facts.st_dev, facts.st_ino
                    pending.append(f"{name}/")
                elif entry.name.startswith(files.DRAFT_PREFIX) and _is_draft(entry.name, folder):
                    self.drafts.append(entry.path)
                elif stat.S_ISREG(facts.st_mode):
                    yield name, facts
                elif not stat.S_ISLNK(facts.st_mode):
                    self.left_out.append(LeftOut(name, "not a file"))
                elif path := self._follow(name):
                    self._links.add(name)
                    yield name, os.lstat(path)
                else:
                    reason = "a symbolic link that does not lead to a file of this store"
                    self.left_out.append(LeftOut(name, reason))

    def _follow(self, name: str) -> str | None:
        """Return the file that a link leads to, if that is inside the store."""
        path = os.path.realpath(self._prefix + name)
        return path if path.startswith(self._prefix) and os.path.isfile(path) else None

    def _path_in_same_folder(self, name: str) -> str | None:
        """Return a file's path, making sure that no link has taken the place of its folder."""
        if folder := name.rpartition("/")[0]:
            facts = os.stat(self._prefix + folder)
            if self.folders.get(folder) != (facts.st_dev, facts.st_ino):
                return self._follow(name)
        return self._prefix + name


def _is_draft(file_name: str, folder: str) -> bool:
    """At the top, any such name counts: version 0.1.0 made its drafts there, with other names."""
    return bool(_DRAFT.fullmatch(file_name)) if folder else file_name.endswith(files.DRAFT_SUFFIX)


def _too_large(path: str) -> MemadminError:
    return MemadminError(
        f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB for one memory",
        code="too-large",
        hint="Check that this folder is a memory store, or move the file out of it.",
    )
