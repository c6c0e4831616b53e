"""LangGraph's stores, which keep JSON items under namespaces, in SQLite or PostgreSQL."""

from collections.abc import Iterator

from memadmin.kinds.address_parts import bad_address, path_of, split_fragment, variable_and_fragment
from memadmin.kinds.kind import Found, Kind
from memadmin.kinds.langgraph.format import LANGGRAPH, is_namespace
from memadmin.kinds.opening import Opening, needing
from memadmin.kinds.store import Store


def _open_sqlite(opening: Opening) -> Store:
    from memadmin.kinds.langgraph.sqlite import LangGraphSqliteTables
    from memadmin.kinds.shared.vectors.store import open_vector_store

    file, fragment = split_fragment(opening.place)
    namespace = _namespace(fragment)
    tables = LangGraphSqliteTables(path_of(file), may_create=opening.may_create)
    return open_vector_store(tables, namespace, opening)


def _open_postgres(opening: Opening) -> Store:
    with needing("psycopg", extra="postgres", program="LangGraph on PostgreSQL"):
        from memadmin.kinds.langgraph.postgres import LangGraphPostgresTables
    from memadmin.kinds.shared.vectors.store import open_vector_store

    variable, fragment = variable_and_fragment(opening.place)
    namespace = _namespace(fragment)
    tables = LangGraphPostgresTables(
        variable, may_create=opening.may_create, timeout=opening.resources.network.timeout
    )
    return open_vector_store(tables, namespace, opening)


def _namespace(fragment: str | None) -> str | None:
    if fragment is not None and not (fragment.isprintable() and is_namespace(fragment)):
        raise bad_address(
            f"{fragment!r} is not a LangGraph namespace",
            "Join its labels with dots, as in #memories.ines. For the whole store, leave the "
            "# out, or give #* if the path itself has a # in it.",
        )
    return fragment


def _find() -> Iterator[Found]:
    from memadmin.kinds.langgraph.find import find

    return find()


KIND = Kind(
    name="langgraph",
    form="FILE[#NAMESPACE]",
    help="a LangGraph store in SQLite",
    format=LANGGRAPH,
    open=_open_sqlite,
    is_path=True,
    has_fragment=True,
    takes_embedder=True,
    has_free_space=True,
    find=_find,
)

POSTGRES_KIND = Kind(
    name="langgraph-postgres",
    form="VARIABLE[#NAMESPACE]",
    help="a LangGraph store in PostgreSQL",
    format=LANGGRAPH,
    open=_open_postgres,
    takes_embedder=True,
)
