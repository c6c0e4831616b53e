"""Turns saved bytes into text. They may be UTF-8, UTF-16 or UTF-32, with or without a BOM."""

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memadmin.base import paths
from memadmin.base.errors import MemadminError

MOST_LINES = 10_000_000
_MARKED = ("utf-8-sig", "utf-16", "utf-32")  # what `encoding_of` calls text with a mark


def encoding_of(start: bytes) -> str:
    """Tell the encoding from the first bytes. It is `utf-8` unless they show otherwise."""
    return json.detect_encoding(start)


def decode(
    data: bytes, *, what: str, encoding: str | None = None, hint: str = "Save it as UTF-8."
) -> str:
    """Decode text and drop its byte-order mark, which overrides `encoding`. Line ends are kept."""
    detected = encoding_of(data)
    encoding = detected if detected in _MARKED or not encoding else encoding
    encoding = encoding.removesuffix("-sig")  # the mark is removed below
    try:
        text = data.decode(encoding).lstrip("\ufeff")
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise MemadminError(
            f"{what} is not valid {encoding.upper()} at line {line}", code="bad-encoding", hint=hint
        ) from None
    if max(text.count("\n"), text.count("\r")) > MOST_LINES:
        raise _too_large(what, f"{MOST_LINES:,} lines")
    return text


def decode_if_marked(data: bytes) -> str | None:
    """Decode a file that may be binary, if a byte-order mark says that it is text."""
    if (encoding := encoding_of(data)) in _MARKED:
        with suppress(UnicodeDecodeError):
            return data.decode(encoding)
    return None


def decode_reversibly(data: bytes) -> tuple[str, str]:
    """Return text in which any ASCII shows, and the encoding that turns it back into bytes."""
    if not (encoding := encoding_of(data)).startswith("utf-8"):
        with suppress(UnicodeDecodeError):
            return data.decode(encoding), encoding
    return data.decode("latin-1"), "latin-1"


def decode_every_way(data: bytes) -> Iterator[str]:
    """Yield the text in each likely encoding, since an erasure must not miss a match."""
    for encoding in dict.fromkeys((encoding_of(data), "utf-8", "cp1252")):
        yield data.decode(encoding, "replace")


def read_bytes(path: str | Path, *, what: str, limit: int) -> bytes:
    """Read a file, or stdin for `-`. Raise as soon as it is longer than `limit` bytes.

    A `str` is a path as the user gave it, so it may begin with `~`.
    """
    try:
        if path == "-":
            data = sys.stdin.buffer.read(limit + 1)
        else:
            path = paths.expand(path) if isinstance(path, str) else path
            with path.open("rb") as file:
                data = file.read(limit + 1)
    except OSError as error:
        raise MemadminError(
            f"cannot read {what} {path}: {error.strerror}",
            code="unreadable-file",
            hint="Check the path and its permissions.",
        ) from None
    if len(data) > limit:
        raise _too_large(what, f"{limit:,} bytes")
    return data


def _too_large(what: str, limit: str) -> MemadminError:
    return MemadminError(
        f"{what} is over the limit of {limit}",
        code="too-large",
        hint="Check that this is the right input.",
    )
