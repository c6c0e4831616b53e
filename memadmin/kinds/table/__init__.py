"""Memories as the rows of a CSV, JSON Lines or JSON file."""

from memadmin.kinds.address_parts import path_of
from memadmin.kinds.kind import Kind
from memadmin.kinds.opening import Opening
from memadmin.kinds.store import Store
from memadmin.kinds.table.format import TABLE


def _open(opening: Opening) -> Store:
    from memadmin.kinds.table.store import TableStore

    return TableStore(path_of(opening.place), may_create=opening.may_create)


KIND = Kind(
    name="table",
    form="FILE",
    help="rows of CSV, JSON Lines or JSON",
    format=TABLE,
    open=_open,
    is_path=True,
)
