"""A folder of files. The format of each program that keeps one extends this.

A record's id is its path, and its fields are `modified` and either `text` or `base64`.

A file keeps its path and its bytes. Any other memory becomes `KIND/NAME.md` with front matter. A
kind of folder may override the methods that choose paths and front matter.
"""

import base64
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace
from datetime import datetime
from pathlib import PurePosixPath
from typing import NamedTuple

from memadmin.base import textinput, times
from memadmin.base.javascript import well_formed
from memadmin.model import front_matter, marks
from memadmin.model.entries import Entries, Entry, Outline, Trimmed
from memadmin.model.format import Format, Site
from memadmin.model.memory import LeftOut, Memory, Unfit, Vacant
from memadmin.model.names import short_hash, slug
from memadmin.model.old_copies import OldCopies, OldText, old_text
from memadmin.model.paths import stays_inside
from memadmin.model.record import Fields, Layout, Record, digest
from memadmin.model.tool_files import is_tool_file

_NOTE_SUFFIXES = ("", ".md", ".markdown", ".txt")


def fields_of(data: bytes, modified: datetime) -> Fields:
    try:
        content = {"text": data.decode()}
    except UnicodeDecodeError:
        content = {"base64": base64.b64encode(data).decode()}
    return {"modified": times.iso(modified), **content}


def bytes_of(fields: Fields) -> bytes:
    if "text" in fields:
        return str.encode(fields["text"])
    return base64.b64decode(fields["base64"], validate=True)


def text_of(fields: Fields) -> str | None:
    """Return a file's text, or None if it is not text.

    UTF-8 is returned exactly as it is. UTF-16 and UTF-32 count as text only with a byte-order mark,
    as Windows saves them.
    """
    if "text" in fields:
        return str(fields["text"])
    text = textinput.decode_if_marked(bytes_of(fields))
    return None if text is None or "\0" in text else text


class FolderFormat(Format):
    time_fields = ("modified",)
    ids_are_paths = True
    keeps_other_versions = True

    def __init__(self) -> None:
        self.advice = lambda copies, indexes, at: advice_on_hidden_files(copies)
        self.old_copies = OldCopies(old_texts_of_file)
        self.entries = NoteEntries(self)

    def read(self, record: Record, at: Site) -> Iterator[Memory | LeftOut | Unfit]:
        fields = record.fields
        text = text_of(fields)  # a UTF-16 file has text too, with its secrets and privacy markers
        if text in ("", "\ufeff"):  # Windows saves an empty file as a byte-order mark
            yield Vacant(record.id, "empty")
            return
        modified = times.parse_time(fields.get("modified"))
        memory = marks.from_file(self.path_of(record.id, at), text or "", modified)
        yield memory if "text" in fields else replace(memory, raw=bytes_of(fields), earlier=None)

    def places(self, memory: Memory, at: Site) -> Iterator[Sequence[Record] | Unfit]:
        if memory.path is not None:
            data = memory.raw or well_formed(memory.text).encode()
            yield [self.file(self.id_of(memory.path), data, memory)]
        else:
            data = front_matter.join(self.note_fields(memory), well_formed(memory.text)).encode()
            yield from ([self.file(each, data, memory)] for each in self.note_ids(memory))

    def content_hash(self, record_id: str, fields: Fields) -> bytes:
        return hash_of_file(record_id, bytes_of(fields))

    def is_valid(self, record_id: str, fields: Fields) -> bool:
        try:
            bytes_of(fields)
        except (KeyError, TypeError, ValueError):
            return False
        return stays_inside(record_id)

    def is_valid_layout(self, layout: Layout) -> bool:
        folders = layout.get("folders", [])
        return isinstance(folders, list) and all(map(stays_inside, folders))

    def groups(self, record: Record) -> Mapping[str, str]:
        return {"type": "file"}

    def id_of(self, path: str) -> str:
        """Return where this store keeps the file that other stores know by `path`."""
        return path

    def path_of(self, record_id: str, at: Site) -> str:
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

    def file_record(self, path: str, data: bytes, modified: datetime) -> Record:
        return Record(path, hash_of_file(path, data).hex(), fields_of(data, modified))

    def file(self, record_id: str, data: bytes, memory: Memory) -> Record:
        """Return a file with the memory's time. With none, it gets the time of its writing."""
        fields = fields_of(data, memory.time or marks.NO_TIME)
        return self.record(record_id, fields if memory.time else fields | {"modified": None})


class _Note(NamedTuple):
    head: str  # its byte-order mark and front matter
    outline: Outline
    encoding: str


class NoteEntries(Entries):
    """The entries of a text file. A file that memadmin made from one memory has none."""

    def __init__(self, format: FolderFormat) -> None:
        self._format = format

    def of(self, record: Record) -> Sequence[Entry]:
        return note.outline.entries() if (note := _note_in(record)) else []

    def without(self, record: Record, positions: Set[int]) -> Trimmed | None:
        if not ((note := _note_in(record)) and (rest := note.outline.without(positions))):
            return None
        data, total = (note.head + rest.text()).encode(note.encoding), len(note.outline)
        return Trimmed(self._with_bytes(record, data), total - len(rest), total)

    def _with_bytes(self, record: Record, data: bytes) -> Record:
        fields = fields_of(data, marks.NO_TIME) | {"modified": record.fields.get("modified")}
        return self._format.record(record.id, fields)


def _note_in(record: Record) -> _Note | None:
    if PurePosixPath(record.id).suffix.lower() not in _NOTE_SUFFIXES or is_tool_file(record.id):
        return None
    text, encoding = record.fields.get("text"), "utf-8"
    if text is None or "\0" in text:
        text, encoding = textinput.decode_reversibly(bytes_of(record.fields))
    if "\0" in text or marks.from_file(record.id, text).marked:
        return None
    body = front_matter.split(text)[1].lstrip("\ufeff")
    return _Note(text.removesuffix(body), Outline(body), encoding)


def advice_on_hidden_files(copies: Sequence[str]) -> Iterator[str]:
    if hidden := sum("/." in f"/{each}" for each in copies):
        yield (
            f"The agent's listings leave out {hidden:,} of the copies, since a name in the "
            "path begins with a dot. It can still read them by their paths."
        )


def old_texts_of_file(record: Record) -> list[OldText]:
    return old_text(record.id, text_of(record.fields) or "")


def hash_of_file(path: str, data: bytes) -> bytes:
    return digest(path.encode("utf-8", "surrogatepass") + b"\0" + data)
