"""How memadmin writes files: owner-only, whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import filelock

from memadmin.base.errors import Temporary

DRAFT_PREFIX = ".memadmin-"
DRAFT_SUFFIX = ".tmp"


def make_private_dir(path: Path) -> Path:
    if not path.is_dir():
        make_private_dir(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


@contextmanager
def draft(folder: Path) -> Iterator[tuple[BinaryIO, Path]]:
    """A hidden, owner-only file to write before it gets its name. It is removed on exit."""
    descriptor, name = tempfile.mkstemp(prefix=DRAFT_PREFIX, suffix=DRAFT_SUFFIX, dir=folder)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file, Path(name)
    finally:
        Path(name).unlink(missing_ok=True)


def close_durably(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())
    file.close()


def sync_dir(folder: Path) -> None:
    with suppress(OSError):  # Windows and some network file systems cannot
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def replace(path: Path, data: bytes) -> None:
    """Write `path`, through a symbolic link if it is one. A failure leaves the old file whole."""
    path = path.resolve()
    with draft(path.parent) as (file, name):
        file.write(data)
        close_durably(file)
        name.replace(path)
    sync_dir(path.parent)


def publish(name: Path, path: Path) -> None:
    """Give a finished draft its name, or raise FileExistsError: this never overwrites."""
    try:
        os.link(name, path)
    except FileExistsError:
        raise
    except OSError:  # a file system without hard links: reserve the name, then fill it
        path.touch(mode=0o600, exist_ok=False)
        name.replace(path)


@contextmanager
def locked(lock_file: Path, *, what: str, wait: float) -> Iterator[None]:
    """Exclude other memadmin processes. The system frees the lock if this one is killed."""
    lock = filelock.FileLock(lock_file, mode=0o600)
    try:
        lock.acquire(timeout=wait)
    except filelock.Timeout:
        raise Temporary(
            f"another memadmin run is working on {what}; this one changed nothing",
            code="locked",
            hint="Let it finish, then run this again.",
        ) from None
    try:
        yield
    finally:
        lock.release()
