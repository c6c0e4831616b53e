"""The forms that a table's file takes. A sheet reads one, and writes it again in the same style."""

import csv
import io
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from memadmin.base import csv_text, json_input
from memadmin.kinds.store import DamagedFile, not_a_store
from memadmin.kinds.table import columns
from memadmin.kinds.table.format import as_cell
from memadmin.model.record import Fields

MOST_ROWS = 1_000_000
MOST_COLUMNS = 1000

_NO_DELIMITER = "\x1f"  # with one column, a comma in a line is a part of the text
_LISTS_OF_ROWS = ("results", "memories")  # the first is Mem0's


class Row(NamedTuple):
    fields: Fields  # by column, without the empty cells
    # The row exactly as the file has it. One that memadmin has made or changed lacks this.
    as_saved: Mapping[str, object] | None = None


class Sheet(ABC):
    encoding = "utf-8"  # of a new file

    def __init__(self, name: str) -> None:
        self._name = name
        self._headings: dict[str, str] = {}  # by column

    @abstractmethod
    def parse(self, text: str) -> list[Row]: ...

    @abstractmethod
    def text_of(self, rows: Sequence[Row]) -> str:
        """Return the file that was parsed, or a new one, with these as its rows."""

    def _take_headings(self, headings: Sequence[str]) -> None:
        if len(headings) > MOST_COLUMNS:
            raise not_a_store(
                f"{self._name} is over the limit of {MOST_COLUMNS:,} columns",
                "Check that this is the right file.",
            )
        meant = columns.columns_for(headings, self._name)
        self._headings = dict(zip(meant, headings, strict=True))

    def _add_headings_for(self, rows: Iterable[Row]) -> None:
        used = dict.fromkeys(["text", *(column for row in rows for column in row.fields)])
        for column in (*filter(used.__contains__, columns.MEANINGFUL), *used):
            self._headings.setdefault(column, column)

    def _require_few_enough(self, rows: int) -> None:
        if rows > MOST_ROWS:
            raise not_a_store(f"{self._name} is over the limit of {MOST_ROWS:,} rows", "Split it.")

    def _damaged(self, problem: str, hint: str) -> DamagedFile:
        return DamagedFile(f"{self._name} {problem}", code="not-understood", hint=hint)


class CsvSheet(Sheet):
    encoding = "utf-8-sig"  # Excel needs the byte-order mark

    def __init__(self, name: str, delimiter: str = ",") -> None:
        super().__init__(name)
        self._delimiter = delimiter
        self._title = ""  # the lines above the header

    def parse(self, text: str) -> list[Row]:
        header = csv_text.find_header(text, lambda cells: bool(columns.text_headings(cells)))
        if not header:
            raise columns.no_text_column(self._name)
        self._take_headings(header.cells)
        self._title = "".join(islice(io.StringIO(text, newline=""), header.line - 1))
        if has_delimiter := len(header.cells) > 1:
            self._delimiter = header.delimiter
        delimiter = self._delimiter if has_delimiter else _NO_DELIMITER
        try:
            found = csv_text.rows(text, delimiter, first_line=header.line)
            lines = list(islice(found, MOST_ROWS + 2))
        except csv_text.BadQuote as error:
            raise self._damaged(str(error), error.hint) from None
        self._require_few_enough(len(lines) - 1)
        # Files that were joined repeat the header.
        return [
            self._row(line, cells)
            for line, cells in lines
            if line != header.line and cells != header.cells and any(map(str.strip, cells))
        ]

    def _row(self, line: int, cells: Sequence[str]) -> Row:
        if any(map(str.strip, cells[len(self._headings) :])):
            raise self._damaged(
                f"has more cells than the header in the row at line {line}",
                f"Put quotes around any cell that has {self._delimiter!r} in it.",
            )
        saved = dict(zip(self._headings, cells, strict=False))
        fields = {
            column: csv_text.unguarded(csv_text.without_text_formula(cell))
            for column, cell in saved.items()
            if cell
        }
        return Row(fields, saved)

    def text_of(self, rows: Sequence[Row]) -> str:
        read = set(self._headings)
        self._add_headings_for(rows)
        text = io.StringIO()
        # Everything is quoted, so that a spreadsheet that expects another delimiter finds no cell
        # inside one.
        writer = csv.writer(text, delimiter=self._delimiter, quoting=csv.QUOTE_ALL)
        writer.writerow(
            heading if column in read else csv_text.guarded(heading)
            for column, heading in self._headings.items()
        )
        for fields, saved in rows:
            cells = saved or {name: csv_text.guarded(as_cell(fields[name])) for name in fields}
            writer.writerow(cells.get(column, "") for column in self._headings)
        return self._title + text.getvalue()


class JsonLinesSheet(Sheet):
    def parse(self, text: str) -> list[Row]:
        self._require_few_enough(text.count("\n"))
        lines = enumerate(io.StringIO(text, newline=None), start=1)
        return self._rows(
            [self._value(line.rstrip(), number) for number, line in lines if line.strip()]
        )

    def text_of(self, rows: Sequence[Row]) -> str:
        return "".join(f"{json.dumps(each, ensure_ascii=False)}\n" for each in self._objects(rows))

    def _value(self, text: str, first_line: int = 1) -> object:
        try:
            return json_input.loads(text)
        except json.JSONDecodeError as error:
            raise self._damaged(
                f"is not valid JSON at line {first_line + error.lineno - 1}",
                "Correct that line. A .json file holds one list of rows, and a .jsonl file has "
                "one row on each line.",
            ) from None
        except ValueError as error:
            problem = f"{self._name} cannot be read: {error}"
            raise not_a_store(problem, "Check that this is the right file.") from None

    def _rows(self, items: Sequence[object]) -> list[Row]:
        self._require_few_enough(len(items))
        given = [{"text": each} if isinstance(each, str) else each for each in items]
        objects = [each for each in given if isinstance(each, dict)]
        if len(objects) < len(given):
            raise columns.no_text_column(self._name)
        if objects:
            self._take_headings(list(dict.fromkeys(key for each in objects for key in each)))
        column_of = {heading: column for column, heading in self._headings.items()}
        return [
            Row({column_of[key]: value for key, value in each.items() if as_cell(value)}, each)
            for each in objects
        ]

    def _objects(self, rows: Sequence[Row]) -> list[Mapping[str, object]]:
        self._add_headings_for(rows)
        return [
            saved or {self._headings[column]: value for column, value in fields.items()}
            for fields, saved in rows
        ]


class JsonSheet(JsonLinesSheet):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._wrap: Callable[[object], object] = lambda rows: rows

    def parse(self, text: str) -> list[Row]:
        document = self._value(text)
        if isinstance(document, list):
            return self._rows(document)
        around = document if isinstance(document, dict) else {}
        if key := next((k for k in _LISTS_OF_ROWS if isinstance(around.get(k), list)), None):
            self._wrap = lambda rows: around | {key: rows}
            return self._rows(around[key])
        raise not_a_store(
            f"{self._name} is not a list of rows",
            "Give a JSON array with an object for each memory, or what Mem0's get_all returns.",
        )

    def text_of(self, rows: Sequence[Row]) -> str:
        return json.dumps(self._wrap(self._objects(rows)), ensure_ascii=False, indent=2) + "\n"


BY_ENDING: Mapping[str, Callable[[str], Sheet]] = {
    ".csv": CsvSheet,
    ".tsv": lambda name: CsvSheet(name, "\t"),
    ".txt": lambda name: CsvSheet(name, "\t"),  # Excel's "Unicode text"
    ".jsonl": JsonLinesSheet,
    ".ndjson": JsonLinesSheet,
    ".json": JsonSheet,
}
