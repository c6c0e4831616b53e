"""Opens an archive as far as its header, and gives its lines. `reader.py` checks what they say."""

import codecs
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from memadmin.archive import names, packing
from memadmin.archive.writer import VERSION, Header
from memadmin.base import json_input, times
from memadmin.base.errors import ArchiveTooNew, BadArchive, MemadminError, UsageError

MAX_LINE_BYTES = 400 << 20  # the largest file that a store may hold, with every byte escaped
MAX_STDIN_BYTES = 64 << 30  # it is kept in a temporary file
MAX_BLANK_LINES = 1 << 16  # besides a few for each other line, which some editors add
_BLANK_LINES_FOR_EACH = 3
_USUAL_LINE_BYTES = 1 << 20


class ArchiveLines:
    def __init__(
        self, path: Path, passphrase: Callable[[], str], *, content: IO[bytes] | None = None
    ) -> None:
        """Open the file, or standard input for `-`. `content` stands in for either."""
        self.path = path if path == names.PIPE else path.resolve()
        self.name = packing.ON_STDIN if path == names.PIPE else str(self.path)
        self.header_line = b""  # it stays empty for a draft that ends within its header
        self.header = Header(times.iso(times.now()))
        with ExitStack() as cleanup:
            file = content or self._open(cleanup)
            self.is_draft = names.is_draft(path.name)
            if self.is_draft and _ends_within_header(file):
                self.file, self.packing = packing.spooled([], cleanup), packing.Packing()
            else:
                self.file, self.packing = packing.unpack(
                    file, passphrase, cleanup, name=self.name, is_draft=self.is_draft
                )
            self.line_number = 0
            self._read_header()
            self.start = self.file.tell()  # the offset of the line after the header
            self.close = cleanup.pop_all().close

    def __iter__(self) -> Iterator[bytes]:
        """Yield the lines after the header, with their line ends."""
        self.file.seek(self.start)
        blank_lines_left = MAX_BLANK_LINES
        while line := self.file.readline(_USUAL_LINE_BYTES):
            self.line_number += 1
            blank_lines_left += -1 if line.isspace() else _BLANK_LINES_FOR_EACH
            if blank_lines_left < 0:
                raise self.damaged(f"it has more than the limit of {MAX_BLANK_LINES:,} blank lines")
            if not line.endswith(b"\n"):
                line = self._whole_line(line)
                if self.is_draft and not line.endswith(b"\n"):
                    return  # the run was killed as it wrote this line
            yield line

    def damaged(self, how: str) -> BadArchive:
        return packing.damaged(self.name, how)

    def _open(self, cleanup: ExitStack) -> IO[bytes]:
        if self.path == names.PIPE:
            if sys.stdin.isatty():
                raise UsageError(
                    "- means standard input, and that is a terminal",
                    hint="Pipe an archive into this command, or give its path.",
                )
            return packing.spooled(_pieces_of_stdin(), cleanup)
        if not self.path.is_file():
            cause = "is not a file" if self.path.exists() else "does not exist"
            raise MemadminError(
                f"the archive {self.path} {cause}", code="not-a-store", hint="Check the path."
            )
        return cleanup.enter_context(self.path.open("rb"))

    def _whole_line(self, start: bytes) -> bytes:
        """Measure a long line before reading it, so that refusing it takes no memory."""
        offset, length = self.file.tell() - len(start), len(start)
        while piece := self.file.readline(_USUAL_LINE_BYTES):
            length += len(piece)
            if length > MAX_LINE_BYTES:
                limit = f"the limit of {MAX_LINE_BYTES >> 20} MiB"
                raise self.damaged(f"line {self.line_number} is longer than {limit}")
            if piece.endswith(b"\n"):
                break
        self.file.seek(offset)
        line = self.file.read(length)
        try:
            json_input.check_size(line)
        except json_input.TooManyValues as error:
            raise self.damaged(f"line {self.line_number} is too large: {error}") from None
        return line

    def _read_header(self) -> None:
        line = b"\n"
        while line.isspace() and self.line_number < packing.START_BYTES:
            line = self.file.readline(packing.START_BYTES).removeprefix(codecs.BOM_UTF8)
            self.line_number += 1
        if self.is_draft and not line.endswith(b"\n"):
            return
        try:
            fields = json.loads(line)
        except (ValueError, RecursionError):
            fields = None
        match fields:
            case {"type": "memadmin-archive", "version": version} if version != VERSION:
                raise ArchiveTooNew(self.name, "it is in a later format")
            case {"type": "memadmin-archive", "version": _, "createdAt": str(created_at)}:
                self.header_line = line
                source, listing = fields.get("source"), fields.get("listing")
                self.header = Header(created_at, source and str(source), listing and str(listing))
            case _ if not line[:4].strip(b"\0") and self.name != packing.ON_STDIN:
                raise BadArchive(
                    f"{self.name} is not a memadmin archive: it is empty, or begins with zeros",
                    hint="A crash can leave a backup like that. If it is no backup, and is in a "
                    "folder of archives, move it elsewhere.",
                )
            case _:
                raise packing.not_an_archive(self.name)


def _pieces_of_stdin() -> Iterator[bytes]:
    """Look at the start before keeping any of it, since standard input may never end."""
    room = MAX_STDIN_BYTES
    for number, piece in enumerate(packing.pieces_of(sys.stdin.buffer)):
        if number == 0 and not packing.may_be_archive(piece[: packing.START_BYTES]):
            raise packing.not_an_archive(packing.ON_STDIN)
        room -= len(piece)
        if room < 0:
            raise BadArchive(
                f"standard input is over the limit of {MAX_STDIN_BYTES >> 30} GiB",
                code="too-large",
                hint="Save the archive as a file, and give its path.",
            )
        yield piece


def _ends_within_header(file: IO[bytes]) -> bool:
    """Whether a draft is too short to hold anything, whatever its packing."""
    start = file.read(packing.SHORTEST_USEFUL_DRAFT)
    file.seek(0)
    return len(start) < packing.SHORTEST_USEFUL_DRAFT
