"""The lock by which local Qdrant admits one program at a time to its folder.

Qdrant keeps every point in memory while it runs, so it would not see what memadmin wrote.
"""

import os
from pathlib import Path
from typing import BinaryIO

from memadmin.base import ownership
from memadmin.base.errors import MemadminError, Temporary


class QdrantLock:
    """A command has one of these for each folder, because a second would block the first."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._file: BinaryIO | None = None
        self._is_exclusive = False

    def take(self, *, to_write: bool) -> None:
        """Take the lock until `release`. Readers share it, and a writer has it alone."""
        if os.name != "posix":
            raise MemadminError(
                "memadmin cannot take the lock of a local Qdrant folder on this system",
                code="unsupported",
                hint="Stop the application, and run memadmin under WSL.",
            )
        import fcntl

        path = self.folder / ".lock"
        if to_write:
            ownership.create_file(path)
        if self._is_exclusive or not path.exists():  # without the file, no program has the folder
            return
        # NFS gives an exclusive lock only on a file that is open for writing.
        self._file = self._file or path.open("r+b" if os.access(path, os.W_OK) else "rb")
        try:
            fcntl.flock(self._file, (fcntl.LOCK_EX if to_write else fcntl.LOCK_SH) | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Temporary(
                f"{self.folder} is in use: the application, or another memadmin, holds its lock",
                code="locked",
                hint="Local Qdrant admits one program at a time. Stop the application that uses "
                "Mem0, then run this again.",
            ) from None
        self._is_exclusive = to_write

    def release(self) -> None:
        if self._file:
            self._file.close()
        self._file, self._is_exclusive = None, False
