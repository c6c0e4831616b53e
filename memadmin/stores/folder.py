"""A store that is a folder of files: a monok user's, or the memory tool's."""

import os
import stat
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

from memadmin.base import files, times
from memadmin.base.errors import MemadminError
from memadmin.formats import monok
from memadmin.formats.base import Layout, LeftOut, Record
from memadmin.formats.catalogue import MONOK
from memadmin.formats.folder import FolderFormat, bytes_of, fields_of, stays_inside
from memadmin.stores.base import (
    Rejected,
    Store,
    Stored,
    Stub,
    WriteOutcome,
    not_a_store,
    require_place,
)

MAX_FILE_BYTES = 64 << 20


class FolderStore(Store):
    batch_size = 50
    path: Path

    def __init__(self, path: Path, format: FolderFormat, *, may_create: bool) -> None:
        self.format = format
        self.path = path.resolve()
        require_place(self.path, may_create=may_create)
        self.exists = self.path.exists()
        if self.exists:
            self._require_its_kind()
        self._folders: list[str] = []
        self._drafts: list[Path] = []

    @property
    def identity(self) -> str:
        return f"{self.format.name}:{self.path}"

    def listing(self) -> Iterator[Stub]:
        self._folders, self._drafts = [], []
        self.left_out = left_out = []
        pending = [""] if self.path.exists() else []
        while pending:
            prefix = pending.pop()
            with os.scandir(self.path / prefix) as found:
                entries = sorted(found, key=lambda entry: entry.name)
            for entry in entries:
                name = prefix + entry.name
                if entry.is_dir(follow_symlinks=False):
                    self._folders.append(name)
                    pending.append(f"{name}/")
                elif name.startswith(files.DRAFT_PREFIX) and name.endswith(files.DRAFT_SUFFIX):
                    self._drafts.append(Path(entry.path))  # from a run that was killed
                elif record := self._read(name):
                    yield Stub.of(record)
                elif os.path.lexists(entry.path):
                    link = "a symbolic link that does not lead to a file of this store"
                    left_out.append(LeftOut(name, link if entry.is_symlink() else "not a file"))

    def read(self, ids: Sequence[str]) -> list[Record]:
        return [record for name in ids if (record := self._read(name))]

    def layout(self) -> Layout:
        return {"folders": sorted(self._folders)} if self._folders else {}

    def prepare(self, layout: Layout) -> None:
        self.path.mkdir(mode=0o700, exist_ok=True)
        for leftover in self._drafts:
            leftover.unlink(missing_ok=True)
        for folder in layout.get("folders", []):
            if not self._in_the_way(folder):
                files.make_private_dir(self.path / folder)

    def obstacle(self, record: Record) -> str | None:
        if not stays_inside(record.id):
            return "its name leads outside the store"
        if blocker := self._in_the_way(record.id.rpartition("/")[0]):
            return f"{blocker} in the target is a file or a symbolic link, not a folder"
        if os.path.lexists(self.path / record.id):
            return "the target has something else of that name"
        return None

    def write(self, records: Sequence[Record]) -> list[WriteOutcome]:
        return [self._write(record) for record in records]

    def _write(self, record: Record) -> WriteOutcome:
        if reason := self.obstacle(record):
            return Rejected(reason)
        path = self.path / record.id
        files.make_private_dir(path.parent)
        with files.draft(self.path) as (file, draft):  # the program never sees half a file
            file.write(bytes_of(record.fields))
            files.close_durably(file)
            if modified := times.parse_time(record.fields.get("modified")):
                os.utime(draft, (modified.timestamp(), modified.timestamp()))
            try:
                files.publish(draft, path)
            except FileExistsError:
                return Rejected("the target has something else of that name")
        return Stored(record)

    def _read(self, name: str) -> Record | None:
        """A regular file, or a link to one inside the store."""
        path = Path(os.path.realpath(self.path / name))
        try:
            if not path.is_relative_to(self.path) or not stat.S_ISREG(
                (facts := path.lstat()).st_mode
            ):
                return None
            if facts.st_size > MAX_FILE_BYTES:
                raise MemadminError(
                    f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB for one memory",
                    code="too-large",
                    hint="Check that this folder is a memory store, or move the file out of it.",
                )
            data = path.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            return None
        modified = datetime.fromtimestamp(facts.st_mtime, UTC)
        return self.format.record(name, fields_of(data, modified))

    def _in_the_way(self, folder: str) -> str | None:
        """The first part of a folder's path that is there, but is not a real folder."""
        path = self.path
        for part in PurePosixPath(folder).parts:
            path /= part
            if path.is_symlink() or (path.exists() and not path.is_dir()):
                return path.relative_to(self.path).as_posix()
        return None

    def _require_its_kind(self) -> None:
        if not self.path.is_dir():
            raise not_a_store(f"{self.path} is a file, not a folder", "Check the address's kind.")
        names = {path.name for path in self.path.iterdir() if not path.name.startswith(".")}
        if self.format is MONOK:
            if names and not names & {"files", "history", monok.IDENTITY, *monok.MANAGED}:
                raise not_a_store(
                    f"{self.path} is not a monok user's folder: it has no files/ or history/",
                    "Give monok:BASE/USER, with the user's folder last.",
                )
        elif "files" in names and any((self.path / name).is_file() for name in monok.MANAGED):
            raise not_a_store(
                f"{self.path} is a monok user's folder", "Give it as monok:BASE/USER."
            )
