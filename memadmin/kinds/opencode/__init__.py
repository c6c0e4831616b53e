"""OpenCode Memory, which keeps one table in PostgreSQL."""

from memadmin.kinds.address_parts import variable_name
from memadmin.kinds.kind import Kind
from memadmin.kinds.opencode.format import OPENCODE
from memadmin.kinds.opening import Opening, needing
from memadmin.kinds.store import Store


def _open(opening: Opening) -> Store:
    variable = variable_name(opening.place) or "OC_MEMORY_DATABASE_URL"
    with needing("psycopg", extra="postgres", program="OpenCode Memory"):
        from memadmin.kinds.opencode.store import OpenCodeStore

    timeout = opening.resources.network.timeout
    return OpenCodeStore(variable, may_create=opening.may_create, timeout=timeout)


KIND = Kind(
    name="opencode",
    form="[VARIABLE]",
    help="OpenCode Memory, at the URL in OC_MEMORY_DATABASE_URL or VARIABLE",
    format=OPENCODE,
    open=_open,
)
