"""Reads many small files in groups, which takes about half as long as reading them one by one.

The disk can fetch a group's files at the same time. And the caller's own work runs quicker when no
system calls come in between.
"""

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

_FILES_IN_A_GROUP = 16  # they are open at the same time
_BYTES_AHEAD = 128 << 10


class Content(NamedTuple):
    name: str
    data: bytes
    modified: float


def contents_of(
    names: Sequence[str], open_file: Callable[[str], int | None], limit: int
) -> Iterator[Content]:
    """Yield, in order, each ordinary file for which `open_file` gives a descriptor.

    A file of more than `limit` bytes is read only until it is seen to be over that.
    """
    for start in range(0, len(names), _FILES_IN_A_GROUP):
        opened: list[tuple[str, int]] = []
        ahead: list[Content] = []
        size = 0
        try:
            for name in names[start : start + _FILES_IN_A_GROUP]:
                if (descriptor := open_file(name)) is not None:
                    opened.append((name, descriptor))
                    _start_fetching(descriptor)
            for name, descriptor in opened:
                if content := _read(name, descriptor, limit):
                    ahead.append(content)
                    size += len(content.data)
                if size >= _BYTES_AHEAD:
                    yield from ahead
                    ahead, size = [], 0
        finally:
            for _, descriptor in opened:
                os.close(descriptor)
        yield from ahead


def _start_fetching(descriptor: int) -> None:
    with suppress(AttributeError, OSError):  # not every system takes this advice
        os.posix_fadvise(descriptor, 0, _BYTES_AHEAD, os.POSIX_FADV_WILLNEED)


def _read(name: str, descriptor: int, limit: int) -> Content | None:
    facts = os.fstat(descriptor)
    if not stat.S_ISREG(facts.st_mode):
        return None
    # Asking for one byte more than its size shows in one call whether the file has grown.
    data = os.read(descriptor, min(facts.st_size, limit) + 1)
    if len(data) != facts.st_size:
        while len(data) <= limit and (more := os.read(descriptor, 1 << 20)):
            data += more
    return Content(name, data, facts.st_mtime)
