"""Lists, reads and deletes the files below a folder, and never follows a link out of it."""

import errno
import os
import re
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from memadmin.base import files
from memadmin.base.errors import MemadminError
from memadmin.formats.base import LeftOut, Record
from memadmin.formats.folder import FolderFormat
from memadmin.formats.tool_files import is_tool_file
from memadmin.stores.base import Listed
from memadmin.stores.open_folder import LastFolder, OpenFolder

MAX_FILE_BYTES = 64 << 20

# A file's size, times and inode stand for its content, unless it changed so recently that it
# could change again within the same tick of the file system's clock. A tick is at most some
# hundredths of a second, unless the times are whole seconds: FAT's tick is two of them.
UNTRUSTED_FOR_SECONDS = 0.1
_LONGEST_TICK_NS = 2_000_000_000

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
        self.allows_large_tool_files = False
        self._prefix = os.path.join(root, "")
        # What the last listing found besides records.
        self.folders: dict[str, tuple[int, int]] = {}  # the device and inode of each, by name
        self.drafts: list[str] = []  # paths that a killed run left behind
        self.left_out: list[LeftOut] = []
        self._links: set[str] = set()
        self._last_folder = LastFolder()

    def close(self) -> None:
        self._last_folder.close()

    def listing(self) -> Iterator[Listed]:
        self.close()
        self.folders, self.drafts, self.left_out, self._links = {}, [], [], set()
        trusted_before = time.time_ns() - int(UNTRUSTED_FOR_SECONDS * 1e9)
        long_ago = (
            trusted_before - _LONGEST_TICK_NS
        )  # most files are this old, which is quick to see
        pending = [""] if self._root.exists() else []
        while pending:
            for name, facts in self._files_in(pending.pop(), pending):
                size, modified, changed = facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns
                is_large = size > MAX_FILE_BYTES
                if is_large and not (self.allows_large_tool_files and is_tool_file(name)):
                    raise _too_large(self._prefix + name)
                if (
                    is_large
                    or max(modified, changed) < long_ago
                    or (max(_tick_ends(modified), _tick_ends(changed)) < trusted_before)
                ):
                    yield Listed(name, f"{size}:{modified}:{changed}:{facts.st_ino}")
                elif record := self.read(name):
                    yield Listed.of(record)

    def read(self, name: str) -> Record | None:
        """Read a listed file. Return None if it is no longer a file of this store."""
        try:
            descriptor = self._open(name)
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
                return None
            raise OSError(error.errno, error.strerror, self._prefix + name) from None
        if descriptor is None:
            return None
        try:
            facts = os.fstat(descriptor)
            if not stat.S_ISREG(facts.st_mode):
                return None
            data = b""
            while len(data) <= MAX_FILE_BYTES and (more := os.read(descriptor, _chunk(facts))):
                data += more
        finally:
            os.close(descriptor)
        if len(data) > MAX_FILE_BYTES:
            raise _too_large(self._prefix + name)
        return self._format.file_record(name, data, datetime.fromtimestamp(facts.st_mtime, UTC))

    def delete(self, name: str, *, only_if: Callable[[Record], bool]) -> bool:
        """Delete a listed file if it still passes `only_if`. Nothing is deleted through a link."""
        folder, _, file_name = name.rpartition("/")
        record = None if name in self._links else self.read(name)
        if not (record and only_if(record) and (opened := self._open_listed_folder(folder))):
            return False
        try:
            os.unlink(opened.name_of(file_name), dir_fd=opened.descriptor)
        except FileNotFoundError:
            return False
        except OSError as error:
            raise opened.with_full_path(error, file_name) from None
        return True

    def _files_in(self, folder: str, pending: list[str]) -> list[tuple[str, os.stat_result]]:
        """Return a folder's files, and its links to files of the store. Queue its subfolders."""
        found = []
        start = f"{folder}/" if folder else ""
        with closing(OpenFolder(self._prefix + folder)) as opened:
            for entry in opened.entries():
                name = start + entry.name
                try:
                    facts = entry.stat(follow_symlinks=False)
                except FileNotFoundError:
                    continue
                except OSError as error:
                    raise opened.with_full_path(error, entry.name) from None
                if not self._belongs(name, facts):
                    continue
                if stat.S_ISDIR(facts.st_mode):
                    self.folders[name] = facts.st_dev, facts.st_ino
                    pending.append(name)
                elif name.endswith(files.DRAFT_SUFFIX) and is_draft(entry.name, folder):
                    self.drafts.append(self._prefix + name)
                elif stat.S_ISREG(facts.st_mode):
                    found.append((name, facts))
                elif not stat.S_ISLNK(facts.st_mode):
                    self.left_out.append(LeftOut(name, "not a file"))
                elif path := self._follow(name):
                    self._links.add(name)
                    found.append((name, os.lstat(path)))
                else:
                    reason = "a symbolic link that does not lead to a file of this store"
                    self.left_out.append(LeftOut(name, reason))
        return found

    def _belongs(self, name: str, facts: os.stat_result) -> bool:
        """Whether a file or folder is part of the store. Some stores share their folder."""
        return True

    def _open(self, name: str) -> int | None:
        folder, _, file_name = name.rpartition("/")
        if name not in self._links and (opened := self._open_listed_folder(folder)):
            return os.open(opened.name_of(file_name), _READ_FLAGS, dir_fd=opened.descriptor)
        path = self._follow(name)
        return os.open(path, _READ_FLAGS) if path else None

    def _open_listed_folder(self, folder: str) -> OpenFolder | None:
        """Return None if something else, such as a link, has taken the folder's place."""
        path = self._prefix + folder
        was_checked = self._last_folder.holds(path)
        opened = self._last_folder.open(path)
        if was_checked or not folder or opened.device_and_inode() == self.folders.get(folder):
            return opened
        self._last_folder.close()
        return None

    def _follow(self, name: str) -> str | None:
        """Return the file that a path leads to through any links, if that is inside the store."""
        path = os.path.realpath(self._prefix + name)
        return path if path.startswith(self._prefix) and os.path.isfile(path) else None


def _tick_ends(time_ns: int) -> int:
    return time_ns if time_ns % 1_000_000_000 else time_ns + _LONGEST_TICK_NS


def _chunk(facts: os.stat_result) -> int:
    """Return how much to read at once: as a rule the whole file, though it may still grow."""
    return min(max(facts.st_size, 4096), MAX_FILE_BYTES)


def is_draft(file_name: str, folder: str) -> bool:
    """At the top, any such name counts: version 0.1.0 made its drafts there, with other names."""
    return bool(_DRAFT.fullmatch(file_name)) if folder else file_name.startswith(files.DRAFT_PREFIX)


def _too_large(path: str) -> MemadminError:
    return MemadminError(
        f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB for one memory",
        code="too-large",
        hint="Check that this folder is a memory store, or move the file out of it.",
    )
