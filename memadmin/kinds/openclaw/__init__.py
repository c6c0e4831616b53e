"""OpenClaw, which keeps its memory as Markdown files in a workspace."""

from collections.abc import Iterator

from memadmin.kinds.address_parts import path_of
from memadmin.kinds.kind import Found, Kind
from memadmin.kinds.openclaw.format import OPENCLAW
from memadmin.kinds.opening import Opening
from memadmin.kinds.store import Store


def _open(opening: Opening) -> Store:
    from memadmin.kinds.openclaw.store import OpenClawStore

    return OpenClawStore(path_of(opening.place), may_create=opening.may_create)


def _find() -> Iterator[Found]:
    from memadmin.kinds.openclaw.find import find

    return find()


KIND = Kind(
    name="openclaw",
    form="WORKSPACE",
    help="the memory files of an OpenClaw workspace",
    format=OPENCLAW,
    open=_open,
    is_path=True,
    find=_find,
)
