"""Reads a backup. The whole file is checked before any record is handed out."""

import hashlib
import json
import re
import threading
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, NamedTuple

from memadmin.archive import names
from memadmin.archive.lines import ArchiveLines
from memadmin.archive.writer import closing_digest
from memadmin.base import times
from memadmin.base.errors import ArchiveTooNew
from memadmin.kinds.registry import FORMATS
from memadmin.model.format import Site
from memadmin.model.memory import LeftOut
from memadmin.model.record import Fields, Layout, Record
from memadmin.model.tool_files import is_tool_file

MAX_HEADING_BYTES = 64 << 20  # of all the lines that begin a store, which stay in memory
_KIND_NAME = re.compile(r"[a-z][a-z0-9-]{0,39}")


class Indexed(NamedTuple):
    version: str
    content_hash: bytes
    offset: int  # of the record's line in the file


class Section:
    """The records of one store in an archive."""

    _seeking = threading.Lock()  # an archive's sections share a file, and are read side by side

    def __init__(self, file: IO[bytes], heading: Fields) -> None:
        self.format = FORMATS[heading["format"]]
        self.origin = str(heading["identity"])
        self.profile: str | None = heading["profile"] and str(heading["profile"])
        self.left_out = [LeftOut(str(o["name"]), str(o["reason"])) for o in heading["leftOut"]]
        self.layout: Layout = dict(heading["layout"])
        self.index: dict[str, Indexed] = {}  # by id, in the order in which to write them
        self._file = file
        if not self.format.is_valid_layout(self.layout):
            raise ValueError

    def add_to_index(self, line: Fields, offset: int) -> None:
        record_id, version, fields = line["id"], line["version"], line["fields"]
        if not (
            isinstance(record_id, str)
            and isinstance(version, str)
            and isinstance(fields, dict)
            and record_id not in self.index
            and self.format.is_valid(record_id, fields)
        ):
            raise ValueError
        self.index[record_id] = Indexed(
            version, self.format.content_hash(record_id, fields), offset
        )

    @property
    def site(self) -> Site:
        return Site(self.format, find=lambda id: self.read(id) if id in self.index else None)

    def has_memories(self) -> bool:
        """Whether it holds anything but tool files, indexes and the like."""
        ids = (
            each for each in self.index if not (self.format.ids_are_paths and is_tool_file(each))
        )
        parts = (part for each in ids for part in self.site.read(self.read(each)))
        return any(not isinstance(part, LeftOut) for part in parts)

    def read(self, record_id: str) -> Record:
        version, _, offset = self.index[record_id]
        with self._seeking:
            self._file.seek(offset)
            line = self._file.readline()
        return Record(record_id, version, json.loads(line.decode())["fields"])


class Archive:
    def __init__(
        self, path: Path, passphrase: Callable[[], str], *, content: IO[bytes] | None = None
    ) -> None:
        """Open and check the file, or standard input for `-`. `content` stands in for either.

        A file with a draft's name may end anywhere, and gives the whole records that it has.
        """
        lines = ArchiveLines(path, passphrase, content=content)
        self.path, self.header, self.packing = lines.path, lines.header, lines.packing
        self.is_draft = lines.is_draft
        self.sealed = lines.packing.passphrase is not None
        self.created_at = lines.header.created_at
        self.sections: list[Section] = []
        self.count = 0
        self.stable = False
        self.digest = ""
        self.close = lines.close
        try:
            self._check(lines)
        except BaseException:
            self.close()
            raise

    @property
    def time(self) -> datetime:
        return times.parse_time(self.created_at) or datetime.fromtimestamp(0, UTC)

    @property
    def source(self) -> str:
        """The identity of the store or namespace that was backed up."""
        return self.header.source or ", ".join(section.origin for section in self.sections)

    @property
    def is_part(self) -> bool:
        """Whether it is a safety copy, which has only some of a store's records."""
        return self.source.startswith(names.PART_OF)

    def _check(self, lines: ArchiveLines) -> None:
        running = hashlib.sha256(lines.header_line.strip() + b"\n")
        offset = lines.start
        end, heading_bytes = None, 0
        unknown_kind = None  # once there is one, only the count and the digest can be checked
        try:
            for raw in lines:
                if text := raw.strip():
                    line = json.loads(text.decode())
                    if end is None and line["type"] == "record":
                        if not unknown_kind:
                            self.sections[-1].add_to_index(line, offset)
                        self.count += 1
                    elif end is None and line["type"] == "store":
                        heading_bytes += len(text)
                        if heading_bytes > MAX_HEADING_BYTES:
                            limit = f"the limit of {MAX_HEADING_BYTES >> 20} MiB"
                            raise lines.damaged(f"its `store` lines are over {limit}")
                        if line["format"] in FORMATS:
                            self.sections.append(Section(lines.file, line))
                        elif _KIND_NAME.fullmatch(line["format"]):
                            unknown_kind = line["format"]
                        else:
                            raise ValueError
                    elif end is None and line["type"] == "end":
                        end = line["count"], line["stable"], line["digest"]
                        continue
                    else:
                        raise ValueError
                    running.update(text + b"\n")
                offset += len(raw)
        except (ValueError, LookupError, TypeError, RecursionError):
            how = f"line {lines.line_number} is cut, damaged or not allowed there"
            raise lines.damaged(how) from None
        if end is not None:
            self.stable = end[1] is True
            self.digest = closing_digest(running, self.count, self.stable)
            has_a_store = self.sections or unknown_kind
            if not has_a_store or end != (self.count, self.stable, self.digest):
                raise lines.damaged("it was altered: its count or digest does not match")
        elif not self.is_draft:
            raise lines.damaged("it is cut short: its closing line is missing")
        if unknown_kind:
            raise ArchiveTooNew(lines.name, f"it holds a store of the kind {unknown_kind}")
