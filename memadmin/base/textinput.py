"""Text as people save it: with a byte-order mark, as UTF-16, or plain UTF-8."""

import codecs
import sys
from pathlib import Path

from memadmin.base.errors import MemadminError

_MARKS = (  # UTF-32 LE first: its mark begins with UTF-16 LE's
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def detect_encoding(start: bytes) -> str:
    """The encoding of text that begins with these bytes, given that it begins in ASCII."""
    for mark, encoding in _MARKS:
        if start.startswith(mark):
            return encoding
    if len(start) >= 2 and start[:2].count(0) == 1:
        return "utf-16-be" if start[0] == 0 else "utf-16-le"
    return "utf-8"


def decode(
    data: bytes, *, what: str, encoding: str | None = None, hint: str = "Save it as UTF-8."
) -> str:
    """The text without its byte-order mark. Line ends are left as they are."""
    encoding = encoding or detect_encoding(data)
    try:
        return data.decode(encoding).lstrip("\ufeff")
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise MemadminError(
            f"{what} is not valid {encoding.upper()} at line {line}", code="bad-encoding", hint=hint
        ) from None


def read_bytes(path: str | Path, *, what: str, limit: int) -> bytes:
    """A file, or stdin for `-`, refused as soon as it proves longer than `limit` bytes."""
    try:
        if path == "-":
            data = sys.stdin.buffer.read(limit + 1)
        else:
            with Path(path).open("rb") as file:
                data = file.read(limit + 1)
    except OSError as error:
        raise MemadminError(
            f"cannot read {what} {path}: {error.strerror}",
            code="unreadable-file",
            hint="Check the path and its permissions.",
        ) from None
    if len(data) > limit:
        raise MemadminError(
            f"{what} is over the limit of {limit:,} bytes",
            code="too-large",
            hint="Check that this is the right input.",
        )
    return data
