"""A store that is a folder of files. A kind with rules of its own extends it."""

from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from memadmin.base import files, ownership
from memadmin.base.times import iso
from memadmin.kinds.shared.files.format import FolderFormat
from memadmin.kinds.shared.files.reader import FolderReader
from memadmin.kinds.shared.files.writer import FolderWriter, require_locale_for
from memadmin.kinds.store import (
    Erasing,
    Listed,
    ListOptions,
    Rejected,
    Scan,
    Store,
    Stored,
    WriteCheck,
    Writes,
    not_a_store,
    require_place,
)
from memadmin.model.overview import Overview
from memadmin.model.record import Layout, Record
from memadmin.model.spellings import Spellings
from memadmin.model.tool_files import is_version_control
from memadmin.model.traits import Traits


class FolderStore(Store):
    traits = Traits(lists_labels=True)
    path: Path

    def __init__(self, path: Path, format: FolderFormat, *, may_create: bool) -> None:
        self.format = format
        self.path = path.resolve()
        self._require_place(may_create=may_create)
        self.exists = self.path.exists()
        if self.exists:
            self._require_its_kind()
        self._reader = FolderReader(self.path, format)
        self._planning_writer = FolderWriter(self.path)  # it is only asked about obstacles
        self.erasing = Erasing(self._out_of_reach, self.remove_drafts, self._remove_folders)

    @property
    def identity(self) -> str:
        return f"{self.format.name}:{self.path}"

    def _scan(self, options: ListOptions) -> Scan:
        self._planning_writer = FolderWriter(self.path)
        reader = self._reader
        listing = reader.listing(options)
        yield from self._labelled(listing) if options.with_labels else listing
        reader.close()
        layout = {"folders": sorted(reader.folders)} if reader.folders else {}
        return Overview(layout, reader.left_out, sorted(reader.links_left_out), reader.is_settled)

    def _labelled(self, listing: Iterator[Listed]) -> Iterator[Listed]:
        for listed in listing:
            self._reader.require_on_this_disk(listed.id)
            with suppress(FileNotFoundError):
                modified = datetime.fromtimestamp((self.path / listed.id).stat().st_mtime, UTC)
                label = self.format.label(Record(listed.id, "", {"modified": iso(modified)}))
                yield listed._replace(label=label)

    def read(self, ids: Sequence[str]) -> Iterator[Record]:
        with closing(self._reader):  # a command may have more stores than it may have open files
            yield from self._reader.read_many(ids)

    def content_hashes(self, ids: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        with closing(self._reader):
            yield from self._reader.content_hashes(ids)

    def check_writes(self, writes: Writes) -> WriteCheck:
        if writes.same_kind and writes.number:  # other names are checked as they are chosen
            require_locale_for([*writes.selected_ids, *writes.layout.get("folders", ())])
        return WriteCheck()

    def prepare(self, layout: Layout) -> None:
        ownership.create_folder(self.path, ownership.to_inherit(self.path))
        writer = FolderWriter(self.path)
        folders = layout.get("folders", [])
        spellings = Spellings(ours=folders, theirs=self._reader.folders)
        for folder in folders:
            writer.make_folder(spellings.theirs(folder))

    def obstacle(self, record: Record) -> str | None:
        return self._planning_writer.obstacle(record.id)

    def count_as_cleared(self, ids: Set[str]) -> None:
        self._planning_writer.count_as_cleared(ids)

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

    def remove_drafts(self) -> None:
        for leftover in self._reader.drafts:
            Path(leftover).unlink(missing_ok=True)

    def _remove_folders(self, folders: Sequence[str]) -> None:
        for path in (self.path / each for each in folders):
            if path.resolve() == path and path.is_dir() and not any(path.iterdir()):  # no link
                path.rmdir()
                files.sync_dir(path.parent)

    def _out_of_reach(self) -> Iterator[str]:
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
