"""The file in which the MCP reference memory server keeps its graph.

The server reads the file again for every call, and takes no lock. So each change here starts from
the file as it is now, and replaces it in one step, unless it has changed in the meantime.
"""

import json
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from memadmin.base import files, javascript, json_input, ownership, textinput
from memadmin.base.errors import MemadminError, Refused, Temporary
from memadmin.base.words import some
from memadmin.kinds.mcp_memory.format import MCP_MEMORY, id_of, why_invalid
from memadmin.kinds.mcp_memory.style import Style
from memadmin.kinds.shared.files.permissions import Permissions
from memadmin.kinds.store import (
    CHANGED_MEANWHILE,
    DamagedFile,
    Erasing,
    Listed,
    ListOptions,
    Rejected,
    Scan,
    Store,
    Stored,
    not_a_store,
    require_place,
)
from memadmin.model.overview import Overview
from memadmin.model.record import Fields, Layout, Record, digest

MAX_FILE_BYTES = 256 << 20
_SEED = re.compile(r"\[\s*\]|\{\s*\}")  # people begin the file so, and the server ignores it

Lines = dict[str, bytes]  # each line without its line feed, by its record's id, in the file's order


class _DamagedFromTheStart(Refused, DamagedFile):
    """Found on opening the file, so before any write."""


class McpMemoryStore(Store):
    format = MCP_MEMORY
    batch_size = 50_000  # every batch rewrites the whole file, so fewer batches are quicker
    path: Path

    def __init__(self, path: Path, *, may_create: bool) -> None:
        self.path = path.resolve()
        require_place(self.path, may_create=may_create)
        self.exists = self.path.exists()
        if self.exists and not self.path.is_file():
            raise not_a_store(
                f"{self.path} is not a file", "Give the file that MEMORY_FILE_PATH names."
            )
        self._lines: Lines = {}
        self._file_hash = digest(b"")  # of the bytes that `_lines` came from
        self._listed: Lines = {}
        self._style = Style()
        self.erasing = Erasing(self._out_of_reach, self.remove_drafts)
        self._load(failure=_DamagedFromTheStart)

    @property
    def identity(self) -> str:
        return f"mcp-memory:{self.path}"

    def _scan(self, options: ListOptions) -> Scan:
        """List the file as it is now. `read` gives the records as of this moment."""
        self._listed = self._load()
        for record_id, line in self._listed.items():
            yield Listed.of(self._record(record_id, line))
        return Overview(self._style.layout)

    def read(self, ids: Sequence[str]) -> Iterator[Record]:
        lines = self._listed
        return (self._record(each, lines[each]) for each in ids if each in lines)

    def prepare(self, layout: Layout) -> None:
        ownership.create_file(self.path)
        if not self._load():
            self._style = Style.from_layout(layout)

    def write(self, records: Sequence[Record]) -> Iterator[Stored | Rejected]:
        lines = dict(self._load())
        outcomes: list[Stored | Rejected] = []
        for record in records:
            if record.id in lines:
                outcomes.append(Rejected("the target has another record of that name"))
            elif record.id != _next_id(record.fields, lines):
                outcomes.append(Rejected("it repeats the name of a record that the target lacks"))
            else:
                lines[record.id] = self._style.line(record.fields)
                outcomes.append(Stored(record))
        self._save(lines)
        yield from outcomes  # they are true only once the file has been replaced

    def replace(
        self, records: Sequence[Record], *, only_if: Callable[[Record], bool]
    ) -> Iterator[Stored | Rejected]:
        lines = dict(self._load())
        outcomes: list[Stored | Rejected] = []
        for record in records:
            if record.id in lines and only_if(self._record(record.id, lines[record.id])):
                lines[record.id] = self._style.line(record.fields)
                outcomes.append(Stored(record))
            else:
                outcomes.append(Rejected(CHANGED_MEANWHILE))
        self._save(lines)
        yield from outcomes

    def delete(self, ids: Sequence[str], *, only_if: Callable[[Record], bool]) -> Iterator[bool]:
        """Unlike the server, this keeps a deleted entity's relations: they are records too."""
        lines = dict(self._load())
        outcomes = []
        for each in ids:
            outcomes.append(each in lines and only_if(self._record(each, lines[each])))
            if outcomes[-1]:
                del lines[each]
        self._save(lines, ids_may_change=True)
        yield from outcomes

    def remove_drafts(self) -> None:
        files.fixed_draft_of(self.path).unlink(missing_ok=True)

    def _out_of_reach(self) -> Iterator[str]:
        servers_draft = re.compile(rf"{re.escape(self.path.name)}\.[0-9a-f]{{32}}\.tmp")
        beside = sorted(each.name for each in self.path.parent.iterdir())
        if drafts := list(filter(servers_draft.fullmatch, beside)):
            yield (
                f"The server left earlier copies of the graph in {self.path.parent}: "
                f"{some(drafts)}. Stop the server, then delete them."
            )
        yield (
            "A server that was saving the graph during this run may have written the old graph "
            "back. If it was running, search again."
        )

    def _record(self, record_id: str, line: bytes) -> Record:
        return self.format.record(record_id, json.loads(line))

    def _bytes(self) -> bytes:
        if not self.path.exists():
            return b""
        return textinput.read_bytes(self.path, what="the graph", limit=MAX_FILE_BYTES)

    def _load(self, *, failure: type[DamagedFile] = DamagedFile) -> Lines:
        """Return the file's lines. They are parsed again only if the file has changed."""
        data = self._bytes()
        if (file_hash := digest(data)) != self._file_hash:
            self._lines, self._file_hash = self._parse(data, failure), file_hash
        return self._lines

    def _parse(self, data: bytes, failure: type[DamagedFile]) -> Lines:
        lines: Lines = {}
        occurrences: Counter[str] = Counter()
        try:
            text = textinput.decode(data, what=str(self.path), encoding="utf-8")
        except MemadminError as error:  # a tear can fall in the middle of a character
            if error.code != "bad-encoding":
                raise
            raise DamagedFile(error.message, code=error.code, hint=error.hint) from None
        # Not splitlines(): it also splits at U+2028, which the server writes inside a string.
        for number, line in enumerate(map(javascript.trim, text.split("\n")), start=1):
            if not line or _SEED.fullmatch(line):
                continue
            try:  # int() fails on NaN and Infinity, as the server's parser does
                fields = json_input.loads(line, parse_constant=int)
                fault = why_invalid(fields)
            except json_input.TooManyValues as error:
                fault = str(error)
            except ValueError:
                fault = "it is not one JSON value"
            if fault:
                raise failure(
                    f"line {number} of {self.path} is not an entity or a relation: {fault}",
                    code="not-understood",
                    hint="Check that this is the MCP memory server's file. If it is, stop the "
                    "server, keep a copy of the file, and correct or remove that line. Each "
                    "entity and relation must be on a line of its own. Or put a backup in its "
                    "place with `memadmin store restore --exact`.",
                )
            occurrences[first_id := id_of(fields)] += 1
            lines[id_of(fields, occurrences[first_id])] = line.encode()
        if lines:
            self._style = Style.of(text, list(lines.values()), list(map(_type_of, lines)))
        return lines

    def _save(self, lines: Lines, *, ids_may_change: bool = False) -> None:
        if lines == self._lines:
            return
        if not self._style.mixed:
            lines = dict(sorted(lines.items(), key=lambda pair: _type_of(pair[0])))
        data = self._style.file(lines.values())
        if len(data) > MAX_FILE_BYTES:
            raise MemadminError(
                f"{self.path} would grow past the limit of {MAX_FILE_BYTES >> 20} MiB",
                code="too-large",
                hint="The server reads the whole file for every call. Select fewer memories.",
            )
        self._replace_file(data)
        if not ids_may_change:  # deleting the first of two with one name gives the second its id
            self._lines, self._file_hash = lines, digest(data)

    def _replace_file(self, data: bytes) -> None:
        self.remove_drafts()
        with files.draft(self.path.parent, files.fixed_draft_of(self.path).name) as (file, draft):
            ownership.give(file.fileno(), ownership.to_inherit(self.path))
            if self.path.exists():  # the server may be another user
                Permissions.of(self.path.stat()).give(file.fileno(), None)
            file.write(data)
            files.close_durably(file)
            if digest(self._bytes()) != self._file_hash:
                raise Temporary(
                    f"another program changed {self.path} while memadmin was writing to it",
                    code="locked",
                    hint="Its change was kept. Stop the memory server, then run this again.",
                )
            draft.replace(self.path)
        files.sync_dir(self.path.parent)


def _type_of(record_id: str) -> str:
    return "relation" if record_id.startswith("relation") else "entity"


def _next_id(fields: Fields, lines: Lines) -> str:
    """Return the id that a line would get at the end of the file."""
    if (first_id := id_of(fields)) not in lines:
        return first_id
    # Repeats are numbered with no gaps, so the first free number can be found by halving.
    taken = bisect_left(range(1, len(lines) + 1), True, key=lambda n: id_of(fields, n) not in lines)
    return id_of(fields, taken + 1)
