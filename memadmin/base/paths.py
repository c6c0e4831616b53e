"""Expands `~` in the paths that people give, and finds memadmin's usual folders.

A shell replaces a leading `~` only at the start of an unquoted word. It leaves the `~` alone in
`--report=~/r.json`, in quotes, in a service's unit file and in the settings file.
"""

import os
from pathlib import Path
from typing import Literal

from memadmin.base.errors import MemadminError


def expand(path: str) -> Path:
    return Path(expand_text(path))


def expand_text(path: str) -> str:
    """Replace a leading `~` or `~USER` as a shell would. `~name` stays if no user has that name."""
    if not path.startswith("~"):
        return path
    if Path(path).parts[0] == "~" and not _knows_home():
        raise MemadminError(
            f"{path} begins with ~, but your home folder is not known",
            code="no-home",
            hint="Set HOME to an absolute path, or write this path in full.",
        )
    return os.path.expanduser(path)  # noqa: PTH111 (pathlib's raises on an unknown user)


def users_folder(kind: Literal["config", "data", "state"]) -> Path | None:
    """memadmin's usual folder of that kind on this system, or None if there is no home folder."""
    import platformdirs  # here, so that --help starts quickly

    try:
        folder: Path = getattr(platformdirs, f"user_{kind}_path")("memadmin")
    except RuntimeError:
        return None
    return folder if folder.is_absolute() else None


def _knows_home() -> bool:
    """False for a container's user who has neither HOME nor an entry in the user database."""
    home = os.path.expanduser("~")  # noqa: PTH111
    return Path(home).is_absolute()
