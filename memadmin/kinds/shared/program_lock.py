"""Takes another program's own lock, which is an exclusive `flock` on a file."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from memadmin.base import ownership
from memadmin.base.errors import MemadminError, Temporary

WAIT_SECONDS = 10.0


@contextmanager
def holding(lock_file: Path, *, program: str) -> Iterator[None]:
    """The file stays afterwards: if it were deleted, two programs could lock different files."""
    if os.name != "posix":
        raise MemadminError(
            f"memadmin cannot take the lock of {program} on this system",
            code="unsupported",
            hint="Run memadmin under WSL.",
        )
    import fcntl

    ownership.create_file(lock_file)
    deadline = time.monotonic() + WAIT_SECONDS
    with lock_file.open("r+b") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise Temporary(
                        f"{program} is changing its memory, and holds {lock_file}",
                        code="locked",
                        hint="Let it finish, then run this again.",
                    ) from None
                time.sleep(0.05)
        yield
