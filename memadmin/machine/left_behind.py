"""Empties the memory folder that a program kept for a project's old path."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from memadmin.model.tool_files import is_tool_file


def has_memory(folder: Path) -> bool:
    """Links and tool files do not count."""
    try:
        return any(
            not (each.is_symlink() or is_tool_file(each.name))
            and (each.is_file() or has_memory(each))
            for each in folder.iterdir()
        )
    except OSError:  # opening it will say why
        return True


def empty_into(old: Path, new: Path) -> None:
    """Move what `new` lacks, and delete the rest. If both exist, merge their memories first.

    A merge passes over links and tool files. So if both have one of a name, the old one stays.
    """
    if not os.path.lexists(new):
        new.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        shutil.move(old, new)
    elif old.is_symlink():  # what it points to is its owner's to delete
        old.unlink()
    else:
        _empty_folder(old, new)


def _empty_folder(old: Path, new: Path) -> None:
    for each in list(old.iterdir()):
        if not os.path.lexists(other := new / each.name):
            shutil.move(each, other)
        elif each.is_symlink() or other.is_symlink() or is_tool_file(each.name):
            continue
        elif each.is_dir():
            _empty_folder(each, other)
        else:
            each.unlink()
    with suppress(OSError):
        old.rmdir()
