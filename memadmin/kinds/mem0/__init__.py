"""Mem0, which keeps each user's memories as rows with vectors, in a database."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from memadmin.base import paths
from memadmin.kinds.address_parts import bad_address, path_of, split_fragment, variable_and_fragment
from memadmin.kinds.kind import Found, Kind, UsualPlace, UsualPlaces
from memadmin.kinds.mem0.format import MEM0
from memadmin.kinds.opening import Opening, needing
from memadmin.kinds.store import Store

if TYPE_CHECKING:
    from memadmin.kinds.mem0.collections import Collection


def _open_local_qdrant(opening: Opening) -> Store:
    from memadmin.kinds.mem0.local_qdrant import open_collection
    from memadmin.kinds.mem0.qdrant_lock import QdrantLock

    folder, fragment = split_fragment(opening.place)
    collection, user = _collection_and_user(fragment)
    lock = opening.resources.shared(QdrantLock, path_of(folder).resolve())
    opening.resources.callback(lock.release)
    return _store(open_collection(lock, collection, may_create=opening.may_create), user, opening)


def _open_postgres(opening: Opening) -> Store:
    with needing("psycopg", extra="postgres", program="Mem0 on PostgreSQL"):
        from memadmin.kinds.mem0.postgres import open_collection

    variable, fragment = variable_and_fragment(opening.place)
    collection, user = _collection_and_user(fragment)
    timeout = opening.resources.network.timeout
    memories = open_collection(variable, collection, may_create=opening.may_create, timeout=timeout)
    return _store(memories, user, opening)


def _open_qdrant_server(opening: Opening) -> Store:
    url, fragment = split_fragment(opening.place)
    collection, user = _collection_and_user(fragment)
    with needing("qdrant-client", extra="qdrant", program="Mem0 on a Qdrant server"):
        from memadmin.kinds.mem0.qdrant_server import open_collection

    timeout = opening.resources.network.timeout
    memories = open_collection(url, collection, may_create=opening.may_create, timeout=timeout)
    return _store(memories, user, opening)


def _open_sqlite(opening: Opening) -> Store:
    from memadmin.kinds.mem0.sqlite import open_collection

    file, user = split_fragment(opening.place)
    if user is not None:
        _check_user(user, form="#USER")
    memories = open_collection(path_of(file).resolve(), may_create=opening.may_create)
    return _store(memories, user, opening)


def _store(memories: "Collection", user: str | None, opening: Opening) -> Store:
    from memadmin.kinds.mem0.tables import Mem0Tables
    from memadmin.kinds.shared.vectors.store import open_vector_store

    return open_vector_store(Mem0Tables(memories), user, opening)


def _collection_and_user(fragment: str | None) -> tuple[str | None, str | None]:
    collection, slash, user = (fragment or "").partition("/")
    if slash:
        _check_user(user, form="#COLLECTION/USER")
    return collection or None, user or None


def _check_user(user: str, *, form: str) -> None:
    """Refuse an empty one too, since `#mem0/$USER_ID` must not mean everyone."""
    if not (user.isprintable() and re.fullmatch(r"\S+", user)):
        hint = f"End the address with {form}. A user id has no spaces."
        raise bad_address(f"{user!r} is not a Mem0 user id", hint)


def _find() -> Iterator[Found]:
    from memadmin.kinds.mem0.find import find

    return find()


KIND = Kind(
    name="mem0",
    form="DIR[#COLLECTION[/USER]]",
    help="Mem0's local Qdrant folder",
    format=MEM0,
    open=_open_local_qdrant,
    is_path=True,
    has_fragment=True,
    takes_embedder=True,
    has_free_space=True,
    find=_find,
)

POSTGRES_KIND = Kind(
    name="mem0-postgres",
    form="VARIABLE[#COLLECTION[/USER]]",
    help="Mem0 on pgvector",
    format=MEM0,
    open=_open_postgres,
    takes_embedder=True,
)

QDRANT_KIND = Kind(
    name="mem0-qdrant",
    form="URL[#COLLECTION[/USER]]",
    help="Mem0 on a Qdrant server",
    format=MEM0,
    open=_open_qdrant_server,
    takes_embedder=True,
)

SQLITE_KIND = Kind(
    name="mem0-sqlite",
    form="FILE[#USER]",
    help="the default store of Mem0's TypeScript SDK",
    format=MEM0,
    open=_open_sqlite,
    is_path=True,
    has_fragment=True,
    takes_embedder=True,
    has_free_space=True,
    usual_places=UsualPlaces(lambda: [UsualPlace("", paths.expand("~/.mem0/vector_store.db"))]),
)
