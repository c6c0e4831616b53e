"""The folder of safety copies: archives of what a command was about to overwrite or delete."""

import shlex
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from memadmin.archive import names
from memadmin.base import times
from memadmin.config import variables

KEPT_FOR = timedelta(days=30)


@dataclass(frozen=True)
class SafetyCopy:
    address: str  # of the store into which to restore it
    records: int
    path: Path  # in a plan, this may be only the folder
    is_written: bool

    @property
    def restore_command(self) -> str:
        words = ["memadmin", "store", "restore", str(self.path), self.address]
        if environment := variables.environment_name():
            words += ["--env", environment]
        return shlex.join([*words, "--merge", "--overwrite", "--execute"])

    def to_json(self) -> dict[str, object]:
        return {
            "store": self.address,
            "records": self.records,
            "file": str(self.path) if self.is_written else None,
            "restoreCommand": self.restore_command if self.is_written else None,
        }


def usual_folder() -> Path:
    """Return where they go without --backup. It may not exist yet."""
    return variables.state_dir().absolute() / "safety-copies"


def all_safety_copies() -> list[Path]:
    """Return every safety copy in the state folder, and the draft of any that was not finished."""
    return sorted(path for path in usual_folder().glob("*") if _made_at(path))


def remove_expired() -> None:
    oldest_to_keep = times.now() - KEPT_FOR
    for path in usual_folder().glob("*"):
        if (made := _made_at(path)) and made < oldest_to_keep:
            path.unlink(missing_ok=True)


def _made_at(path: Path) -> datetime | None:
    """Return None for a file that memadmin did not name, or a draft that has just been finished."""
    if dated := names.parse(path.name):
        return dated.time
    if not names.is_draft(path.name):
        return None
    try:
        return datetime.fromtimestamp(path.stat().st_mtime, UTC)
    except FileNotFoundError:
        return None
