"""`store find`: the stores in the usual places on this machine. It only reads."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from memadmin.base.errors import MemadminError, Refused
from memadmin.jobs.session import Session
from memadmin.jobs.store.filtering import filtered
from memadmin.kinds.kind import Found, Kind
from memadmin.kinds.opening import Resources
from memadmin.kinds.registry import KINDS, Address, open_store, parse_address
from memadmin.kinds.shared.finding import measure, search
from memadmin.machine.locations import Locations
from memadmin.model.selection import Selection
from memadmin.transfer.filtered.rules import Filter


def stores_with_user(stores: Sequence[Found], user_id: str, session: Session) -> list[Found]:
    """Return those that hold the user's memories, or cannot be read, and count only theirs."""
    theirs = []
    for found in stores:
        try:
            if records := _records_of(user_id, found.address, session):
                theirs.append(Found(found.address, records))
        except MemadminError as error:
            theirs.append(Found(found.address, problem=error.message))
    if not theirs:
        raise Refused(
            f"--user-id {user_id} matches nobody in the stores that were found",
            code="nothing-selected",
            hint="A personal store names no owner. To see every store, leave out --user-id.",
        )
    return theirs


def _records_of(user_id: str, address: str, session: Session) -> int:
    store = open_store(parse_address(address), "read", session.opener)
    if not (store.format.owner or store.owner):
        return 0
    part = filtered(store, Filter(Selection(user_id=user_id), must_match=False), session)
    return sum(1 for _ in part.list())


def find_stores(resources: Resources) -> list[Found]:
    """Return every store that is not empty, including those that cannot be read.

    Unlike `machine:`, this also takes the working folder for a project.
    """
    locations = Locations(also_in=[Path.cwd()]).existing.values()

    def examine(kind: Kind, path: Path) -> list[Found]:
        return [measure(open_store(Address(kind, str(path)), "read", resources))]

    def of_kind(kind: Kind) -> Iterator[Found]:
        usual = [
            at.address.path for at in locations if at.address.kind is kind and not at.instructions
        ]
        yield from search(kind.name, usual, partial(examine, kind))
        yield from kind.find() if kind.find else ()

    return list({each.address: each for kind in KINDS.values() for each in of_kind(kind)}.values())
