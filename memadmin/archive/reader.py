"""Reads a backup. The whole file is checked before any record is handed out."""

import codecs
import hashlib
import io
import json
import re
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import IO, NamedTuple

from memadmin.archive import sealing
from memadmin.archive.writer import VERSION, closing_digest
from memadmin.base.errors import BadArchive, MemadminError
from memadmin.formats.base import Fields, Layout, LeftOut, Record
from memadmin.formats.catalogue import FORMATS

_MAX_HEADER_BYTES = 1 << 16
_MAX_LINE_BYTES = 400 << 20  # the largest file that a store may hold, with every byte escaped


class Indexed(NamedTuple):
    version: str
    content_hash: bytes
    offset: int  # of the record's line in the file


class Section:
    """The records of one store in an archive."""

    def __init__(self, file: IO[bytes], heading: Fields) -> None:
        self.format = FORMATS[heading["format"]]
        self.origin = str(heading["identity"])
        self.profile: str | None = heading["profile"] and str(heading["profile"])
        self.left_out = [LeftOut(str(o["name"]), str(o["reason"])) for o in heading["leftOut"]]
        self.layout: Layout = dict(heading["layout"])
        self.index: dict[str, Indexed] = {}  # by id, in the order in which to write them
        self._file = file
        if not self.format.is_sound_layout(self.layout):
            raise ValueError

    def add_to_index(self, line: Fields, offset: int) -> None:
        record_id, version, fields = line["id"], line["version"], line["fields"]
        if not (
            isinstance(record_id, str)
            and isinstance(version, str)
            and isinstance(fields, dict)
            and record_id not in self.index
            and self.format.is_sound(record_id, fields)
        ):
            raise ValueError
        self.index[record_id] = Indexed(
            version, self.format.content_hash(record_id, fields), offset
        )

    def read(self, record_id: str) -> Record:
        version, _, offset = self.index[record_id]
        self._file.seek(offset)
        return Record(record_id, version, json.loads(self._file.readline().decode())["fields"])


class Archive:
    def __init__(self, path: Path, passphrase: Callable[[], str]) -> None:
        self.path = path.resolve()
        self.sections: list[Section] = []
        if not self.path.is_file():
            cause = "is not a file" if self.path.exists() else "does not exist"
            raise MemadminError(
                f"the archive {self.path} {cause}", code="not-a-store", hint="Check the path."
            )
        with ExitStack() as stack:
            file: IO[bytes] = stack.enter_context(self.path.open("rb"))
            start = file.read(_MAX_HEADER_BYTES)
            file.seek(0)
            encoding = json.detect_encoding(start).removesuffix("-sig")
            self.sealed = start.startswith(sealing.MAGIC)
            if self.sealed:
                file = sealing.unseal(file, passphrase)
            elif encoding != "utf-8" or re.match(rb"[^\n]*\r[^\n]", start):  # or bare CRs
                text = stack.enter_context(io.TextIOWrapper(file, encoding, "replace"))
                file = stack.enter_context(tempfile.TemporaryFile())  # records are read by offset
                while piece := text.read(1 << 20):
                    file.write(piece.encode())
                file.seek(0)
            self._check(file)
            self.close = stack.pop_all().close

    def _check(self, file: IO[bytes]) -> None:
        number = 1
        while (header := file.readline(_MAX_HEADER_BYTES).removeprefix(codecs.BOM_UTF8)).isspace():
            number += 1
        self._check_header(header)
        running = hashlib.sha256(header.strip() + b"\n")
        count = 0
        offset = file.tell()
        end = None
        try:
            while raw := file.readline(_MAX_LINE_BYTES):
                number += 1
                if text := raw.strip():
                    line = json.loads(text.decode())
                    if end is None and line["type"] == "record":
                        self.sections[-1].add_to_index(line, offset)
                        count += 1
                    elif end is None and line["type"] == "store":
                        self.sections.append(Section(file, line))
                    elif end is None and line["type"] == "end":
                        end = line["count"], line["stable"], line["digest"]
                        continue
                    else:
                        raise ValueError
                    running.update(text + b"\n")
                offset += len(raw)
        except (ValueError, LookupError, TypeError, RecursionError):
            raise self._damaged(f"line {number} is cut, damaged or not allowed there") from None
        if end is None:
            raise self._damaged("it is cut short: its closing line is missing")
        self.stable = end[1] is True
        if not self.sections or end != (
            count,
            self.stable,
            closing_digest(running, count, self.stable),
        ):
            raise self._damaged("it was altered: its count or digest does not match")

    def _check_header(self, text: bytes) -> None:
        try:
            header = json.loads(text)
        except (ValueError, RecursionError):
            header = None
        match header:
            case {"type": "memadmin-archive", "version": version} if version != VERSION:
                raise BadArchive(
                    f"{self.path} is in a later archive format than this memadmin reads",
                    hint="Upgrade memadmin.",
                )
            case {"type": "memadmin-archive", "version": _, "createdAt": str(created_at)}:
                self.created_at = created_at
                return
        raise BadArchive(
            f"{self.path} is not a memadmin archive", hint="Give a file that `store backup` made."
        )

    def _damaged(self, how: str) -> BadArchive:
        return BadArchive(f"the archive {self.path} is unusable: {how}", hint="Use another copy.")
