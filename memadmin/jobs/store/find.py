"""`store find`: the stores in the usual places on this machine. It only reads."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from memadmin.kinds.kind import Found, Kind
from memadmin.kinds.opening import Resources
from memadmin.kinds.registry import KINDS, Address, open_store
from memadmin.kinds.shared.finding import measure, search
from memadmin.machine.locations import Locations


def find_stores(resources: Resources) -> list[Found]:
    """Return every store that is not empty, including those that cannot be read.

    Unlike `machine:`, this also takes the working folder for a project.
    """
    locations = Locations({}, also_in=[Path.cwd()]).existing.values()

    def examine(kind: Kind, path: Path) -> list[Found]:
        return [measure(open_store(Address(kind, str(path)), "read", resources))]

    def of_kind(kind: Kind) -> Iterator[Found]:
        usual = [
            at.address.path for at in locations if at.address.kind is kind and not at.instructions
        ]
        yield from search(kind.name, usual, partial(examine, kind))
        yield from kind.find() if kind.find else ()

    return list({each.address: each for kind in KINDS.values() for each in of_kind(kind)}.values())
