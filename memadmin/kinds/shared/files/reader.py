"""Lists, reads and deletes the files below a folder. Only a backup may follow a link out of it."""

import errno
import os
import stat
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from memadmin.base import files
from memadmin.base.errors import MemadminError
from memadmin.kinds.shared.files.format import FolderFormat, hash_of_file
from memadmin.kinds.shared.files.open_folder import LastFolder, OpenFolder
from memadmin.kinds.shared.files.read_ahead import Content, contents_of
from memadmin.kinds.store import Listed, ListOptions
from memadmin.model import carriers
from memadmin.model.memory import LeftOut
from memadmin.model.record import Record
from memadmin.model.tool_files import is_tool_file

MAX_FILE_BYTES = 64 << 20

# A file's size, times and inode stand for its content, unless it changed so recently that it
# could change again within the same tick of the file system's clock. A tick is at most some
# hundredths of a second, unless the times are whole seconds: FAT's tick is two of them.
UNTRUSTED_FOR_SECONDS = 0.1
_LONGEST_TICK_NS = 2_000_000_000

# The same holds for a folder's times. A folder is listed only once the usual tick has ended.
_USUAL_TICK_NS = 11_000_000
_EXTRA_PASSES = 3  # over the folders that changed while they were being listed

LOST_AND_FOUND = "lost+found"  # ext4 makes one, for root alone, at the top of each volume

# Without O_NONBLOCK, a pipe that has taken a file's place would hang the run.
_READ_FLAGS = os.O_RDONLY | sum(
    getattr(os, name, 0) for name in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY")
)


_Stamp = tuple[int, int]  # a folder's times, which change when its names do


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
        self.links_left_out: set[str] = set()  # see `Overview`
        self.is_settled = True  # false if its folders never stopped changing
        self._stamps: dict[str, _Stamp] = {}  # of each folder, when it was listed
        self._links: set[str] = set()
        self._follows_links = False
        self._evicted: set[str] = set()  # the files of which only a placeholder is here
        self._last_folder = LastFolder()

    def close(self) -> None:
        self._last_folder.close()

    def listing(self, options: ListOptions) -> Iterator[Listed]:
        self.close()
        self.folders, self.drafts, self.left_out, self._links = {}, [], [], set()
        self.links_left_out, self._evicted = set(), set()
        self._follows_links = options.follows_links
        trusted_before = time.time_ns() - int(UNTRUSTED_FOR_SECONDS * 1e9)
        # Most files are this old, which is quick to see.
        long_ago = trusted_before - _LONGEST_TICK_NS
        for found in self._walk():
            for name, facts in found:
                size, modified, changed = facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns
                is_large = size > MAX_FILE_BYTES
                if is_large and not (options.allows_large_tool_files and is_tool_file(name)):
                    raise _too_large(self._prefix + name)
                if (
                    is_large
                    or (modified < long_ago and changed < long_ago)
                    or (max(_tick_ends(modified), _tick_ends(changed)) < trusted_before)
                ):
                    yield Listed(name, f"{size}:{modified}:{changed}:{facts.st_ino}")
                elif record := self.read(name):
                    yield Listed.of(record)
        self.left_out = list(dict.fromkeys(self.left_out))  # a folder may have been listed twice

    def read(self, name: str) -> Record | None:
        """Read a listed file. Return None if it is no longer a file of this store."""
        return next(self.read_many([name]), None)

    def read_many(self, names: Sequence[str]) -> Iterator[Record]:
        for name, data, modified in self._contents_of(names):
            yield self._format.file_record(name, data, datetime.fromtimestamp(modified, UTC))

    def content_hashes(self, names: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        for name, data, _ in self._contents_of(names):
            yield name, hash_of_file(name, data)

    def _contents_of(self, names: Sequence[str]) -> Iterator[Content]:
        for content in contents_of(names, self._open_to_read, MAX_FILE_BYTES):
            if len(content.data) > MAX_FILE_BYTES:
                raise _too_large(self._prefix + content.name)
            yield content

    def _open_to_read(self, name: str) -> int | None:
        if not self._may_read(name):
            return None
        self.require_on_this_disk(name)
        try:
            return self._open(name)
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
                return None
            raise OSError(error.errno, error.strerror, self._prefix + name) from None

    def require_on_this_disk(self, name: str) -> None:
        """Raise an error for a listed file of which a carrier has left only a placeholder."""
        if name in self._evicted:
            raise _not_on_this_disk(self._prefix + name)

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

    def _walk(self) -> Iterator[list[tuple[str, os.stat_result]]]:
        """Yield the files of each folder, then any new ones in the folders that changed meanwhile.

        One pass would miss a file that moves into a folder which it has already listed.
        """
        self._stamps = {}
        yielded: dict[str, str] = {}  # each folder's names, joined by NUL to save memory
        pending = [""] if self._root.exists() else []
        for _ in range(1 + _EXTRA_PASSES):
            while pending:
                found = self._files_in(folder := pending.pop(), pending)
                if before := yielded.get(folder, ""):
                    known = set(before.split("\0"))
                    found = [(name, facts) for name, facts in found if name not in known]
                yielded[folder] = "\0".join([before, *(name for name, _ in found)])
                yield found
            pending = [
                each for each, stamp in self._stamps.items() if self._has_changed(each, stamp)
            ]
            if not pending:
                break
        self.is_settled = not pending

    def _has_changed(self, folder: str, stamp: _Stamp) -> bool:
        try:
            facts = os.stat(self._prefix + folder, follow_symlinks=self._follows_links)
        except (FileNotFoundError, NotADirectoryError):
            return True
        return _stamp_of(facts) != stamp

    def _open_to_list(self, folder: str) -> OpenFolder | None:
        """Return None, and forget the folder, if it has gone or a link has taken its place."""
        self._stamps.pop(folder, None)
        try:
            opened = OpenFolder(self._prefix + folder)
        except (FileNotFoundError, NotADirectoryError):
            if not folder:
                raise
            self.folders.pop(folder, None)
            return None
        if not self._is_as_listed(folder, opened):
            opened.close()
            self.folders.pop(folder, None)
            self._leave_out_link(folder, "a link took its place while it was being listed")
            return None
        facts = opened.facts()
        self._stamps[folder] = _stamp_of(facts)
        if 0 <= (age := time.time_ns() - facts.st_ctime_ns) < _USUAL_TICK_NS:
            time.sleep((_USUAL_TICK_NS - age) / 1e9)
        return opened

    def _is_as_listed(self, folder: str, opened: OpenFolder) -> bool:
        """Whether the open folder is the store's own, and not one that a new link leads to."""
        if not folder or opened.device_and_inode() == self.folders.get(folder):
            return True
        return folder in self.folders and (
            self._follows_links or opened.is_reached_without_links(self._prefix)
        )

    def _files_in(self, folder: str, pending: list[str]) -> list[tuple[str, os.stat_result]]:
        """Return a folder's files, and its links to files of the store. Queue its subfolders."""
        found = []
        start = f"{folder}/" if folder else ""
        if not (opened := self._open_to_list(folder)):
            return []
        with closing(opened):
            contents = opened.contents()
        for own_name, facts in contents:
            name = start + own_name
            if self._follows_links and stat.S_ISLNK(facts.st_mode):
                facts = self._behind_link(name) or facts
            if (evicted := carriers.evicted_file(name)) and self._is_missing(evicted, facts):
                self._evicted.add(name := evicted)
            if not self._belongs(name, facts):
                continue
            if stat.S_ISDIR(facts.st_mode):
                self._add_folder(name, facts, pending)
            elif files.is_draft(own_name):
                self.drafts.append(self._prefix + name)
                self.left_out.append(LeftOut(name, "named like one of memadmin's drafts"))
            elif stat.S_ISREG(facts.st_mode):
                found.append((name, facts))
            elif not stat.S_ISLNK(facts.st_mode):
                self.left_out.append(LeftOut(name, "not a file"))
            elif path := self._follow(name):
                self._links.add(name)
                with suppress(FileNotFoundError):
                    found.append((name, os.lstat(path)))
            else:
                reason = "a symbolic link that does not lead to a file of this store"
                self._leave_out_link(name, reason)
        return found

    def _is_missing(self, evicted: str, placeholder: os.stat_result) -> bool:
        """Whether a placeholder is all that there is of a memory file."""
        return stat.S_ISREG(placeholder.st_mode) and not (
            is_tool_file(evicted) or os.path.lexists(self._prefix + evicted)
        )

    def _behind_link(self, name: str) -> os.stat_result | None:
        """Follow a link, unless it leads nowhere or to a folder that is listed anyway."""
        try:
            facts = os.stat(self._prefix + name)
        except OSError:
            return None
        if is_tool_file(name) or (stat.S_ISDIR(facts.st_mode) and self._leads_back(name)):
            return None
        self._links.add(name)
        return facts

    def _leads_back(self, link: str) -> bool:
        """Whether a link leads to a folder of the store, or to one that holds the link itself."""
        path = Path(self._prefix + link)
        end = path.resolve()
        if any(each.resolve().is_relative_to(end) for each in path.parents):
            return True
        is_inside = end.is_relative_to(self._root)
        return is_inside and self._belongs(end.relative_to(self._root).as_posix(), end.stat())

    def _leave_out_link(self, name: str, reason: str) -> None:
        self.left_out.append(LeftOut(name, reason))
        leads_back = os.path.isdir(self._prefix + name) and self._leads_back(name)
        if not (leads_back or is_tool_file(name)):
            self.links_left_out.add(name)

    def _add_folder(self, name: str, facts: os.stat_result, pending: list[str]) -> None:
        if name.rpartition("/")[2] == LOST_AND_FOUND and _is_empty_or_closed(self._prefix + name):
            self.left_out.append(LeftOut(name, "the file system's own folder"))
        elif self.folders.get(name) != (facts.st_dev, facts.st_ino):  # or it is listed already
            self.folders[name] = facts.st_dev, facts.st_ino
            pending.append(name)

    def _belongs(self, name: str, facts: os.stat_result) -> bool:
        """Whether a file or folder is part of the store. Some stores share their folder."""
        return True

    def _may_read(self, name: str) -> bool:
        """Whether the store may have a file of this name. No other is ever read or changed."""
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
        if was_checked or self._is_as_listed(folder, opened):
            return opened
        self._last_folder.close()
        return None

    def _follow(self, name: str) -> str | None:
        """Return the file that a path leads to through any links, if it may be read."""
        path = os.path.realpath(self._prefix + name)
        may_be_read = path.startswith(self._prefix) or (self._follows_links and name in self._links)
        return path if may_be_read and os.path.isfile(path) else None


def _stamp_of(facts: os.stat_result) -> _Stamp:
    return facts.st_mtime_ns, facts.st_ctime_ns


def _is_empty_or_closed(path: str) -> bool:
    try:
        with os.scandir(path) as entries:
            return not any(entries)
    except (PermissionError, FileNotFoundError):
        return True


def _tick_ends(time_ns: int) -> int:
    return time_ns if time_ns % 1_000_000_000 else time_ns + _LONGEST_TICK_NS


def _not_on_this_disk(path: str) -> MemadminError:
    return MemadminError(
        f"{path} cannot be read: iCloud or a similar program has left only a placeholder for it",
        code="evicted",
        hint="Download the file, and set that program to keep the whole folder on this machine.",
    )


def _too_large(path: str) -> MemadminError:
    return MemadminError(
        f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB for one memory",
        code="too-large",
        hint="Check that this folder is a memory store, or move the file out of it.",
    )
