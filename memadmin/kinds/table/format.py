"""The rows of a table. A record is one row, and its fields are the cells that are not empty.

Its id is the `id` cell. Without one it is a hash of the user and the text, so that rows can be
sorted, and an edited row counts as a new one. A copy has the mark in its `memadmin` cell.
"""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from memadmin.base import json_input, times
from memadmin.base.javascript import well_formed
from memadmin.model import marks, names
from memadmin.model.format import Format, Problem, Site
from memadmin.model.memory import NOT_TEXT, LeftOut, Memory, Unfit
from memadmin.model.originals import Original, with_rest
from memadmin.model.owner import Owner
from memadmin.model.record import Fields, Label, Record, digest

_OWNER_COLUMNS = {"user": "user_id", "namespace": "namespace", "profile": "profile"}
_NOT_DETAILS = ("id", "hash", "score", "updated_at", "updatedAt")  # as in Mem0's `get_all`


def as_cell(value: object) -> str:
    """Return a value as CSV has it. Rows are read and compared so, whatever their file's form."""
    if value in (None, [], {}):
        return ""
    return well_formed(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def id_of(fields: Fields) -> str:
    if given := _cell(fields, "id"):
        return given
    return _hashed_id([_cell(fields, "user_id"), _own_text(fields)])


class TableFormat(Format):
    name = "table"
    time_fields = ("created_at",)
    has_expiry = True
    is_for_handing_out = True

    def __init__(self) -> None:
        self.owner = _owner
        self.problems = _problems
        self.as_original = self._as_original
        self.with_text = lambda row, text: self.record(row.id, row.fields | {"text": text})

    def read(self, record: Record, at: Site) -> Iterator[Memory | LeftOut | Unfit]:
        fields = record.fields
        if (copy := _original_of(fields)) and copy.text:
            yield replace(copy, time=_time(fields))
        elif _own_text(fields):
            others = {name: fields[name] for name in fields if name != "text"}
            yield with_rest(_own_memory(record), others, _guess)
        else:
            yield LeftOut(record.id, "empty")

    def places(self, memory: Memory, at: Site) -> Iterator[Sequence[Record] | Unfit]:
        if not memory.is_text:
            yield Unfit(memory.name, NOT_TEXT)
            return
        row_id, owner = _hashed_id([memory.owners_origin]), memory.owner
        cells = {
            "text": well_formed(memory.text),
            "name": memory.path and names.escape(memory.path),
            **({_OWNER_COLUMNS[owner.form]: owner.name} if owner else {}),
            "created_at": memory.time and times.iso(memory.time),
            "id": row_id,
            marks.KEY: json.loads(as_cell(marks.mark_of(memory, without=("time",)))),
        }
        yield [self.record(row_id, {name: cell for name, cell in cells.items() if cell})]

    def _as_original(self, original: Original, at: Site) -> Record | None:
        memory = original.memory
        row = self.record(original.key, {"text": memory.text} | original.fields(_guess))
        is_sound = self.is_valid(row.id, row.fields) and marks.KEY not in row.fields
        keeps_its_owner = memory.owner in (None, _owner(row))
        return row if is_sound and keeps_its_owner and row.fields["text"] == memory.text else None

    def content_hash(self, record_id: str, fields: Fields) -> bytes:
        cells = {name: cell for name in fields if name != "id" and (cell := as_cell(fields[name]))}
        return digest(json.dumps([record_id, cells], sort_keys=True).encode())

    def is_valid(self, record_id: str, fields: Fields) -> bool:
        return bool(record_id) and record_id == record_id.strip()

    def groups(self, record: Record) -> Mapping[str, str]:
        owner = _owner(record)
        return {"user": owner.name if owner else "(none)"}

    def label(self, record: Record) -> Label:
        fields = record.fields
        copy = _original_of(fields)
        return Label(
            (copy.path if copy else _cell(fields, "name")) or record.id,
            copy.session if copy else _cell(fields, "session") or None,
            _time(fields),
            _owner(record),
        )

    def context_of(self, record: Record) -> str | None:
        """A person's own columns may say whom a row is about."""
        if _original_of(record.fields):
            return None
        return str([_cell(record.fields, "name"), _own_memory(record).details])


def _cell(fields: Fields, column: str) -> str:
    return as_cell(fields.get(column)).strip()


def _own_text(fields: Fields) -> str:
    """The spaces around a cell, and its kind of line end, depend on how the table was saved."""
    return _cell(fields, "text").replace("\r\n", "\n")


def _time(fields: Fields) -> datetime | None:
    return times.parse_cell(_cell(fields, "created_at"))


def _problems(record: Record, ids: Collection[str], now: datetime) -> Iterator[Problem]:
    if _cell(record.fields, "created_at") and not _time(record.fields):
        yield Problem(
            "unclear-date",
            "These rows count as having no time, since a date such as 01/03/2025 can be read in "
            "two ways. Write their dates as 2025-03-01.",
            record.id,
        )


def _hashed_id(parts: Sequence[str]) -> str:
    """It begins with letters, so that no spreadsheet takes it for a number."""
    return f"row-{digest(json.dumps(parts).encode())[:8].hex()}"


def _owner(record: Record) -> Owner | None:
    fields = record.fields
    if user := _cell(fields, "user_id"):
        return Owner(user)
    if marks.KEY not in fields:  # a person's own column of such a name may mean anything
        return None
    if namespace := _cell(fields, "namespace"):
        return Owner.of_namespace(namespace)
    return Owner.of_profile(profile) if (profile := _cell(fields, "profile")) else None


def _original_of(fields: Fields) -> Memory | None:
    """In an export from Mem0, the mark is in the metadata."""
    mark = fields.get(marks.KEY) or marks.json_object(_cell(fields, "metadata")).get(marks.KEY)
    if not mark:
        return None
    return marks.from_mark(marks.json_object(as_cell(mark)), as_cell(fields.get("text")))


def _own_memory(record: Record) -> Memory:
    origin, text = f"table:{record.id}", _own_text(record.fields)
    cells = {name: _cell(record.fields, name) for name in record.fields if name != "text"}
    if time := _time(record.fields):  # a date that cannot be read stays as a detail
        del cells["created_at"]
    if metadata := marks.json_object(cells.get("metadata")):
        del cells["metadata"]
    name, kind, session, tags = (cells.pop(n, "") for n in ("name", "kind", "session", "tags"))
    others = metadata | {name: cells[name] for name in cells if name not in _NOT_DETAILS}
    return Memory(
        origin,
        name or names.for_nameless(origin),
        text,
        kind=kind or None,
        tags=_tags_in(tags),
        session=session or None,
        time=time,
        details=marks.details_of(dict(sorted(others.items()))),
    )


def _guess(memory: Memory) -> Fields:
    """Guess the cells, other than the text, of the row that a memory was."""
    row_id = memory.origin.removeprefix("table:")
    cells = {
        "id": None if row_id.startswith("row-") else row_id,
        "name": None if names.is_for_nameless(memory.name) else memory.name,
        "created_at": memory.time and times.iso(memory.time),
        "kind": memory.kind,
        "tags": ", ".join(memory.tags),
        "session": memory.session,
    }
    return {name: cell for name, cell in cells.items() if cell} | dict(memory.details)


def _tags_in(cell: str) -> tuple[str, ...]:
    try:
        return marks.tags_of(json_input.loads(cell) if cell.startswith("[") else cell)
    except ValueError:
        return marks.tags_of(cell)


TABLE = TableFormat()
