"""projects.json, which holds what a later run could not tell from the projects' folders."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memadmin.base import files, json_input, textinput
from memadmin.base.errors import MemadminError

VERSION = 1
_MAX_FILE_BYTES = 4 << 20


class Past(NamedTuple):
    """What is remembered of one folder."""

    names: tuple[str, ...] = ()  # those it has had since it became a main clone, the latest last
    aliases: tuple[str, ...] = ()  # its other remotes and earlier paths. Only leave-out uses them


class Saved(NamedTuple):
    clones: Mapping[str, Path]  # the clone that has each remote's name
    folders: Mapping[Path, Past]


def read(file: Path) -> Saved:
    if not file.exists():
        return Saved({}, {})
    data = textinput.read_bytes(file, what="the list of projects", limit=_MAX_FILE_BYTES)
    with suppress(ValueError, TypeError):
        match document := json_input.loads(data):
            case {"version": version, "clones": dict(paths)} if version == VERSION:
                clones = {remote: Path(path) for remote, path in paths.items()}
                folders = {clone: Past((remote,)) for remote, clone in clones.items()}
                assert isinstance(document, dict)
                for path, past in dict(document.get("folders", {})).items():
                    folders[Path(path)] = _past_in(past)
                return Saved(clones, folders)
    raise MemadminError(
        f"{file} is damaged, or was written by a later version of memadmin",
        code="not-understood",
        hint="Upgrade memadmin, or delete the file. Then memadmin forgets the remotes that moved "
        "or deleted projects had, so read the next sync's plan before you execute it.",
    )


def write(file: Path, saved: Saved) -> None:
    document = {
        "version": VERSION,
        "clones": {remote: str(clone) for remote, clone in sorted(saved.clones.items())},
        "folders": {str(folder): past._asdict() for folder, past in sorted(saved.folders.items())},
    }
    files.make_private_dir(file.parent)
    files.replace(file, json.dumps(document, indent=2).encode())


def _past_in(value: object) -> Past:
    match value:
        case {"names": list(names), "aliases": list(aliases)}:
            return Past(tuple(map(str, names)), tuple(map(str, aliases)))
    raise ValueError
