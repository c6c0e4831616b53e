"""Names the version of a memory that is kept beside the one that a store already has.

`notes.md` becomes `notes (other version 5d41402a).md`. The hash is of the memory, so that a version
gets the same name on every run, and two versions get different ones.
"""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from memadmin.model.format import Site
from memadmin.model.memory import Memory, Unfit
from memadmin.model.names import short_hash, shorten
from memadmin.model.record import Record

PLACE_TAKEN = "the target has another version of it"

_SUFFIX = re.compile(r" \(other version [0-9a-f]{8}\)")
_IN_AN_ID = re.compile(r"other[ -]version[ -][0-9a-f]{8}")
_LONGEST_FILE_NAME_BYTES = 200
_LONGEST_NAME_BYTES = 50  # so that the hash is still there once a store has made an id of the name


def place_other_version(memory: Memory, site: Site) -> Record | Unfit:
    """Return the record that keeps the memory beside the store's own version of it."""
    tag = short_hash(ascii((memory.origin, memory.raw or memory.text, memory.details)))
    reason = PLACE_TAKEN
    # Not `site.places`, which would rebuild the original, such as a block that every prompt shows.
    for way in site.format.places(_renamed(memory, f" (other version {tag})"), site):
        if isinstance(way, Unfit):
            reason = way.reason
        elif len(way) == 1 and tag in way[0].id:  # not a fixed place, such as a profile's
            return way[0]
    return Unfit(memory.origin, reason)


def is_other_version(record_id: str) -> bool:
    return bool(_IN_AN_ID.search(record_id))


def first_name(name: str) -> str:
    """Return as much of a name as all the versions of its memory share."""
    return shorten(_SUFFIX.sub("", name), _LONGEST_NAME_BYTES)


def first_origin(memory: Memory) -> str:
    """Return the origin that all the versions of the memory come from."""
    return _SUFFIX.sub("", memory.first_origin)


def _renamed(memory: Memory, suffix: str) -> Memory:
    if memory.path is None:
        return replace(memory, origin=memory.origin + suffix, name=first_name(memory.name) + suffix)
    old = PurePosixPath(memory.path)
    extension = old.suffix if len(old.suffix) <= len(".markdown") else ""
    stem = shorten(old.name.removesuffix(extension), _LONGEST_FILE_NAME_BYTES)
    path = str(old.with_name(stem + suffix + extension))
    return replace(memory, origin=path, name=path, path=path)
