"""A folder that is held open, so that its files can be reached by their names alone.

That is quicker than by their paths, above all in a deep tree. It also means that a link which takes
the folder's place later cannot lead a read or a write somewhere else.
"""

import os

_CAN_HOLD_OPEN = os.listdir in os.supports_fd  # not on Windows


class OpenFolder:
    def __init__(self, path: str) -> None:
        self.path = path
        self.descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY) if _CAN_HOLD_OPEN else None
        self._prefix = "" if _CAN_HOLD_OPEN else os.path.join(path, "")

    def is_reached_without_links(self, root: str) -> bool:
        """Open it again from a folder above it, one name at a time, and refuse any link.

        That is slower than comparing inode numbers, but some file systems make those up.
        """
        if self.descriptor is None:
            return os.path.realpath(self.path) == os.path.normpath(self.path)
        flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
        for name in (root, *self.path.removeprefix(root).split("/")):
            try:
                inner = os.open(name, flags, dir_fd=self.descriptor)
            except OSError:
                return False
            os.close(self.descriptor)
            self.descriptor = inner
        return True

    def close(self) -> None:
        if self.descriptor is not None:
            os.close(self.descriptor)

    def name_of(self, file_name: str) -> str:
        """Return what to give a system call, along with `dir_fd=descriptor`, to reach a file."""
        return self._prefix + file_name

    def facts(self) -> os.stat_result:
        return os.stat(self.path if self.descriptor is None else self.descriptor)

    def device_and_inode(self) -> tuple[int, int]:
        facts = self.facts()
        return facts.st_dev, facts.st_ino

    def contents(self) -> list[tuple[str, os.stat_result]]:
        """Return the name and the facts of each thing in it, in order. No link is followed."""
        found = []
        for name in sorted(os.listdir(self.path if self.descriptor is None else self.descriptor)):
            try:
                found.append((name, os.lstat(self._prefix + name, dir_fd=self.descriptor)))
            except FileNotFoundError:
                continue
            except OSError as error:
                raise self.with_full_path(error, name) from None
        return found

    def with_full_path(self, error: OSError, file_name: str) -> OSError:
        """Return the error with the file's whole path, which a message needs."""
        return OSError(error.errno, error.strerror, os.path.join(self.path, file_name))


class LastFolder:
    """Keeps open the folder that was asked for last, since a folder's files come together."""

    def __init__(self) -> None:
        self._folder: OpenFolder | None = None

    def holds(self, path: str) -> bool:
        return self._folder is not None and self._folder.path == path

    def open(self, path: str) -> OpenFolder:
        if self._folder is None or self._folder.path != path:
            self.close()
            self._folder = OpenFolder(path)
        return self._folder

    def close(self) -> None:
        if self._folder:
            self._folder.close()
        self._folder = None
