"""A monok user's folder. monok reads nothing from the base directory above it."""

from contextlib import suppress
from pathlib import Path

from memadmin.kinds.monok.format import MONOK
from memadmin.kinds.monok.managed import IDENTITY, MANAGED
from memadmin.kinds.shared.files.reader import LOST_AND_FOUND
from memadmin.kinds.shared.files.store import FolderStore
from memadmin.kinds.store import WriteCheck, Writes, not_a_store
from memadmin.model.record import Layout

_NAMES_IN_A_USER_FOLDER = {"files", "history", IDENTITY, *MANAGED}


class MonokStore(FolderStore):
    def __init__(self, path: Path, *, may_create: bool) -> None:
        super().__init__(path, MONOK, may_create=may_create)
        if self.exists and may_create:
            _refuse_base_directory(self.path)
        self.owner_is_certain = self.path.name.isdigit() or _lies_among_users(self.path)

    def prepare(self, layout: Layout) -> None:
        if not self.exists and not layout.get("folders"):
            layout = {"folders": ["files"]}  # or a rerun could mistake it for the base directory
        super().prepare(layout)

    def check_writes(self, writes: Writes) -> WriteCheck:
        check = super().check_writes(writes)
        if not writes.number or _is_user_folder(self.path):
            return check
        remark = (
            f"The target is a new monok user, {self.path.name}. monok sees it only if its base "
            f"directory is {self.path.parent}."
        )
        return WriteCheck(remarks=[remark])

    def _require_its_kind(self) -> None:
        super()._require_its_kind()
        names = {path.name for path in self.path.iterdir() if not path.name.startswith(".")}
        if names - {LOST_AND_FOUND} and not _is_user_folder(self.path):
            raise not_a_store(
                f"{self.path} is not a monok user's folder: it has no files/ or history/",
                "Give monok:BASE/USER, with the user's folder last.",
            )


def _is_user_folder(folder: Path) -> bool:
    return any(path.name in _NAMES_IN_A_USER_FOLDER for path in _contents(folder))


def _refuse_base_directory(target: Path) -> None:
    """Refuse a target that holds users' folders, or that is empty and lies in no base directory.

    monok makes a user's folder only when it has something to put in it, so an empty folder is most
    likely a base directory that has no users yet.
    """
    add_the_user = f"Add the user's id, which by default is 1: monok:{target / '1'}."
    contents = _contents(target)
    if any(path.name not in _NAMES_IN_A_USER_FOLDER and _is_user_folder(path) for path in contents):
        raise not_a_store(f"{target} is monok's base directory: it holds users", add_the_user)
    if not contents and not _may_be_base_directory(target.parent):
        raise not_a_store(
            f"{target} is empty, so it looks like monok's base directory and not a user's folder",
            f"{add_the_user} If it is a user's folder, first make a folder named files in it.",
        )


def _lies_among_users(folder: Path) -> bool:
    """Elsewhere, the folder may be one for trying a restore in, whose name is nobody's."""
    return bool(_contents(folder.parent)) and _may_be_base_directory(folder.parent)


def _may_be_base_directory(folder: Path) -> bool:
    """Whether it holds nothing but users' folders and empty ones."""
    return all(
        path.is_dir() and (_is_user_folder(path) or not _contents(path))
        for path in _contents(folder)
    )


def _contents(folder: Path) -> list[Path]:
    """Return what a folder holds, without hidden names. For a file, that is nothing."""
    with suppress(OSError):
        return [path for path in folder.iterdir() if not path.name.startswith(".")]
    return []
