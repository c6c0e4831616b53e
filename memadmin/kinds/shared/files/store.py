"""A store that is a folder of files: a monok user's, or the memory tool's."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from memadmin.base import files, ownership
from memadmin.base.times import iso
from memadmin.kinds.monok import folders as monok_folders
from memadmin.kinds.monok import format as monok
from memadmin.kinds.monok.format import MONOK
from memadmin.kinds.shared.files.format import FolderFormat
from memadmin.kinds.shared.files.reader import LOST_AND_FOUND, FolderReader
from memadmin.kinds.shared.files.writer import FolderWriter
from memadmin.kinds.store import (
    Listed,
    Rejected,
    Store,
    Stored,
    WriteCheck,
    not_a_store,
    require_place,
)
from memadmin.model.record import Label, Layout, Record
from memadmin.model.spellings import Spellings
from memadmin.model.tool_files import is_version_control


class FolderStore(Store):
    path: Path

    def __init__(self, path: Path, format: FolderFormat, *, may_create: bool) -> None:
        self.format = format
        self.path = path.resolve()
        self._require_place(may_create=may_create)
        self.exists = self.path.exists()
        if self.exists:
            self._require_its_kind()
            if format is MONOK and may_create:
                monok_folders.refuse_base_directory(self.path)
        self._reader = FolderReader(self.path, format)
        self._planning_writer = FolderWriter(self.path)  # it is only asked about obstacles

    @property
    def identity(self) -> str:
        return f"{self.format.name}:{self.path}"

    def listing(self) -> Iterator[Listed]:
        self._planning_writer = FolderWriter(self.path)
        yield from self._reader.listing()
        self.left_out = self._reader.left_out
        self.listing_is_settled = self._reader.is_settled

    def labelled_listing(self) -> Iterator[tuple[Listed, Label]]:
        for listed in self.listing():
            with suppress(FileNotFoundError):
                modified = datetime.fromtimestamp((self.path / listed.id).stat().st_mtime, UTC)
                yield listed, self.format.label(Record(listed.id, "", {"modified": iso(modified)}))

    def allow_large_tool_files(self) -> None:
        self._reader.allows_large_tool_files = True

    def read(self, ids: Sequence[str]) -> Iterator[Record]:
        return filter(None, map(self._reader.read, ids))

    def layout(self) -> Layout:
        return {"folders": sorted(self._reader.folders)} if self._reader.folders else {}

    def prepare(self, layout: Layout) -> None:
        ownership.create_folder(self.path, ownership.to_inherit(self.path))
        for leftover in self._reader.drafts:
            Path(leftover).unlink(missing_ok=True)
        writer = FolderWriter(self.path)
        folders = layout.get("folders", [])
        if self.format is MONOK and not self.exists and not folders:
            writer.make_folder("files")  # or a rerun could mistake it for monok's base directory
        spellings = Spellings(ours=folders, theirs=self._reader.folders)
        for folder in folders:
            writer.make_folder(spellings.theirs(folder))

    def check_writes(self, to_write: int, *, same_kind: bool) -> WriteCheck:
        if self.format is MONOK and to_write and not monok_folders.is_user_folder(self.path):
            return WriteCheck(remarks=[monok_folders.describe_new_user(self.path)])
        return WriteCheck()

    def obstacle(self, record: Record) -> str | None:
        return self._planning_writer.obstacle(record.id)

    def write(self, records: Sequence[Record]) -> Iterator[Stored | Rejected]:
        return FolderWriter(self.path).write(records)

    def replace(
        self, records: Sequence[Record], *, only_if: Callable[[Record], bool]
    ) -> Iterator[Stored | Rejected]:
        def may_replace(name: str) -> bool:
            old = self._reader.read(name)
            return old is not None and only_if(old)

        return FolderWriter(self.path).replace(records, may_replace=may_replace)

    def delete(self, ids: Sequence[str], *, only_if: Callable[[Record], bool]) -> Iterator[bool]:
        for name in ids:
            yield self._reader.delete(name, only_if=only_if)
        files.flush_names(list({f"{self.path}/{name.rpartition('/')[0]}" for name in ids}))

    def wipe_deleted(self) -> None:
        """Remove the drafts of a run that was killed, which hold the text that it was writing."""
        for leftover in self._reader.drafts:
            Path(leftover).unlink(missing_ok=True)

    def remove_folders(self, folders: Sequence[str]) -> None:
        for path in (self.path / each for each in folders):
            if path.resolve() == path and path.is_dir() and not any(path.iterdir()):  # no link
                path.rmdir()
                files.sync_dir(path.parent)

    def out_of_reach(self) -> Iterator[str]:
        if repositories := [e.name for e in self.path.iterdir() if is_version_control(e.name)]:
            yield (
                f"Version control keeps earlier versions of the files in "
                f"{self.path / repositories[0]}. Rewrite its history, and that of its clones."
            )

    def close(self) -> None:
        self._reader.close()

    def _require_place(self, *, may_create: bool) -> None:
        require_place(self.path, may_create=may_create)

    def _require_its_kind(self) -> None:
        if not self.path.is_dir():
            raise not_a_store(f"{self.path} is a file, not a folder", "Check the address's kind.")
        names = {path.name for path in self.path.iterdir() if not path.name.startswith(".")}
        names.discard(LOST_AND_FOUND)
        if self.format is MONOK:
            if names and not monok_folders.is_user_folder(self.path):
                raise not_a_store(
                    f"{self.path} is not a monok user's folder: it has no files/ or history/",
                    "Give monok:BASE/USER, with the user's folder last.",
                )
        elif "files" in names and any((self.path / name).is_file() for name in monok.MANAGED):
            raise not_a_store(
                f"{self.path} is a monok user's folder", "Give it as monok:BASE/USER."
            )
