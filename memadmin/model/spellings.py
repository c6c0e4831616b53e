"""One file name in two spellings.

macOS has often stored `é` as `e` and a separate accent, and Linux and Windows store it as one
character. People see one name, so two stores that differ only in this hold the same file.
"""

import unicodedata
from collections.abc import Iterable, Iterator


class Spellings:
    """Gives the paths of one store the spelling that another store already uses."""

    def __init__(self, *, ours: Iterable[str], theirs: Iterable[str]) -> None:
        self._theirs = _paths_and_folders(theirs)
        # A spelling that we have too belongs to another of our own files or folders.
        only_theirs = self._theirs - _paths_and_folders(ours) if self._theirs else ()
        self._by_normal_form = {_normal(path): path for path in sorted(only_theirs)}

    def theirs(self, path: str) -> str:
        """The path as they spell it, or as they spell the deepest of its folders that they have."""
        if self._by_normal_form:
            for start in _accented_starts(path):
                if start in self._theirs:
                    break
                if spelling := self._by_normal_form.get(_normal(start)):
                    return spelling + path[len(start) :]
        return path


def _paths_and_folders(paths: Iterable[str]) -> set[str]:
    return {start for path in paths if not path.isascii() for start in _accented_starts(path)}


def _accented_starts(path: str) -> Iterator[str]:
    """The path and then each folder above it, for as long as they are not plain ASCII."""
    while not path.isascii():
        yield path
        path = path.rpartition("/")[0]


def _normal(path: str) -> str:
    return unicodedata.normalize("NFC", path)
