"""An archive while it is being written. It gets its name, or goes down a pipe, only once whole."""

import os
import shutil
import sys
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from memadmin.archive import names, sealing
from memadmin.archive.packing import Packer, Packing, Spool
from memadmin.archive.reader import Archive
from memadmin.base import files


class Draft(ABC):
    def __init__(self, file: sealing.Writable, packing: Packing) -> None:
        self._packer = Packer(file, packing)
        self._passphrase = lambda: packing.passphrase or ""
        self.write = self._packer.write

    def flush(self) -> None:
        """Hand what has been written to the system, so that it outlasts a kill."""
        return

    @abstractmethod
    def finish(self) -> None: ...

    @abstractmethod
    def read_back(self) -> Archive:
        """Open the finished draft."""

    @abstractmethod
    def publish(self) -> None:
        """Deliver the finished draft. This raises FileExistsError rather than overwrite a file."""

    @abstractmethod
    def discard(self) -> None: ...

    def set_aside(self) -> None:
        """Stop writing, and leave the draft for a later run if it is a file."""
        self.discard()


class FileDraft(Draft):
    def __init__(self, destination: Path, packing: Packing, *, purpose: str) -> None:
        self.path = destination.with_name(names.draft_name(purpose))
        self._destination = destination
        self._file = create_private(self.path)
        try:
            super().__init__(self._file, packing)
        except BaseException:
            self.discard()
            raise

    def flush(self) -> None:
        self._packer.flush()
        self._file.flush()

    def finish(self) -> None:
        self._packer.finish()
        files.close_durably(self._file)

    def read_back(self) -> Archive:
        return Archive(self.path, self._passphrase)

    def publish(self) -> None:
        files.publish(self.path, self._destination)
        files.sync_dir(self.path.parent)

    def discard(self) -> None:
        self._close()
        self.path.unlink(missing_ok=True)

    def set_aside(self) -> None:
        if self._packer.can_finish:
            with suppress(OSError):  # on a full disk, what was written so far is still of use
                self.finish()
        self._close()

    def _close(self) -> None:
        with suppress(OSError):  # closing writes what is buffered, which fails on a full disk
            self._file.close()


class PipeDraft(Draft):
    """A failed backup sends nothing, so the program at the other end never stores half of one."""

    def __init__(self, packing: Packing) -> None:
        self._spool = Spool()
        super().__init__(self._spool, packing)

    def finish(self) -> None:
        self._packer.finish()
        self._content = self._spool.finish()

    def read_back(self) -> Archive:
        return Archive(names.PIPE, self._passphrase, content=self._content)

    def publish(self) -> None:
        shutil.copyfileobj(self._content, sys.stdout.buffer)
        sys.stdout.buffer.flush()

    def discard(self) -> None:
        with suppress(OSError):
            self._spool.close()


def create_private(path: Path) -> BinaryIO:
    """Make a new file that only its owner can read."""
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))
