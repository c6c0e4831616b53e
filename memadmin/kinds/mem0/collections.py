"""What Mem0's two back ends share: which collection is meant, and what lies outside it."""

import os
import re
import shlex
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from memadmin.base import json_input, paths, textinput
from memadmin.base.errors import MemadminError, UsageError
from memadmin.base.words import some
from memadmin.config import variables
from memadmin.kinds.store import not_a_store
from memadmin.model.format import Problem
from memadmin.model.memory import LeftOut
from memadmin.model.record import Fields

DEFAULT_DIMENSIONS = 1536  # of Mem0's default model

_DEFAULT_COLLECTION = "mem0"
_TELEMETRY_COLLECTION = "mem0migrations"
_NAME = re.compile(r"\w[\w .-]*")  # it becomes the name of a folder or a table
_LONGEST_NAME_BYTES = 63
_MAX_META_BYTES = 16 << 20


def choose(named: str | None, existing: Collection[str], *, where: str, may_create: bool) -> str:
    """Return the collection that an address means."""
    main = with_memories(existing)
    if not named and len(main) > 1:
        raise UsageError(
            f"{where} has several collections: {some(main)}",
            code="which-collection",
            hint="Add #COLLECTION to the address.",
        )
    name = named or next(iter(main), _DEFAULT_COLLECTION)
    if not _NAME.fullmatch(name) or len(name.encode()) > _LONGEST_NAME_BYTES:
        raise UsageError(
            f"{name!r} cannot be the name of a collection",
            code="bad-address",
            hint="Use up to 63 letters, digits, dots, hyphens and underscores.",
        )
    if name not in existing and not may_create:
        raise not_a_store(
            f"{where} has no Mem0 collection" + (f" {named}" if named else ""),
            f"It has {some(main)}. To name a user, end the address with #COLLECTION/USER."
            if main
            else "Check the address.",
        )
    return name


def left_out(collection: str, existing: Collection[str]) -> list[LeftOut]:
    reasons = {f"{collection}_entities": "Mem0's entity index, which is a collection of its own"}
    return [
        LeftOut(name, reasons.get(name, "another collection"))
        for name in sorted(existing)
        if name not in (collection, _TELEMETRY_COLLECTION)
    ]


def history(folder: Path | None) -> Problem:
    """Describe history.db. No store says where that is, so look beside it and in Mem0's home."""
    places = [folder.parent / "history.db"] if folder else []
    with suppress(MemadminError):  # the home folder may not be known
        places.append(paths.expand(variables.optional("MEM0_DIR") or "~/.mem0") / "history.db")
    found = next((str(path) for path in places if os.access(path, os.F_OK)), None)
    file = found or "history.db"
    where = found or "history.db, at the path in its setting history_db_path"
    remedy = (
        "Mem0 keeps deleted text, earlier versions of each memory and recent messages in "
        f"{where}. memadmin does not back up, copy or erase that file. To empty it, stop the "
        f"application and run: sqlite3 {shlex.quote(file)} 'DELETE FROM history; DELETE FROM "
        "messages; VACUUM'"
    )
    return Problem("history", remedy, file)


def out_of_reach(collection: str, existing: Collection[str], folder: Path | None) -> Iterator[str]:
    yield history(folder).remedy
    if (entities := f"{collection}_entities") in existing:
        yield (
            f"The collection {entities} holds names and phrases that Mem0 took from the memories. "
            f"To search or erase those, give #{entities} in the address."
        )


def with_memories(existing: Collection[str]) -> list[str]:
    """Return the collections that hold memories, and not those that Mem0 makes for itself."""
    for_itself = {_TELEMETRY_COLLECTION, *(f"{name}_entities" for name in existing)}
    return sorted(set(existing) - for_itself)


def read_meta(file: Path) -> Fields | None:
    """Return a local Qdrant's meta.json, or None if it is not JSON that lists collections."""
    try:
        meta = json_input.loads(textinput.read_bytes(file, what=str(file), limit=_MAX_META_BYTES))
    except ValueError:
        return None
    return meta if isinstance(meta, dict) and isinstance(meta.get("collections"), dict) else None
