"""Reads and writes a store's logs in the hub, and this machine's notes on that store.

The notes are in the state folder, where no carrier can turn them back to an earlier state.
"""

import json
import secrets
from collections.abc import Set
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from memadmin.base import files, json_input, ownership, textinput
from memadmin.base.errors import MemadminError
from memadmin.config import variables
from memadmin.hub.history import Content, File, History, Version, hash_of, key_of
from memadmin.model.marks import is_safe_path
from memadmin.model.record import Layout

VERSION = 1
MAX_LOG_BYTES = 64 << 20


@dataclass(frozen=True)
class Log:
    history: History = field(default_factory=dict)
    layout: Layout = field(default_factory=dict)
    # These two are only in the notes.
    intended: History = field(default_factory=dict)  # what a run was about to write
    given_up: Set[str] = frozenset()  # hashes of contents that are no longer waited for


def read(path: Path) -> Log | None:
    """Return None for a log that is not whole, which is one that has not arrived yet."""
    if not path.is_file():
        return None
    return _parse(textinput.read_bytes(path, what="a hub's log", limit=MAX_LOG_BYTES))


@lru_cache(maxsize=16)  # a sync looks several times, and the notes are often the same as a log
def _parse(data: bytes) -> Log | None:
    with suppress(ValueError, TypeError, LookupError, AttributeError):
        document = json_input.loads(data)
        require_known_version(document["version"])
        return Log(
            _history_from(document["files"]),
            dict(document.get("layout", {})),
            _history_from(document.get("intended", {})),
            frozenset(map(str, document.get("givenUp", ()))),
        )
    return None


def write(path: Path, log: Log) -> None:
    optional = {
        "layout": log.layout,
        "intended": _history_to_json(log.intended),
        "givenUp": sorted(log.given_up),
    }
    document = {"version": VERSION, "files": _history_to_json(log.history)}
    document |= {name: value for name, value in optional.items() if value}
    ownership.create_parents(path)
    files.replace(path, json.dumps(document).encode() + b"\n")


def require_known_version(version: object) -> None:
    if version != VERSION:
        raise MemadminError(
            "the hub was written by a later version of memadmin",
            code="hub-too-new",
            hint="Upgrade memadmin on this machine.",
        )


def notes_folder(hub: Path) -> Path:
    return variables.state_dir() / "hubs" / key_of(str(hub))


class Writer:
    """This machine, as the logs know it. It has no name until it first writes."""

    def __init__(self) -> None:
        self._file = variables.state_dir() / "hubs" / "writer"
        self.name = self._read() if self._file.exists() else ""

    def take_a_name(self) -> None:
        if self.name:
            return
        with files.draft(files.make_private_dir(self._file.parent)) as (file, draft):
            ownership.give(file.fileno(), ownership.to_inherit(self._file))
            file.write(secrets.token_hex(16).encode())
            files.close_durably(file)
            with suppress(FileExistsError):
                files.publish(draft, self._file)
        self.name = self._read()

    def _read(self) -> str:
        """With the inode in it, a state folder that is copied to a new machine gets a new name."""
        return hash_of(b"%b %d" % (self._file.read_bytes(), self._file.stat().st_ino))[:12]


def _history_to_json(history: History) -> dict[str, object]:
    return {key: history[key] for key in sorted(history)}


def _history_from(document: object) -> dict[str, File]:
    if not isinstance(document, dict):
        raise TypeError
    history = {}
    for key, (name, versions) in document.items():
        file = File(name, tuple(map(_version_from, versions)))
        is_live = any(each.content for each in file.versions)
        if is_live and not (is_safe_path(name) and key_of(name) == key):
            raise ValueError
        history[key] = file if is_live else file._replace(name=None)
    return history


def _version_from(fields: object) -> Version:
    match fields:
        case [list() | None as content, dict(clock), str(writer), list(earlier)]:
            return Version(
                Content(*map(str, content)) if content else None,
                {machine: int(writes) for machine, writes in clock.items()},
                writer,
                tuple(Content(*map(str, each)) for each in earlier),
            )
    raise TypeError
