"""Finds erased text in the files that a program keeps beside its memory, such as transcripts."""

import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, NamedTuple

from memadmin.base.errors import MemadminError
from memadmin.kinds.shared.sqlite_file import SqliteFile
from memadmin.kinds.store import Erasure, Source, Trace

Matches = Callable[[str], bool]

_MOST_BYTES = 64 << 20  # of one line, or of one of git's objects
# Without --match, a line of an erased memory is looked for. A shorter one would turn up by chance.
_TELLING_LINE = 20


class OtherCopies(NamedTuple):
    """Files in which a memory's text may be. Give either `remove` or `remedy`."""

    folder: Path
    patterns: tuple[str, ...]
    remove: Callable[[Path, Matches], None] | None = None
    remedy: str = ""


def delete_file(path: Path, matches: Matches) -> None:
    path.unlink(missing_ok=True)


def traces_in(places: Iterable[OtherCopies], erasure: Erasure, store: Source) -> Iterator[Trace]:
    """Yield a trace for each file that holds what the erasure takes from the store."""
    if not (matches := erasure.matches or _has_a_line_of(erasure, store)):
        return
    for place in places:
        for path in sorted({path for each in place.patterns for path in place.folder.glob(each)}):
            if path.is_file() and (trace := _trace_in(path, place, matches)):
                yield trace


def _has_a_line_of(erasure: Erasure, store: Source) -> Matches | None:
    site = store.site
    memories = (each for record in store.read(list(erasure.ids)) for each in site.memories(record))
    lines = {line.strip() for each in memories for line in each.first_text.splitlines()}
    telling = [line for line in lines if len(line) >= _TELLING_LINE]
    return (lambda text: any(line in text for line in telling)) if telling else None


def _trace_in(path: Path, place: OtherCopies, matches: Matches) -> Trace | None:
    try:
        found = sum(map(matches, _texts_in(path)))
    except (MemadminError, OSError, EOFError, zipfile.BadZipFile, zlib.error):
        remedy = "Check by hand what memadmin could not read."
        return Trace(str(path), "unread file", 1, None, remedy)
    if not found:
        return None
    if remove := place.remove:
        return Trace(str(path), "copy", found, lambda: remove(path, matches))
    return Trace(str(path), "copy", found, None, place.remedy)


def _texts_in(path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        start = file.read(16)
    if start == b"SQLite format 3\0":
        yield from _cells_in(SqliteFile(path.resolve(), program="the agent", is_target=False))
    elif start.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                with archive.open(member) as packed:
                    yield from _lines_in(packed)
    elif path.parent.parent.name == "objects":  # of a git repository
        yield (
            zlib.decompressobj().decompress(path.read_bytes(), _MOST_BYTES).decode(errors="replace")
        )
    else:
        with path.open("rb") as file:
            yield from _lines_in(file)


def _lines_in(file: IO[bytes]) -> Iterator[str]:
    while line := file.readline(_MOST_BYTES):
        yield line.decode(errors="replace")


def _cells_in(database: SqliteFile) -> Iterator[str]:
    with database.explained(), closing(database.open_snapshot()) as db:
        # A virtual table, such as a search index, keeps its text in ordinary ones.
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0")
        for (table,) in tables.fetchall():
            quoted = table.replace('"', '""')
            for row in db.execute(f'SELECT * FROM "{quoted}"'):
                yield from (cell for cell in row if isinstance(cell, str))
