"""Writes a backup's lines. `docs/file-formats.md` describes them."""

import hashlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

from memadmin.base.javascript import stringify
from memadmin.model.format import Format
from memadmin.model.memory import LeftOut
from memadmin.model.record import Layout, Record

VERSION = 1

# JSON allows these unescaped, but editors and some readers take them for line ends.
_LINE_BREAKS = [(c.encode(), f"\\u{ord(c):04x}".encode()) for c in "\x85\u2028\u2029"]


class Header(NamedTuple):
    created_at: str
    source: str | None = None  # the identity of the store or namespace that was backed up
    listing: str | None = None  # a hash of the listing from which the archive was written


def closing_digest(lines: "hashlib._Hash", count: int, stable: bool) -> str:
    """Return the digest of every earlier line, and of the closing line's other fields."""
    lines.update(stringify([count, stable]))
    return f"sha256:{lines.hexdigest()}"


class ArchiveWriter:
    def __init__(self, write: Callable[[bytes], object], header: Header) -> None:
        self.count = 0
        self._write = write
        self._running = hashlib.sha256()
        optional = {"source": header.source, "listing": header.listing}
        self._line(
            type="memadmin-archive",
            version=VERSION,
            createdAt=header.created_at,
            **{name: value for name, value in optional.items() if value},
        )

    def begin_store(
        self,
        format: Format,
        *,
        identity: str,
        profile: str | None,
        layout: Layout,
        left_out: Sequence[LeftOut],
    ) -> None:
        self._line(
            type="store",
            format=format.name,
            identity=identity,
            profile=profile,
            layout=layout,
            leftOut=[omission._asdict() for omission in left_out],
        )

    def add(self, record: Record) -> None:
        self._line(type="record", id=record.id, version=record.version, fields=record.fields)
        self.count += 1

    def end(self, *, stable: bool) -> None:
        digest = closing_digest(self._running, self.count, stable)
        self._line(type="end", count=self.count, stable=stable, digest=digest)

    def _line(self, **fields: object) -> None:
        line = stringify(fields) + b"\n"
        for character, escape in () if line.isascii() else _LINE_BREAKS:
            line = line.replace(character, escape)
        self.add_line(line)

    def add_line(self, line: bytes) -> None:
        """Add a line from another archive, with its line end. The caller keeps `count` right."""
        self._running.update(line)
        self._write(line)
