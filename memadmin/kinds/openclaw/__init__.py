"""OpenClaw, which keeps its memory as Markdown files in a workspace."""

from collections.abc import Iterable

from memadmin.kinds.address_parts import path_of
from memadmin.kinds.kind import Kind, UsualPlace, UsualPlaces
from memadmin.kinds.openclaw.format import OPENCLAW
from memadmin.kinds.opening import Opening
from memadmin.kinds.store import Store


def _open(opening: Opening) -> Store:
    from memadmin.kinds.openclaw.store import OpenClawStore

    return OpenClawStore(path_of(opening.place), may_create=opening.may_create)


def _in_home() -> Iterable[UsualPlace]:
    from memadmin.kinds.openclaw.usual_places import in_home

    return in_home()


KIND = Kind(
    name="openclaw",
    form="WORKSPACE",
    help="the memory files of an OpenClaw workspace",
    format=OPENCLAW,
    open=_open,
    is_path=True,
    usual_places=UsualPlaces(_in_home),
)
