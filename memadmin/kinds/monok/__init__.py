"""monok-memory, which keeps a folder for each user below a base directory."""

from pathlib import Path

from memadmin.kinds.address_parts import bad_address, path_of
from memadmin.kinds.kind import Kind
from memadmin.kinds.monok.format import MONOK
from memadmin.kinds.monok.managed import MANAGED
from memadmin.kinds.opening import Opening
from memadmin.kinds.store import Store


def _open(opening: Opening) -> Store:
    from memadmin.kinds.monok.store import MonokStore

    if opening.place.rstrip("/").rpartition("/")[2] in (".", ".."):
        raise bad_address(
            f"{f'monok:{opening.place}'!r} is not the address of one store",
            "Give monok:BASE/USER, with the user's folder last.",
        )
    return MonokStore(path_of(opening.place), may_create=opening.may_create)


def _recognises(folder: Path) -> bool:
    return (folder / "files").exists() and any((folder / name).is_file() for name in MANAGED)


KIND = Kind(
    name="monok",
    form="BASE/USER",
    help="one user's folder of monok-memory",
    format=MONOK,
    open=_open,
    is_path=True,
    recognises=_recognises,
)
