"""Adds files to a folder. No program ever sees half a file, even after a power cut.

Each file is written as a hidden draft, flushed to disk, and only then given its name. Flushing is
the slow part, so it is done once for a whole batch.
"""

import os
import secrets
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from memadmin.base import files, times
from memadmin.formats.base import Record
from memadmin.formats.folder import bytes_of, stays_inside
from memadmin.stores.base import Rejected, Stored

_NAME_IS_TAKEN = "the target has something else of that name"
_DRAFT_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


class FolderWriter:
    """It remembers which folders it has checked, so use a new one for each batch."""

    def __init__(self, root: Path) -> None:
        self._prefix = os.path.join(root, "")
        self._exists: dict[str, bool] = {"": True}  # for each folder that nothing is in the way of

    def obstacle(self, name: str) -> str | None:
        """Say why no file of this name can be made."""
        if not stays_inside(name):
            return "its name leads outside the store"
        folder = name.rpartition("/")[0]
        if blocker := self._in_the_way(folder):
            return f"{blocker} in the target is a file or a symbolic link, not a folder"
        if self._exists[folder] and os.path.lexists(self._prefix + name):
            return _NAME_IS_TAKEN
        return None

    def make_folder(self, folder: str) -> None:
        """Make a folder and its parents, unless a file or a link is in the way."""
        if self._in_the_way(folder):
            return
        missing = []
        while not self._exists[folder]:
            missing.append(folder)
            folder = folder.rpartition("/")[0]
        for each in reversed(missing):
            Path(self._prefix + each).mkdir(mode=0o700, exist_ok=True)
            self._exists[each] = True

    def write(self, records: Sequence[Record]) -> Iterator[Stored | Rejected]:
        drafts: list[str | Rejected] = []
        published = 0
        try:
            failure = None
            try:
                drafts.extend(map(self._draft, records))
            except OSError as error:  # such as a full disk: still keep the files that are whole
                failure = OSError(
                    error.errno, error.strerror, self._prefix + records[len(drafts)].id
                )
            files.flush([draft for draft in drafts if isinstance(draft, str)])
            for record, draft in zip(records, drafts, strict=False):
                outcome = draft if isinstance(draft, Rejected) else self._publish(draft, record)
                published += 1
                yield outcome
            files.flush_names([self._prefix + each for each, made in self._exists.items() if made])
            if failure:
                raise failure
        finally:
            for draft in drafts[published:]:
                if isinstance(draft, str):
                    Path(draft).unlink(missing_ok=True)

    def _draft(self, record: Record) -> str | Rejected:
        """Write the draft in the file's own folder, which may be on another volume than the top."""
        if reason := self.obstacle(record.id):
            return Rejected(reason)
        folder = record.id.rpartition("/")[0]
        self.make_folder(folder)
        name = f"{files.DRAFT_PREFIX}{secrets.token_hex(8)}{files.DRAFT_SUFFIX}"
        path = f"{self._prefix}{folder}/{name}"
        descriptor = os.open(path, _DRAFT_FLAGS, 0o600)
        try:
            try:
                unwritten = memoryview(bytes_of(record.fields))
                while unwritten:
                    unwritten = unwritten[os.write(descriptor, unwritten) :]
            finally:
                os.close(descriptor)
            if modified := times.parse_time(record.fields.get("modified")):
                os.utime(path, (modified.timestamp(), modified.timestamp()))
        except BaseException:
            with suppress(OSError):
                os.unlink(path)
            raise
        return path

    def _publish(self, draft: str, record: Record) -> Stored | Rejected:
        try:
            files.publish(draft, self._prefix + record.id)
        except FileExistsError:
            os.unlink(draft)
            return Rejected(_NAME_IS_TAKEN)
        return Stored(record)

    def _in_the_way(self, folder: str) -> str | None:
        """Return the first part of a folder's path that is there, but is not a real folder."""
        unchecked = []
        while folder not in self._exists:
            unchecked.append(folder)
            folder = folder.rpartition("/")[0]
        for each in reversed(unchecked):
            try:
                if not stat.S_ISDIR(os.lstat(self._prefix + each).st_mode):
                    return each
                self._exists[each] = True
            except FileNotFoundError:
                self._exists[each] = False
        return None
