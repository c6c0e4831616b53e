"""A whole hub: a folder for each store, and one for the logs."""

import json
from contextlib import suppress
from pathlib import Path

from memadmin.base import files, json_input, ownership, textinput
from memadmin.base.errors import MemadminError, Refused, explain
from memadmin.base.words import some
from memadmin.hub import logs
from memadmin.hub.folder import LOGS, HubFolder
from memadmin.hub.store import HubStore
from memadmin.kinds.registry import HUB, format_in_name, is_store_name
from memadmin.kinds.shared.unavailable import UnavailableStore
from memadmin.kinds.store import Store, not_a_store, require_parent
from memadmin.model.store_names import folder_of, name_of_folder

_MARKER = f"{LOGS}/hub.json"
_MAX_MARKER_BYTES = 1 << 16
# Git must not change line ends, or write two versions into one file.
_GIT_ATTRIBUTES = b"* -text merge=binary\n"
_OFTEN_IN_A_NEW_FOLDER = ("readme", "license", "desktop.ini", "lost+found", "rclone_test", "icon")


class Hub:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self._notes = logs.notes_folder(self.path)
        self._writer = logs.Writer()
        self._opened: dict[str, Store] = {}
        if self.path.exists():
            self._require_a_hub()

    @property
    def identity(self) -> str:
        return f"{HUB.name}:{self.path}"

    def require_exists(self) -> None:
        """A new hub is made by the first write to it."""
        require_parent(self.path)

    def require_not_lost(self) -> None:
        """Refuse to take an unmounted drive, or a folder that is gone, for a new hub."""
        if self._notes.exists() and not self._has_arrived():
            raise Refused(
                f"the hub {self.path} is gone, unmounted or empty; nothing was changed",
                code="lost-store",
                hint="If it is only out of reach, bring it back. To fill it again, sync with "
                "--recreate.",
            )

    def names(self) -> list[str]:
        return sorted({*_stores_in(self.path), *_stores_in(self.path / LOGS)})

    def store(self, name: str) -> Store:
        if name not in self._opened:
            address, format = f"{self.identity}#{name}", format_in_name(name)
            try:
                folder = HubFolder(self.path, self._notes, folder_of(name), self._create)
                if (self.path / LOGS).is_symlink() or folder.path.is_symlink():
                    raise not_a_store(f"{folder.path} leads out of the hub", "Remove the link.")
                self._opened[name] = HubStore(address, name, format, folder, self._writer)
            except (MemadminError, OSError) as error:
                self._opened[name] = UnavailableStore(address, name, format, explain(error))
        return self._opened[name]

    def _has_arrived(self) -> bool:
        return (self.path / LOGS).is_dir() or bool(_stores_in(self.path))

    def _require_a_hub(self) -> None:
        if not self.path.is_dir():
            raise not_a_store(f"{self.path} is a file, not a hub", "Give a folder.")
        if (marker := self.path / _MARKER).is_file():
            data = textinput.read_bytes(marker, what="a hub's version", limit=_MAX_MARKER_BYTES)
            with suppress(ValueError, TypeError, LookupError):  # it may be on its way
                logs.require_known_version(json_input.loads(data)["version"])
            return
        others = sorted(
            each.name
            for each in self.path.iterdir()
            if not (
                each.name.lower().startswith((".", *_OFTEN_IN_A_NEW_FOLDER)) or each.name == LOGS
            )
            and not is_store_name(name_of_folder(each.name) or "")
        )
        if others:
            raise not_a_store(
                f"{self.path} is not a hub, and holds other things: {some(others)}",
                f"Give the hub a folder of its own, such as {self.identity}/memory.",
            )

    def _create(self) -> None:
        if not (marker := self.path / _MARKER).exists():
            ownership.create_parents(marker)
            if not (attributes := self.path / ".gitattributes").exists():
                files.replace(attributes, _GIT_ATTRIBUTES)
            document = {"type": "memadmin-hub", "version": logs.VERSION}
            files.replace(marker, json.dumps(document).encode() + b"\n")


def _stores_in(folder: Path) -> list[str]:
    folders = (each.name for each in folder.iterdir() if each.is_dir()) if folder.is_dir() else ()
    return [name for name in map(name_of_folder, folders) if name and is_store_name(name)]
