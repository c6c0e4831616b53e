"""Adds and replaces a folder's files. No program ever sees half a file, even after a power cut.

Each file is written as a hidden draft, flushed to disk, and only then given its name. Flushing is
the slow part, so it is done for many files at once.
"""

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from memadmin.base import files, ownership, times
from memadmin.base.errors import MemadminError
from memadmin.kinds.shared.files import permissions
from memadmin.kinds.shared.files.flusher import Flusher
from memadmin.kinds.shared.files.format import bytes_of
from memadmin.kinds.shared.files.open_folder import LastFolder, OpenFolder
from memadmin.kinds.shared.files.permissions import Permissions
from memadmin.kinds.store import CHANGED_MEANWHILE, Rejected, Stored
from memadmin.model.paths import stays_inside
from memadmin.model.record import Record
from memadmin.model.tool_files import is_tool_file

_DRAFT_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


class _File(NamedTuple):
    """A record as the system calls need it."""

    record: Record
    folder: str
    name: str  # within that folder, as is its draft's name
    draft: str
    data: bytes
    modified: float | None


class FolderWriter:
    """Writes one batch. It caches which folders exist, so use a new writer for each batch."""

    def __init__(self, root: Path) -> None:
        self._prefix = os.path.join(root, "")
        self._exists: dict[str, bool] = {"": True}  # by folder; blocked ones are not in it
        self._last_folder = LastFolder()
        self._permissions: dict[str, Permissions] = {}  # of new files, by folder
        self._cleared: Set[str] | None = None

    @cached_property
    def _owner(self) -> ownership.Owner | None:
        return ownership.to_inherit(Path(self._prefix))

    def obstacle(self, name: str) -> str | None:
        """Say why no file of this name can be made."""
        folder = name.rpartition("/")[0]
        if reason := _fault_in_name(name) or self._obstacle_above(folder):
            return reason
        is_taken = self._exists[folder] and os.path.lexists(self._prefix + name)
        return self._what_has_the_name(name) if is_taken and not self._is_cleared(name) else None

    def count_as_cleared(self, names: Set[str]) -> None:
        """Have `obstacle` take these files as gone, and the folders that they leave empty."""
        self._cleared = names
        self._exists |= dict.fromkeys(names, False)

    def _is_cleared(self, name: str) -> bool:
        if self._cleared is None:
            return False
        path = self._prefix + name
        if os.path.islink(path) or not os.path.isdir(path) or is_tool_file(name):
            return name in self._cleared
        return all(self._is_cleared(f"{name}/{each}") for each in os.listdir(path))

    def make_folder(self, folder: str) -> None:
        """Make a folder and its parents, unless a file or a link is in the way."""
        if not _can_be_encoded(folder) or self._in_the_way(folder):
            return
        missing = []
        while not self._exists[folder]:
            missing.append(folder)
            folder = folder.rpartition("/")[0]
        for each in reversed(missing):
            permissions.create_subfolder(self._prefix + each, self._owner)
            self._exists[each] = True

    def write(self, records: Sequence[Record]) -> Iterator[Stored | Rejected]:
        return self._write_batch(records, self._draft_new_file, self._publish)

    def replace(
        self, records: Sequence[Record], *, may_replace: Callable[[str], bool]
    ) -> Iterator[Stored | Rejected]:
        """Overwrite files, keeping each one's mode and owner.

        `may_replace` is asked about each name just before its new file takes the old one's place.
        """

        def publish(file: _File, folder: OpenFolder) -> Stored | Rejected:
            draft, name = folder.name_of(file.draft), folder.name_of(file.name)
            if not may_replace(file.record.id):
                os.unlink(draft, dir_fd=folder.descriptor)
                return Rejected(CHANGED_MEANWHILE)
            try:
                os.replace(draft, name, src_dir_fd=folder.descriptor, dst_dir_fd=folder.descriptor)
            except OSError as error:
                raise self._error_for(file.record, error) from None
            return Stored(file.record)

        return self._write_batch(records, self._draft_replacement, publish)

    def _write_batch(
        self,
        records: Sequence[Record],
        make_draft: Callable[[_File], _File | Rejected],
        publish: Callable[[_File, OpenFolder], Stored | Rejected],
    ) -> Iterator[Stored | Rejected]:
        prepared = list(map(_file_for, records, files.draft_names()))
        drafted: list[_File | Rejected] = []
        published = 0
        try:
            failure = None
            with closing(Flusher()) as flusher:
                try:
                    for each in prepared:
                        file = each if isinstance(each, Rejected) else make_draft(each)
                        drafted.append(file)
                        if isinstance(file, _File):
                            flusher.add(self._path_of_draft(file))
                except OSError as error:  # such as a full disk: still keep the files that are whole
                    failure = self._error_for(records[len(drafted)], error)
                flusher.finish()
            for file in drafted:
                outcome = file if isinstance(file, Rejected) else publish(file, self._open(file))
                published += 1
                yield outcome
            files.flush_names([self._prefix + each for each, made in self._exists.items() if made])
            if failure:
                raise failure
        finally:
            self._last_folder.close()
            for file in drafted[published:]:
                if isinstance(file, _File):
                    Path(self._path_of_draft(file)).unlink(missing_ok=True)

    def _draft_new_file(self, file: _File) -> _File | Rejected:
        if reason := self._obstacle_above(file.folder):
            return Rejected(reason)
        if not self._exists[file.folder]:
            self.make_folder(file.folder)
        self._write_draft(file, self._for_files_in(file.folder), self._owner)
        return file

    def _draft_replacement(self, file: _File) -> _File | Rejected:
        if reason := self._obstacle_above(file.folder):
            return Rejected(reason)
        try:
            old = os.lstat(self._prefix + file.record.id)
        except FileNotFoundError:
            return Rejected(CHANGED_MEANWHILE)
        if not stat.S_ISREG(old.st_mode):
            return Rejected("the target has a symbolic link or a folder of that name")
        if not old.st_mode & stat.S_IWUSR:
            return Rejected("the target's file is read-only")
        self._write_draft(file, Permissions.of(old), ownership.Owner(old.st_uid, old.st_gid))
        return file

    def _write_draft(self, file: _File, given: Permissions, owner: ownership.Owner | None) -> None:
        """Write it in the file's own folder, since the top folder may be on another volume."""
        folder = self._open(file)
        name = folder.name_of(file.draft)
        descriptor = os.open(name, _DRAFT_FLAGS, 0o600, dir_fd=folder.descriptor)
        try:
            try:
                given.give(descriptor, owner)
                unwritten = memoryview(file.data)
                while unwritten:
                    unwritten = unwritten[os.write(descriptor, unwritten) :]
            finally:
                os.close(descriptor)
            if file.modified is not None:
                os.utime(name, (file.modified, file.modified), dir_fd=folder.descriptor)
        except BaseException:
            with suppress(OSError):
                os.unlink(name, dir_fd=folder.descriptor)
            raise

    def _for_files_in(self, folder: str) -> Permissions:
        """Go by the files of the nearest folder that has any."""
        asked = []
        while not (found := self._permissions.get(folder)):
            asked.append(folder)
            if found := permissions.usual_in(self._prefix + folder):
                break
            if not folder:
                found = permissions.for_a_first_file(self._prefix)
                break
            folder = folder.rpartition("/")[0]
        self._permissions |= dict.fromkeys(asked, found)
        return found

    def _publish(self, file: _File, folder: OpenFolder) -> Stored | Rejected:
        draft = folder.name_of(file.draft)
        try:
            files.publish(draft, folder.name_of(file.name), folder=folder.descriptor)
        except FileExistsError:
            os.unlink(draft, dir_fd=folder.descriptor)
            return Rejected(self._what_has_the_name(file.record.id))
        except OSError as error:
            raise self._error_for(file.record, error) from None
        return Stored(file.record)

    def _what_has_the_name(self, name: str) -> str:
        if os.path.islink(self._prefix + name):
            return "in the target it is a symbolic link, and memadmin does not write through links"
        return "the target has something else of that name"

    def _open(self, file: _File) -> OpenFolder:
        return self._last_folder.open(self._prefix + file.folder)

    def _path_of_draft(self, file: _File) -> str:
        return f"{self._prefix}{file.folder}/{file.draft}"

    def _error_for(self, record: Record, error: OSError) -> OSError:
        """Return the error with the path of the record's file, and not that of its draft."""
        return OSError(error.errno, error.strerror, self._prefix + record.id)

    def _obstacle_above(self, folder: str) -> str | None:
        if folder not in self._exists and (blocker := self._in_the_way(folder)):
            return f"{blocker} in the target is a file or a symbolic link, not a folder"
        return None

    def _in_the_way(self, folder: str) -> str | None:
        """Return the first part of a folder's path that is there, but is not a real folder."""
        unchecked = []
        while folder not in self._exists:
            unchecked.append(folder)
            folder = folder.rpartition("/")[0]
        if not self._exists[folder]:
            self._exists |= dict.fromkeys(unchecked, False)
            return None
        for each in reversed(unchecked):
            try:
                if not stat.S_ISDIR(os.lstat(self._prefix + each).st_mode):
                    return each
                self._exists[each] = True
            except FileNotFoundError:
                self._exists[each] = False
        return None


def _file_for(record: Record, draft: str) -> _File | Rejected:
    if reason := _fault_in_name(record.id):
        return Rejected(reason)
    folder, _, name = record.id.rpartition("/")
    time = times.parse_time(record.fields.get("modified"))
    modified = time.timestamp() if time else None
    return _File(record, folder, name, draft, bytes_of(record.fields), modified)


def _fault_in_name(name: str) -> str | None:
    if not stays_inside(name):
        return "its name leads outside the store"
    if not _can_be_encoded(name):
        return "its name holds half of a character"
    return None


def _can_be_encoded(name: str) -> bool:
    """Whether a file can have this name. If only the locale prevents that, raise an error."""
    try:
        os.fsencode(name)
    except UnicodeEncodeError:
        if (encoding := sys.getfilesystemencoding()) == "utf-8":
            return False
        raise MemadminError(
            f"the name {name!a} cannot be written in this locale, whose encoding is {encoding}",
            code="locale",
            hint="Set PYTHONUTF8=1 or LC_ALL=C.UTF-8, and run this again.",
        ) from None
    return True


def require_locale_for(names: Iterable[str]) -> None:
    """Raise now the error that writing one of these names would raise."""
    for name in names:
        _can_be_encoded(name)
