"""Tells a monok user's folder from the base directory above it, where monok reads nothing."""

from contextlib import suppress
from pathlib import Path

from memadmin.kinds.monok import format as monok
from memadmin.kinds.store import not_a_store

_NAMES_IN_A_USER_FOLDER = {"files", "history", monok.IDENTITY, *monok.MANAGED}


def is_user_folder(folder: Path) -> bool:
    return any(path.name in _NAMES_IN_A_USER_FOLDER for path in _contents(folder))


def refuse_base_directory(target: Path) -> None:
    """Refuse a target that holds users' folders, or that is empty and lies in no base directory.

    monok makes a user's folder only when it has something to put in it, so an empty folder is most
    likely a base directory that has no users yet.
    """
    add_the_user = f"Add the user's id, which by default is 1: monok:{target / '1'}."
    contents = _contents(target)
    if any(path.name not in _NAMES_IN_A_USER_FOLDER and is_user_folder(path) for path in contents):
        raise not_a_store(f"{target} is monok's base directory: it holds users", add_the_user)
    if not contents and not _may_be_base_directory(target.parent):
        raise not_a_store(
            f"{target} is empty, so it looks like monok's base directory and not a user's folder",
            f"{add_the_user} If it is a user's folder, first make a folder named files in it.",
        )


def describe_new_user(folder: Path) -> str:
    return (
        f"The target is a new monok user, {folder.name}. monok sees it only if its base directory "
        f"is {folder.parent}."
    )


def _may_be_base_directory(folder: Path) -> bool:
    """Whether it holds nothing but users' folders and empty ones."""
    return all(
        path.is_dir() and (is_user_folder(path) or not _contents(path))
        for path in _contents(folder)
    )


def _contents(folder: Path) -> list[Path]:
    """Return what a folder holds, without hidden names. For a file, that is nothing."""
    with suppress(OSError):
        return [path for path in folder.iterdir() if not path.name.startswith(".")]
    return []
