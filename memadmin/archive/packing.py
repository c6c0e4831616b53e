"""The layers around an archive's lines: gzip first, and then the seal."""

import gzip
import io
import re
import secrets
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from typing import IO, NamedTuple

from memadmin.archive import sealing
from memadmin.base import textinput
from memadmin.base.errors import BadArchive, MemadminError

ON_STDIN = "on standard input"  # in messages, in place of a path
START_BYTES = 1 << 16  # enough of a file to tell what it is
SHORTEST_USEFUL_DRAFT = 75  # bytes: one more than the header of a seal

# A small gzip file can expand until the disk is full. It may reach the larger of these two.
MAX_EXPANDED_BYTES = 1 << 30
MAX_EXPANSION = 100  # times its own size

_GZIP_MAGIC = b"\x1f\x8b"
_GZIP_FORMAT = 16 + zlib.MAX_WBITS  # how zlib is asked for gzip's header and checksum
_PIECE_BYTES = 1 << 20
_HEADER = re.compile(rb'[\s\xef\xbb\xbf\xfe\xff]*\{[^\n]*"type"\s*:\s*"memadmin-archive"')


@dataclass(frozen=True)
class Packing:
    passphrase: str | None = field(default=None, repr=False)  # None for an archive with no seal
    compressed: bool = False


class Packer:
    """Takes an archive's lines, and writes them to a file in their packing."""

    def __init__(self, file: sealing.Writable, packing: Packing) -> None:
        passphrase = packing.passphrase
        self._sealer = sealing.Sealer(file, passphrase, sealing.Cost()) if passphrase else None
        self._gzip = zlib.compressobj(wbits=_GZIP_FORMAT) if packing.compressed else None
        self._write = (self._sealer or file).write
        self._expanded_bytes = self._compressed_bytes = 0
        self.can_finish = True  # False once finished, or after a write that failed halfway

    def write(self, data: bytes) -> None:
        self.can_finish = False
        if self._gzip:
            self._expanded_bytes += len(data)
            data = self._gzip.compress(data)
            self._compressed_bytes += len(data)
        self._write(data)
        self.can_finish = True

    def flush(self) -> None:
        """Write the seal's full chunks, even if that means waiting for its keys."""
        if self._sealer:
            self.can_finish = False
            self._sealer.flush()
            self.can_finish = True

    def finish(self) -> None:
        self.can_finish = False
        if self._gzip:
            self._write(self._gzip.flush())
        if self._sealer:
            self._sealer.finish()
        if self._expanded_bytes > _expansion_limit(self._compressed_bytes):
            raise MemadminError(
                "these records compress so well that memadmin would refuse to read the archive",
                code="too-large",
                hint="Write it without compression.",
            )


class Spool:
    """A temporary file with no name, sealed under a random key that only this process has."""

    def __init__(self) -> None:
        self._key = secrets.token_hex(32)  # it cannot be guessed, so Argon2 can be cheap
        self._file = tempfile.TemporaryFile()  # noqa: SIM115 (`close` closes it)
        self._sealer = sealing.Sealer(self._file, self._key, sealing.Cost(8, 1, 1))

    def write(self, data: bytes) -> None:
        self._sealer.write(data)

    def finish(self) -> IO[bytes]:
        """Return what was written, as a file to read."""
        self._sealer.finish()
        self._file.seek(0)
        return sealing.unseal(self._file, lambda: self._key)

    def close(self) -> None:
        self._file.close()


class Unpacked(NamedTuple):
    lines: IO[bytes]  # UTF-8, and seekable
    packing: Packing


def unpack(
    file: IO[bytes], passphrase: Callable[[], str], cleanup: ExitStack, *, name: str, is_draft: bool
) -> Unpacked:
    """Decompress and unseal the file, as far as its content needs. A draft may end at any byte."""
    compressed, secret = False, None
    if _start_of(file).startswith(_GZIP_MAGIC):  # perhaps someone ran gzip on a sealed archive
        compressed, file = True, spooled(_expand(file, name, is_draft), cleanup)
    if _start_of(file).startswith(sealing.MAGIC):
        passphrase = cache(passphrase)
        file = sealing.unseal(file, passphrase, name=name, is_draft=is_draft)
        secret = passphrase()
        if _start_of(file).startswith(_GZIP_MAGIC):
            compressed, file = True, spooled(_expand(file, name, is_draft), cleanup)
    start = _start_of(file)
    encoding = textinput.encoding_of(start).removesuffix("-sig")
    if encoding != "utf-8" or re.match(rb"[^\n]*\r[^\n]", start):  # or lines that end in a bare CR
        text = cleanup.enter_context(io.TextIOWrapper(file, encoding, "replace"))
        file = spooled(map(str.encode, iter(partial(text.read, _PIECE_BYTES), "")), cleanup)
    return Unpacked(file, Packing(secret, compressed))


def spooled(pieces: Iterable[bytes], cleanup: ExitStack) -> IO[bytes]:
    """Return the pieces as a seekable file, since records are read by their offset."""
    spool = Spool()
    cleanup.callback(spool.close)
    for piece in pieces:
        spool.write(piece)
    return spool.finish()


def pieces_of(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, _PIECE_BYTES), b"")


def looks_sealed(start: bytes) -> bool:
    """Whether a file that begins with these bytes is a sealed archive."""
    return _without_gzip(start).startswith(sealing.MAGIC)


def looks_like_archive(start: bytes) -> bool:
    """Whether a file that begins with these bytes is an archive, in any packing or encoding."""
    return looks_sealed(start) or bool(_HEADER.match(_without_gzip(start).replace(b"\0", b"")))


def looks_like_damaged_archive(start: bytes) -> bool:
    """Whether it is gzip that cannot be read, or has a store's line after a broken header."""
    start = _without_gzip(start)
    return start.startswith(_GZIP_MAGIC) or b'{"type":"store","format":' in start[:4096]


def may_be_archive(start: bytes) -> bool:
    """Whether a file that begins with these bytes is an archive, sound or damaged."""
    return looks_like_archive(start) or looks_like_damaged_archive(start)


def not_an_archive(name: str) -> BadArchive:
    what = "standard input" if name == ON_STDIN else name
    return BadArchive(
        f"{what} is not a memadmin archive", hint="Give a file that `store backup` made."
    )


def damaged(name: str, how: str) -> BadArchive:
    return BadArchive(f"the archive {name} is unusable: {how}", hint=sealing.DAMAGED_HINT)


def _start_of(file: IO[bytes]) -> bytes:
    start = file.read(START_BYTES)
    file.seek(0)
    return start


def _without_gzip(start: bytes) -> bytes:
    with suppress(zlib.error):
        return zlib.decompressobj(_GZIP_FORMAT).decompress(start, 4096)
    return start


def _expansion_limit(compressed_bytes: int) -> int:
    return max(MAX_EXPANDED_BYTES, MAX_EXPANSION * compressed_bytes)


def _expand(file: IO[bytes], name: str, is_draft: bool) -> Iterator[bytes]:
    start = _start_of(file)
    if not (is_draft or may_be_archive(start)):
        raise not_an_archive(name)
    room = limit = _expansion_limit(file.seek(0, io.SEEK_END))
    file.seek(0)
    try:
        with gzip.GzipFile(fileobj=file, mode="rb") as expanded:
            while piece := expanded.read1(_PIECE_BYTES):
                room -= len(piece)
                if room < 0:
                    raise BadArchive(
                        f"the archive {name} expands to more than the limit of {limit >> 20:,} MiB",
                        code="too-large",
                        hint="If you trust it, unpack it with gunzip first.",
                    )
                yield piece
    except EOFError:
        if not is_draft:
            raise damaged(name, "its gzip data is cut short") from None
    except (gzip.BadGzipFile, zlib.error):
        raise damaged(name, "its gzip data is damaged") from None
