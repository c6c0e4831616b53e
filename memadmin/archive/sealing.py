"""Encryption under a passphrase, as a stream. `docs/file-formats.md` is the specification."""

import hmac
import io
import os
import struct
import unicodedata
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from typing import IO, Any, NamedTuple, Protocol

from argon2.low_level import Type, hash_secret_raw
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

from memadmin.base.errors import ArchiveTooNew, BadArchive

MAGIC = b"memadmin-sealed\n"
VERSION = 1
CHUNK_BYTES = 1 << 16

DAMAGED_HINT = "A damaged archive cannot be repaired. Replace it with a good copy, or delete it."

# Limits on the parameters that are read from the header before it can be authenticated.
MAX_KDF_MEMORY_KIB = 1 << 20
MAX_KDF_PASSES = 10
MAX_KDF_LANES = 16

_PARAMETERS = struct.Struct(">16sBIIB16s")  # magic, version, memory, passes, lanes, salt
_HEADER_BYTES = _PARAMETERS.size + 32
_SEALED_CHUNK_BYTES = CHUNK_BYTES + 16
_MOST_BYTES_WAITING = 8 << 20  # how much is buffered while the keys are being derived


class Cost(NamedTuple):
    memory_kib: int = 1 << 16
    passes: int = 3
    lanes: int = 4


@lru_cache(maxsize=4)  # one run may open the same archive again, and this is slow by design
def _keys(passphrase: str, salt: bytes, cost: Cost) -> tuple[bytes, ChaCha20Poly1305]:
    """Return the header's key and the chunks' cipher."""
    secret = unicodedata.normalize("NFC", passphrase).encode("utf-8", "surrogateescape")
    keys = hash_secret_raw(secret, salt, cost.passes, cost.memory_kib, cost.lanes, 64, Type.ID)
    return keys[:32], ChaCha20Poly1305(keys[32:])


def _nonce(index: int, *, last: bool) -> bytes:
    return index.to_bytes(11) + bytes([last])


class Writable(Protocol):
    def write(self, data: bytes, /) -> object: ...


class Sealer:
    """Encrypts data into a file. Another thread derives the keys while the first data arrives."""

    def __init__(self, file: Writable, passphrase: str, cost: Cost) -> None:
        salt = os.urandom(16)
        self._parameters = _PARAMETERS.pack(MAGIC, VERSION, *cost, salt)
        thread = ThreadPoolExecutor(1)
        self._keys = thread.submit(_keys, passphrase, salt, cost)
        thread.shutdown(wait=False)
        self._file = file
        self._pending = bytearray()
        self._index = 0

    def write(self, data: bytes) -> None:
        self._pending += data
        waiting = len(self._pending)
        if waiting > CHUNK_BYTES and (self._keys.done() or waiting > _MOST_BYTES_WAITING):
            self.flush()

    def flush(self) -> None:
        """Write every full chunk but the latest, which may prove to be the last."""
        while len(self._pending) > CHUNK_BYTES:
            self._write_chunk(last=False)

    def finish(self) -> None:
        self.flush()
        self._write_chunk(last=True)

    def _write_chunk(self, *, last: bool) -> None:
        header_key, cipher = self._keys.result()
        if self._index == 0:
            self._file.write(self._parameters + hmac.digest(header_key, self._parameters, "sha256"))
        chunk = bytes(self._pending[:CHUNK_BYTES])
        self._file.write(cipher.encrypt(_nonce(self._index, last=last), chunk, None))
        del self._pending[:CHUNK_BYTES]
        self._index += 1


def unseal(
    file: IO[bytes], passphrase: Callable[[], str], *, name: str = "file", is_draft: bool = False
) -> IO[bytes]:
    """Return the plain text as a seekable file. Each chunk is authenticated before it is read.

    A draft may end anywhere, and then gives the chunks that are whole.
    """
    header = file.read(_HEADER_BYTES)
    if len(header) < _HEADER_BYTES:
        raise _damaged(name, "its header is cut short")
    _, version, memory_kib, passes, lanes, salt = _PARAMETERS.unpack_from(header)
    if version != VERSION:
        raise ArchiveTooNew(name, f"it has a seal of version {version}")
    if not (
        1 <= lanes <= MAX_KDF_LANES
        and 1 <= passes <= MAX_KDF_PASSES
        and 8 * lanes <= memory_kib <= MAX_KDF_MEMORY_KIB
    ):
        raise _damaged(name, "its key-derivation parameters are out of bounds")
    header_key, cipher = _keys(passphrase(), salt, Cost(memory_kib, passes, lanes))
    expected = hmac.digest(header_key, header[: _PARAMETERS.size], "sha256")
    if not hmac.compare_digest(expected, header[_PARAMETERS.size :]):
        raise BadArchive(
            f"the passphrase is wrong for the archive {name}, or its header was altered",
            code="wrong-passphrase",
            hint="Check MEMADMIN_PASSPHRASE or --passphrase-file.",
        )
    return io.BufferedReader(_Plaintext(file, cipher, name, is_draft), CHUNK_BYTES)


class _Plaintext(io.RawIOBase):
    def __init__(
        self, file: IO[bytes], cipher: ChaCha20Poly1305, name: str, is_draft: bool
    ) -> None:
        self._file = file
        self._cipher = cipher
        self._name = name
        self._is_draft = is_draft
        self._position = 0
        size = file.seek(0, os.SEEK_END) - _HEADER_BYTES
        self._last = max(0, size - 1) // _SEALED_CHUNK_BYTES
        # Reading the last chunk now also makes a cut file fail at once.
        self._size = self._last * CHUNK_BYTES + len(self._chunk(self._last))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        starts = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}
        self._position = starts[whence] + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        index, start = divmod(self._position, CHUNK_BYTES)
        data = self._chunk(index)[start : start + len(buffer)] if index <= self._last else b""
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _chunk(self, index: int) -> bytes:
        self._file.seek(_HEADER_BYTES + index * _SEALED_CHUNK_BYTES)
        sealed = self._file.read(_SEALED_CHUNK_BYTES)
        is_last = index == self._last
        with suppress(InvalidTag):
            return self._cipher.decrypt(_nonce(index, last=is_last), sealed, None)
        if not (is_last and self._is_draft):
            raise _damaged(self._name, f"chunk {index} was cut short, moved or altered")
        with suppress(InvalidTag):  # a killed run did not know that this chunk would be its last
            return self._cipher.decrypt(_nonce(index, last=False), sealed, None)
        return b""


def _damaged(name: str, how: str) -> BadArchive:
    return BadArchive(f"the sealed archive {name} is unusable: {how}", hint=DAMAGED_HINT)
