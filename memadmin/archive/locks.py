"""Keeps runs that use one folder of archives out of each other's way.

The locks are in the folder and not in the state folder, so they hold between users too. The system
frees them if a run is killed. Where the file system has no locks, every run goes ahead.
"""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from memadmin.archive import names
from memadmin.base import ownership
from memadmin.base.errors import Temporary


@contextmanager
def changing(folder: Path) -> Iterator[None]:
    """Hold this while rewriting or removing archives or drafts. It excludes every other writer."""
    with _locked_folder(folder, shared=False):
        yield


@contextmanager
def changing_all(paths: Sequence[Path]) -> Iterator[None]:
    """Hold `changing` on each of these folders, and on the folder of each of these files."""
    existing = [path.resolve() for path in paths if path.exists()]
    with ExitStack() as held:
        for folder in sorted({path if path.is_dir() else path.parent for path in existing}):
            held.enter_context(changing(folder))
        yield


@contextmanager
def adding(folder: Path) -> Iterator[None]:
    """Hold this while adding an archive. Other backups may run at the same time."""
    with _locked_folder(folder, shared=True):
        yield


@contextmanager
def series(folder: Path, name: str) -> Iterator[bool]:
    """Try to become the only backup of one store into this folder. Yield whether that worked."""
    path = folder / names.lock_name(name)
    if sys.platform == "win32":
        yield True
        return
    while True:
        ownership.create_file(path)
        try:
            descriptor = os.open(path, os.O_RDWR | os.O_NOFOLLOW)
        except FileNotFoundError:
            continue  # its holder has just finished
        try:
            if not _try_lock(descriptor, shared=False):
                yield False
                return
            if os.fstat(descriptor).st_nlink:  # otherwise its last holder has removed it: try again
                try:
                    yield True
                finally:
                    path.unlink(missing_ok=True)
                return
        finally:
            os.close(descriptor)


def busy(what: str) -> Temporary:
    return Temporary(
        f"another memadmin run is {what}; this one changed nothing",
        code="locked",
        hint="Let it finish, then run this again.",
    )


@contextmanager
def _locked_folder(folder: Path, *, shared: bool) -> Iterator[None]:
    if sys.platform == "win32" or not os.access(folder, os.R_OK):
        yield
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if not _try_lock(descriptor, shared=shared):
            raise busy(f"working on the archives in {folder}")
        yield
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int, *, shared: bool) -> bool:
    import fcntl  # Windows lacks it

    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:
        pass  # a file system without such locks
    return True
