"""A table's file. A change keeps its style, its other columns and the cells of its other rows."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from memadmin.base import csv_text, files, ownership, textinput
from memadmin.base.errors import MemadminError, Temporary
from memadmin.kinds.address_parts import bad_address
from memadmin.kinds.shared.rewritten import Records, RewrittenStore
from memadmin.kinds.store import Erasing, not_a_store, require_place
from memadmin.kinds.table import columns, sheets
from memadmin.kinds.table.format import TABLE, id_of
from memadmin.kinds.table.sheets import Row, Sheet
from memadmin.model.record import Fields, Layout, Record

MAX_FILE_BYTES = 256 << 20

_SAVE_AS_CSV = "Save the sheet as CSV UTF-8."


class TableStore(RewrittenStore):
    format = TABLE
    takes_only_some = True
    path: Path

    def __init__(self, path: Path, *, may_create: bool) -> None:
        super().__init__()
        if (ending := path.suffix.lower()) not in sheets.BY_ENDING:
            raise bad_address(
                f"{path} is not named as a table is: .csv, .tsv, .jsonl or .json",
                f"The name's ending decides the format. {_SAVE_AS_CSV}",
            )
        self._new_sheet = sheets.BY_ENDING[ending]
        self.path = path.resolve()
        require_place(self.path, may_create=may_create)
        self.exists = self.path.exists()
        if self.exists and not self.path.is_file():
            raise not_a_store(f"{self.path} is not a file", "Give the table's file.")
        self.erasing = Erasing(self._out_of_reach, self.remove_drafts)

    @property
    def identity(self) -> str:
        return f"table:{self.path}"

    def prepare(self, layout: Layout) -> None:
        ownership.create_file(self.path)

    def obstacle(self, record: Record) -> str | None:
        if columns.text_headings(record.fields) not in ([], ["text"]):
            return "it has a second column that could be taken for its text"
        return None

    def _why_unfit(self, record: Record, records: Records) -> str | None:
        return self.obstacle(record)

    def _load(self) -> Records:
        _, rows = self._parse(self._bytes())
        return self._records(rows)

    @contextmanager
    def _editing(self) -> Iterator[Records]:
        data = self._bytes()
        sheet, rows = self._parse(data)
        before = self._records(rows)
        yield (after := dict(before))
        if after != before:
            kept = dict(zip(before, rows, strict=True))
            rows = [
                kept[i] if each is before.get(i) else Row(each.fields) for i, each in after.items()
            ]
            encoding = textinput.encoding_of(data) if data else sheet.encoding
            text = sheet.text_of(_with_ids(rows, list(after)))
            # Half a character can be only in a JSON string, where this writes its escape.
            self._save(text.encode(encoding, "backslashreplace"), len(rows), instead_of=data)

    def _bytes(self) -> bytes:
        if not self.path.exists():
            return b""
        return textinput.read_bytes(self.path, what="the table", limit=MAX_FILE_BYTES)

    def _parse(self, data: bytes) -> tuple[Sheet, list[Row]]:
        if csv_text.is_workbook(data):
            raise not_a_store(f"{self.path} is a spreadsheet's own file, and not CSV", _SAVE_AS_CSV)
        sheet = self._new_sheet(str(self.path))
        text = textinput.decode(data, what=str(self.path))
        return sheet, sheet.parse(text) if text.strip() else []

    def _records(self, rows: list[Row]) -> Records:
        ids = _Ids()
        records = (self.format.record(ids.give(row.fields), row.fields) for row in rows)
        return {record.id: record for record in records}

    def _save(self, data: bytes, rows: int, *, instead_of: bytes) -> None:
        if len(data) > MAX_FILE_BYTES or rows > sheets.MOST_ROWS:
            raise MemadminError(
                f"{self.path} would grow past the limit of {MAX_FILE_BYTES >> 20} MiB or "
                f"{sheets.MOST_ROWS:,} rows",
                code="too-large",
                hint="Select fewer memories for each table.",
            )
        if self._bytes() != instead_of:
            raise Temporary(
                f"another program changed {self.path} while memadmin was writing to it",
                code="locked",
                hint="Its change was kept. Close the table there, then run this again.",
            )
        self.remove_drafts()
        files.replace(self.path, data, keep_mode=True, fixed_draft=True)

    def remove_drafts(self) -> None:
        files.fixed_draft_of(self.path).unlink(missing_ok=True)

    def _out_of_reach(self) -> Iterable[str]:
        return ["A spreadsheet that has the table open can save the erased rows again."]


class _Ids:
    """Gives rows their ids, in order. The second row with an id is `ID#2`, and so on."""

    def __init__(self) -> None:
        self._given: set[str] = set()
        self._repeats: Counter[str] = Counter()

    def next_for(self, fields: Fields) -> str:
        row_id = first = id_of(fields)
        while row_id in self._given:
            row_id = f"{first}#{self._repeats[first] + 2}"
            self._repeats[first] += row_id in self._given
        return row_id

    def give(self, fields: Fields) -> str:
        self._given.add(row_id := self.next_for(fields))
        return row_id


def _with_ids(rows: list[Row], wanted: list[str]) -> list[Row]:
    """Fill in the `id` cell of each row that would otherwise be read under another id."""
    ids, written = _Ids(), []
    for row, row_id in zip(rows, wanted, strict=True):
        written.append(
            row if ids.next_for(row.fields) == row_id else Row(row.fields | {"id": row_id})
        )
        ids.give(written[-1].fields)
    return written
