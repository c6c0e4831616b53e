"""Checks the place of a new archive, and locks its folder."""

from contextlib import ExitStack
from pathlib import Path

from memadmin.archive import locks, names
from memadmin.base.errors import MemadminError, Refused
from memadmin.jobs.backup.request import BackupRequest
from memadmin.jobs.backup.seal_checks import check_sealed_name
from memadmin.jobs.backup.writing import (
    name_is_taken,
)
from memadmin.kinds.store import Source


def check_destination(path: Path) -> None:
    if path.exists() or path.is_symlink():
        raise name_is_taken(path)
    _require_parent(path)
    if names.is_draft(path.name):
        raise Refused(
            f"{path.name} is named like one of memadmin's drafts; nothing was written",
            code="bad-name",
            hint="Choose another name.",
        )


def check_safety_backup(path: Path, *, sealed: bool) -> None:
    """Check the name of the new archive in which another job saves what it is about to destroy."""
    if path.name == names.PIPE.name:
        raise Refused(
            "--backup cannot be a pipe, because memadmin must read the archive back; nothing was "
            "changed",
            code="bad-name",
            hint="Name a file.",
        )
    try:
        check_destination(path)
        check_sealed_name(path, sealed=sealed)
    except Refused as refusal:  # its hint is for `store backup`, which has more options
        refusal.hint = "Give --backup the name of a new file that ends in .jsonl."
        raise


def require_outside(stores: list[Source], path: Path) -> None:
    for store in stores:
        if path != names.PIPE and store.holds(path.resolve()):
            raise Refused(
                f"{path} lies inside the store, which a backup must not change",
                code="nested-stores",
                hint="Write the archive somewhere else.",
            )


def lock_folder(request: BackupRequest, series: str, held: ExitStack) -> Path | None:
    """Lock the archive's folder and return it. Return None if this run may not use its drafts."""
    if request.destination == names.PIPE:
        return None
    place = request.destination if request.is_folder else request.destination.parent
    if request.is_folder:
        _require_parent(place)
        place.mkdir(mode=0o700, exist_ok=True)
    held.enter_context(locks.adding(place))
    if held.enter_context(locks.series(place, series)):
        return place
    if request.is_folder:
        raise locks.busy(f"backing up this store into {place}")
    return None  # two runs that were given different names do not clash


def _require_parent(path: Path) -> None:
    if not path.parent.is_dir():
        raise MemadminError(
            f"the folder {path.parent} does not exist",
            code="no-such-folder",
            hint="Make it first, or choose another.",
        )
