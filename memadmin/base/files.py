"""Writes files so that only their owner can read them, and never leaves one half written."""

import errno
import hashlib
import itertools
import os
import re
import secrets
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

import filelock

from memadmin.base import ownership
from memadmin.base.errors import Temporary

DRAFT_PREFIX = ".memadmin-"
DRAFT_SUFFIX = ".tmp"
DRAFT_GLOB = f"{DRAFT_PREFIX}{'[0-9a-f]' * 16}{DRAFT_SUFFIX}"
_DRAFT_NAME = re.compile(f"{re.escape(DRAFT_PREFIX)}[0-9a-f]{{16}}{re.escape(DRAFT_SUFFIX)}")

# Flushing a whole volume also waits for other programs' writes. Below this number of files, it is
# quicker to flush each file by itself.
_WORTH_FLUSHING_THE_VOLUME = 32


def make_private_dir(path: Path) -> Path:
    """Make the state folder, a folder inside it, or the registry's folder."""
    if not path.is_dir():
        make_private_dir(path.parent)
        try:
            ownership.create_folder(path, ownership.to_inherit(path))
        # In Docker, an unknown user's home folder is /, which it cannot write to.
        except OSError as error:
            error.add_note(
                "memadmin needs a folder that it can write to. Set HOME to one, or give paths in "
                "MEMADMIN_STATE_DIR and MEMADMIN_REGISTRY."
            )
            raise
    return path


def draft_name() -> str:
    return next(draft_names())


def draft_names() -> Iterator[str]:
    """Yield names that count up from a random number."""
    for number in itertools.count(secrets.randbits(63)):
        yield f"{DRAFT_PREFIX}{number:016x}{DRAFT_SUFFIX}"


def fixed_draft_of(path: Path) -> Path:
    """Return the same place on every run, so that a later run can remove a killed one's draft."""
    name = hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]
    return path.with_name(f"{DRAFT_PREFIX}{name}{DRAFT_SUFFIX}")


def is_draft(file_name: str) -> bool:
    return bool(_DRAFT_NAME.fullmatch(file_name))


@contextmanager
def draft(folder: Path, name: str | None = None) -> Iterator[tuple[BinaryIO, Path]]:
    """Open a hidden, private file to write and then rename. It is deleted if it is not renamed."""
    path = folder.absolute() / (name or draft_name())
    file = open(path, "xb", opener=partial(os.open, mode=0o600))  # noqa: SIM115
    try:
        with file:
            yield file, path
    finally:
        path.unlink(missing_ok=True)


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


def replace(path: Path, data: bytes, *, keep_mode: bool = False, fixed_draft: bool = False) -> None:
    """Replace a file's content, following a symbolic link. A failure leaves the old file intact.

    The new file is private. With `keep_mode`, whoever could read the old one can read it.
    """
    path = path.resolve()
    with draft(path.parent, fixed_draft_of(path).name if fixed_draft else None) as (file, name):
        ownership.give(file.fileno(), ownership.to_inherit(path))
        if keep_mode and path.exists():
            name.chmod(path.stat().st_mode & 0o777)
        file.write(data)
        close_durably(file)
        name.replace(path)
    sync_dir(path.parent)


def publish(draft: str | Path, path: str | Path, *, folder: int | None = None) -> None:
    """Rename a finished draft to `path`, or raise FileExistsError: this never overwrites.

    With `folder`, the descriptor of an open folder, both are names in that folder.
    """
    try:
        os.link(draft, path, src_dir_fd=folder, dst_dir_fd=folder)
    except FileExistsError:
        raise
    except OSError:
        # This file system has no hard links, so check and then rename. A file that appears between
        # the two calls would be overwritten. Creating the name first would prevent that, but a
        # crash could then leave an empty file under it.
        with suppress(FileNotFoundError):
            os.lstat(path, dir_fd=folder)
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), path) from None
        os.rename(draft, path, src_dir_fd=folder, dst_dir_fd=folder)
    else:
        os.unlink(draft, dir_fd=folder)


def flush(paths: Sequence[str]) -> None:
    """Make sure that the content of these files is on disk."""
    if len(paths) < _WORTH_FLUSHING_THE_VOLUME or sys.platform != "linux":
        for path in paths:
            with Path(path).open("r+b") as file:
                os.fsync(file.fileno())
    else:
        _flush_volumes({path.rpartition("/")[0] for path in paths})


def flush_names(folders: Sequence[str]) -> None:
    """Make sure that the names in these folders are on disk."""
    if len(folders) < _WORTH_FLUSHING_THE_VOLUME or sys.platform != "linux":
        for folder in folders:
            sync_dir(Path(folder))
    else:
        _flush_volumes(folders)


def _flush_volumes(folders: Iterable[str]) -> None:
    """Flush the whole volume of each folder, with Linux's syncfs."""
    import ctypes

    libc = ctypes.CDLL(None, use_errno=True)
    # pathlib would parse each path, which is slow in a deep tree.
    by_volume = {os.stat(folder).st_dev: folder for folder in folders}  # noqa: PTH116
    for folder in by_volume.values():
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            if libc.syncfs(descriptor):
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), folder)
        finally:
            os.close(descriptor)


@contextmanager
def locked(lock_file: Path, *, what: str, wait: float) -> Iterator[None]:
    """Hold a lock against other memadmin processes. The system frees it if this one is killed."""
    ownership.create_file(lock_file)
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
