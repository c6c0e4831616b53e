"""Memedge, which keeps blocks, archival memories and their embeddings in SQLite."""

from memadmin.kinds.address_parts import path_of
from memadmin.kinds.kind import Kind
from memadmin.kinds.memedge.format import MEMEDGE
from memadmin.kinds.opening import Opening
from memadmin.kinds.store import Store


def _open(opening: Opening) -> Store:
    from memadmin.kinds.memedge.store import MemedgeStore

    return MemedgeStore(path_of(opening.place), may_create=opening.may_create)


KIND = Kind(
    name="memedge",
    form="FILE",
    help="a SQLite file of Memedge",
    format=MEMEDGE,
    open=_open,
    is_path=True,
    has_free_space=True,
)
