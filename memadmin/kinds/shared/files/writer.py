"""Adds and replaces a folder's files. No program ever sees half a file, even after a power cut.

Each file is written as a hidden draft, flushed to disk, and only then given its name. Flushing is
the slow part, so it is done once for a whole batch.
"""

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from memadmin.base import files, ownership, times
from memadmin.base.errors import MemadminError
from memadmin.kinds.shared.files import permissions
from memadmin.kinds.shared.files.format import bytes_of
from memadmin.kinds.shared.files.open_folder import LastFolder, OpenFolder
from memadmin.kinds.shared.files.permissions import Permissions
from memadmin.kinds.store import CHANGED_MEANWHILE, Rejected, Stored
from memadmin.model.paths import stays_inside
from memadmin.model.record import Record
from memadmin.model.tool_files import is_tool_file

_DRAFT_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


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
        if reason := self._obstacle_on_path(name):
            return reason
        is_taken = self._exists[name.rpartition("/")[0]] and os.path.lexists(self._prefix + name)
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
        return self._write_batch(records, self._draft, self._publish)

    def replace(
        self, records: Sequence[Record], *, may_replace: Callable[[str], bool]
    ) -> Iterator[Stored | Rejected]:
        """Overwrite files, keeping each one's mode and owner.

        `may_replace` is asked about each name just before its new file takes the old one's place.
        """

        def publish(draft: str, record: Record) -> Stored | Rejected:
            folder = self._folder_of(record)
            draft, name = folder.name_of(draft), folder.name_of(record.id.rpartition("/")[2])
            if not may_replace(record.id):
                os.unlink(draft, dir_fd=folder.descriptor)
                return Rejected(CHANGED_MEANWHILE)
            try:
                os.replace(draft, name, src_dir_fd=folder.descriptor, dst_dir_fd=folder.descriptor)
            except OSError as error:
                raise self._error_for(record, error) from None
            return Stored(record)

        return self._write_batch(records, self._draft_replacement, publish)

    def _write_batch(
        self,
        records: Sequence[Record],
        make_draft: Callable[[Record], str | Rejected],
        publish: Callable[[str, Record], Stored | Rejected],
    ) -> Iterator[Stored | Rejected]:
        drafts: list[str | Rejected] = []  # for each record, its draft's name within its folder
        published = 0
        try:
            failure = None
            try:
                drafts.extend(map(make_draft, records))
            except OSError as error:  # such as a full disk: still keep the files that are whole
                failure = self._error_for(records[len(drafts)], error)
            files.flush(self._paths(records, drafts))
            for record, draft in zip(records, drafts, strict=False):
                outcome = draft if isinstance(draft, Rejected) else publish(draft, record)
                published += 1
                yield outcome
            files.flush_names([self._prefix + each for each, made in self._exists.items() if made])
            if failure:
                raise failure
        finally:
            self._last_folder.close()
            for path in self._paths(records[published:], drafts[published:]):
                Path(path).unlink(missing_ok=True)

    def _draft_replacement(self, record: Record) -> str | Rejected:
        if reason := self._obstacle_on_path(record.id):
            return Rejected(reason)
        try:
            old = os.lstat(self._prefix + record.id)
        except FileNotFoundError:
            return Rejected(CHANGED_MEANWHILE)
        if not stat.S_ISREG(old.st_mode):
            return Rejected("the target has a symbolic link or a folder of that name")
        if not old.st_mode & stat.S_IWUSR:
            return Rejected("the target's file is read-only")
        return self._draft(record, like=old)

    def _draft(self, record: Record, like: os.stat_result | None = None) -> str | Rejected:
        """Write a draft and return its name.

        The draft goes in the file's own folder, which may be on another volume than the store's top
        folder. With `like`, it gets the mode and the owner of that file.
        """
        if reason := self._obstacle_on_path(record.id):
            return Rejected(reason)
        self.make_folder(record.id.rpartition("/")[0])
        folder = self._folder_of(record)
        draft = files.draft_name()
        name = folder.name_of(draft)
        descriptor = os.open(name, _DRAFT_FLAGS, 0o600, dir_fd=folder.descriptor)
        try:
            try:
                if like:
                    Permissions.of(like).give(descriptor, ownership.Owner(like.st_uid, like.st_gid))
                else:
                    self._for_files_in(record.id.rpartition("/")[0]).give(descriptor, self._owner)
                unwritten = memoryview(bytes_of(record.fields))
                while unwritten:
                    unwritten = unwritten[os.write(descriptor, unwritten) :]
            finally:
                os.close(descriptor)
            if modified := times.parse_time(record.fields.get("modified")):
                os.utime(name, (modified.timestamp(),) * 2, dir_fd=folder.descriptor)
        except BaseException:
            with suppress(OSError):
                os.unlink(name, dir_fd=folder.descriptor)
            raise
        return draft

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

    def _publish(self, draft: str, record: Record) -> Stored | Rejected:
        folder = self._folder_of(record)
        name = folder.name_of(record.id.rpartition("/")[2])
        try:
            files.publish(folder.name_of(draft), name, folder=folder.descriptor)
        except FileExistsError:
            os.unlink(folder.name_of(draft), dir_fd=folder.descriptor)
            return Rejected(self._what_has_the_name(record.id))
        except OSError as error:
            raise self._error_for(record, error) from None
        return Stored(record)

    def _what_has_the_name(self, name: str) -> str:
        if os.path.islink(self._prefix + name):
            return "in the target it is a symbolic link, and memadmin does not write through links"
        return "the target has something else of that name"

    def _folder_of(self, record: Record) -> OpenFolder:
        return self._last_folder.open(self._prefix + record.id.rpartition("/")[0])

    def _paths(self, records: Sequence[Record], drafts: Sequence[str | Rejected]) -> list[str]:
        return [
            f"{self._prefix}{record.id.rpartition('/')[0]}/{draft}"
            for record, draft in zip(records, drafts, strict=False)
            if isinstance(draft, str)
        ]

    def _error_for(self, record: Record, error: OSError) -> OSError:
        """Return the error with the path of the record's file, and not that of its draft."""
        return OSError(error.errno, error.strerror, self._prefix + record.id)

    def _obstacle_on_path(self, name: str) -> str | None:
        if not stays_inside(name):
            return "its name leads outside the store"
        if not _can_be_encoded(name):
            return "its name holds half of a character"
        if blocker := self._in_the_way(name.rpartition("/")[0]):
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
