"""What Mem0's back ends share: what a collection can do, and which one an address means."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path

from memadmin.base import json_input, textinput
from memadmin.base.errors import UsageError
from memadmin.base.words import some
from memadmin.kinds.mem0.format import MEM0
from memadmin.kinds.shared.vectors.tables import VectorTables, not_understood
from memadmin.kinds.store import not_a_store
from memadmin.model.memory import LeftOut
from memadmin.model.record import Fields, Layout

DEFAULT_DIMENSIONS = 1536  # of Mem0's default model

_DEFAULT_COLLECTION = "mem0"
_TELEMETRY_COLLECTIONS = ("mem0migrations", "memory_migrations")
_NAME = re.compile(r"\w[\w .-]*")  # it becomes the name of a folder or a table
_LONGEST_NAME_BYTES = 63
_MAX_META_BYTES = 16 << 20


class Collection(VectorTables):
    """One collection of rows on one back end. It holds either memories or their entities."""

    format = MEM0

    @abstractmethod
    def open_entities(self) -> "Collection":
        """Open the collection of these memories' entities, which need not exist."""

    def takes_keyword_vectors(self, layout: Layout) -> bool:
        """Whether it has room for them, or will have once it is created with that layout."""
        return False

    def has_keyword_vectors(self) -> bool:
        return False


def choose(named: str | None, existing: Sequence[str], *, where: str, may_create: bool) -> str:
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


def left_out(collection: str, existing: Iterable[str]) -> list[LeftOut]:
    ours = (collection, entities_of(collection), *_TELEMETRY_COLLECTIONS)
    return [LeftOut(name, "another collection") for name in sorted(existing) if name not in ours]


def entities_of(collection: str) -> str:
    return f"{collection}_entities"


def with_memories(existing: Sequence[str]) -> list[str]:
    """Return the collections that hold memories, and not those that Mem0 makes for itself."""
    for_itself = {*_TELEMETRY_COLLECTIONS, *map(entities_of, existing)}
    return sorted(set(existing) - for_itself)


def qdrant_layout(settings: object, *, where: str) -> Layout:
    """Return the layout of a Qdrant collection, from its settings as JSON."""
    match settings:
        case {"vectors": {"multivector_config": dict()}}:
            pass  # Mem0 never makes such a collection
        case {"vectors": {"size": int(size), "distance": distance}, **others}:
            layout = {"dimensions": size, "distance": distance}
            if MEM0.is_valid_layout(layout):
                sparse = others.get("sparse_vectors")
                return (
                    layout
                    if isinstance(sparse, dict) and "bm25" in sparse
                    else layout | {"bm25": False}
                )
    raise not_understood(where, "its vectors are not set up as Mem0's are")


def read_meta(file: Path) -> Fields | None:
    """Return a local Qdrant's meta.json, or None if it is not JSON that lists collections."""
    try:
        meta = json_input.loads(textinput.read_bytes(file, what=str(file), limit=_MAX_META_BYTES))
    except ValueError:
        return None
    return meta if isinstance(meta, dict) and isinstance(meta.get("collections"), dict) else None
