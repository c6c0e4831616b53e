"""Helps a kind to look for its stores in the usual places on this machine. It only reads."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from memadmin.base import paths, textinput
from memadmin.base.errors import MemadminError, explain
from memadmin.config import variables
from memadmin.kinds.kind import Found
from memadmin.kinds.store import Source

_MAX_SETTINGS_BYTES = 64 << 20  # ~/.claude.json holds history too, and can be large


def search(
    kind: str, places: Iterable[Path], examine: Callable[[Path], Iterable[Found]]
) -> Iterator[Found]:
    """Examine each place that exists, once. Yield the stores that are not empty."""
    seen = set()
    for place in places:
        try:
            if place.exists() and (path := place.resolve()) not in seen:
                seen.add(path)
                yield from (found for found in examine(path) if found.records != 0)
        except (MemadminError, OSError) as error:
            yield Found(f"{kind}:{place.absolute()}", problem=explain(error).message)


def measure(store: Source) -> Found:
    with closing(store):
        ids = [listed.id for listed in store.list()]
        if store.path and store.path.is_file():
            size = store.path.stat().st_size
        elif store.path and all((store.path / each).is_file() for each in ids):
            size = sum((store.path / each).stat().st_size for each in ids)
        else:
            size = sum(record.size() for record in store.read(ids))
    return Found(store.identity, len(ids), size)


def text_of_settings(file: Path) -> str:
    """Return the text of another program's file. It is empty if the file cannot be read."""
    try:
        if not file.is_file():
            return ""
        data = textinput.read_bytes(file, what="settings", limit=_MAX_SETTINGS_BYTES)
        return textinput.decode(data, what="settings")
    except (MemadminError, OSError):
        return ""


def values_of(key: str, settings: Path) -> list[str]:
    """Return the strings that a settings file gives a key, at any depth.

    The files are JSON, JSON with comments, JSON5 or TOML, so this searches their text. A wrong
    match does no harm, since a path is listed only if it holds a store.
    """
    if key not in (text := text_of_settings(settings)):
        return []
    values = []
    pattern = rf"""\b{key}["']?\s*[:=]\s*(?:("(?:[^"\\\n]|\\.){{1,4096}}+")|'([^'\n]+)')"""
    for in_double_quotes, in_single_quotes in re.findall(pattern, text):
        with suppress(ValueError):
            values.append(in_single_quotes or json.loads(in_double_quotes))
    return [value for value in values if "\0" not in value]


def absolute_paths(names: list[str]) -> Iterator[Path]:
    return filter(Path.is_absolute, map(paths.expand, names))


def from_variable(name: str) -> list[Path]:
    value = variables.optional(name)
    return [paths.expand(value)] if value else []


def home() -> Path:
    return paths.expand("~")


def portable(path: Path) -> str:
    """Return a path as another machine would know it: with ~ for the home folder."""
    path = Path(os.path.normpath(path))
    for top in (home(), home().resolve()):
        if path.is_relative_to(top):
            return ("~" / path.relative_to(top)).as_posix()
    return path.as_posix()
