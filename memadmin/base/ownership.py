"""Who owns the files that memadmin makes when it runs as root.

The files are private to their owner. If they stayed root's, one run under sudo would lock the
memory server, or the operator, out of their own data.
"""

import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# The mode of a folder such as /tmp. Everyone keeps files there, so its owner has no claim to them.
_SHARED = stat.S_ISVTX | stat.S_IWOTH


class Owner(NamedTuple):
    user: int
    group: int


def to_inherit(path: Path) -> Owner | None:
    """Return who should own `path`: its present owner, or its folder's owner if it is new.

    Return None if the owner need not be changed, as when memadmin is not running as root.
    """
    if os.name != "posix" or os.geteuid() != 0:
        return None
    try:
        facts = path.stat()
    except FileNotFoundError:
        facts = path.parent.stat()
        if facts.st_mode & _SHARED == _SHARED:
            return None
    return Owner(facts.st_uid, facts.st_gid) if facts.st_uid != 0 else None


def give(descriptor: int, owner: Owner | None) -> None:
    """Change the owner of an open file. Using a path would let a link redirect root elsewhere."""
    if owner:
        with suppress(OSError):  # some file systems have no owners, and some containers forbid it
            os.fchown(descriptor, *owner)


def create_file(path: Path) -> None:
    """Create an empty, private file that belongs to its folder's owner, unless it exists."""
    owner = to_inherit(path)
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        return
    try:
        give(descriptor, owner)
    finally:
        os.close(descriptor)


def create_parents(path: Path) -> None:
    """Make the private folders that are missing above a path."""
    for folder in reversed(path.parents) if not path.parent.exists() else ():
        if not folder.exists():
            create_folder(folder, to_inherit(folder))


def create_folder(path: Path | str, owner: Owner | None) -> None:
    """Make a private folder, unless it exists."""
    try:
        os.mkdir(path, mode=0o700)  # noqa: PTH102 (pathlib is slow in a deep tree)
    except OSError:
        if Path(path).is_dir():
            return
        raise
    if owner:
        descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            give(descriptor, owner)
        finally:
            os.close(descriptor)
