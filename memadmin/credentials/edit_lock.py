"""The lock on a registry, which lasts as long as any command that an edit started.

A `--registry-write` or `--deliver` command keeps running if memadmin is killed. Were the lock freed
then, the command could finish late and overwrite a newer edit. So the command inherits the open
lock file, and the system frees the lock only when the last process that has it open ends.
"""

import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from memadmin.base import files, ownership
from memadmin.base.errors import Temporary
from memadmin.base.program import Stopped

WAIT_SECONDS = 120.0


@contextmanager
def held(lock_file: Path, *, what: str) -> Iterator[tuple[int, ...]]:
    """Hold the lock, and yield the file descriptors that each command must inherit."""
    if sys.platform == "win32":  # where a child cannot inherit a lock
        with files.locked(lock_file, what=what, wait=WAIT_SECONDS):
            yield ()
        return
    import fcntl

    ownership.create_file(lock_file)
    descriptor = os.open(lock_file, os.O_RDWR | os.O_NOFOLLOW)
    commands_may_be_running = False
    try:
        _acquire(descriptor, lock_file, what)
        yield (descriptor,)
    except (Stopped, KeyboardInterrupt):
        commands_may_be_running = True
        raise
    finally:
        # A finished command may have left a background process, such as gpg-agent, that inherited
        # the lock file. Unlock explicitly, or that process would keep the lock.
        if not commands_may_be_running:
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)


@contextmanager
def released(descriptors: Sequence[int], lock_file: Path, *, what: str) -> Iterator[None]:
    """Let other edits run inside this block. `descriptors` are those that `held` gave."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    [descriptor] = descriptors
    fcntl.flock(descriptor, fcntl.LOCK_UN)
    yield
    _acquire(descriptor, lock_file, what)


def _acquire(descriptor: int, lock_file: Path, what: str) -> None:
    import fcntl

    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        except BlockingIOError:
            if time.monotonic() >= deadline:
                raise _busy(lock_file, what) from None
            time.sleep(0.05)


def _busy(lock_file: Path, what: str) -> Temporary:
    return Temporary(
        f"{what} is being edited by another memadmin run, or by a command that such a run "
        "started; this run changed nothing",
        code="locked",
        hint=f"Let it finish, then run this again. `fuser -v {lock_file}` shows the process.",
    )
