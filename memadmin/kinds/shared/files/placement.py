"""Where sync puts memories in a folder. The memory tool uses these rules unchanged.

A file keeps its path and its bytes. Any other memory becomes `KIND/NAME.md` with front matter.
Other kinds of folder override the methods that choose paths and front matter.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from memadmin.base import times
from memadmin.base.javascript import well_formed
from memadmin.kinds.shared.files.format import FolderFormat, bytes_of, fields_of, text_of
from memadmin.model import front_matter, marks
from memadmin.model.format import Placement
from memadmin.model.memory import LeftOut, Memory, Unfit
from memadmin.model.names import short_hash, slug
from memadmin.model.record import Record


class FilePlacement(Placement):
    def __init__(self, format: FolderFormat) -> None:
        self.format = format

    def id_of(self, path: str) -> str:
        """Return where this store keeps the file that other stores know by `path`."""
        return path

    def path_of(self, record_id: str) -> str:
        """Return the path by which other stores know a file. This reverses `id_of`."""
        return record_id

    def note_ids(self, memory: Memory) -> Iterator[str]:
        """Yield the places for a memory that is not a file, the best first."""
        stem = f"{slug(memory.kind or 'note')}/{slug(memory.name)}"
        yield self.id_of(f"{stem}.md")
        yield self.id_of(f"{stem}-{short_hash(memory.origin)}.md")

    def note_fields(self, memory: Memory) -> Mapping[str, object]:
        """Return the front matter for a memory that is not a file. It must hold the mark."""
        return marks.mark_of(memory)

    def read(self, record: Record) -> Iterator[Memory | LeftOut | Unfit]:
        fields = record.fields
        text = text_of(fields)  # a UTF-16 file has text too, with its secrets and privacy markers
        if text in ("", "\ufeff"):  # Windows saves an empty file as a byte-order mark
            yield LeftOut(record.id, "empty")
            return
        modified = times.parse_time(fields.get("modified"))
        memory = marks.from_file(self.path_of(record.id), text or "", modified)
        yield memory if "text" in fields else replace(memory, raw=bytes_of(fields), earlier=None)

    def places(self, memory: Memory) -> Iterator[Sequence[Record] | Unfit]:
        if memory.path is not None:
            data = memory.raw or well_formed(memory.text).encode()
            yield [self.file(self.id_of(memory.path), data, memory)]
        else:
            data = front_matter.join(self.note_fields(memory), well_formed(memory.text)).encode()
            yield from ([self.file(each, data, memory)] for each in self.note_ids(memory))

    def lost_fields(self, memory: Memory) -> Iterator[str]:
        return iter(())  # front matter holds them all, and a file already has its own

    def advice(self, copies: Sequence[str], indexes: Sequence[Record]) -> Iterator[str]:
        if copies:
            yield "The agent sees the copies when it next reads this folder. No restart is needed."
        yield from self.advice_on_hidden_files(copies)

    def advice_on_hidden_files(self, copies: Sequence[str]) -> Iterator[str]:
        if hidden := sum("/." in f"/{each}" for each in copies):
            yield (
                f"The agent's listings leave out {hidden:,} of the copies, since a name in the "
                "path begins with a dot. It can still read them by their paths."
            )

    def file(self, record_id: str, data: bytes, memory: Memory) -> Record:
        """Return a file with the memory's time. With none, it gets the time of its writing."""
        fields = fields_of(data, memory.time or marks.NO_TIME)
        return self.format.record(record_id, fields if memory.time else fields | {"modified": None})
