"""Reading a database as of one moment."""

from typing import Protocol, runtime_checkable


@runtime_checkable
class HoldsSnapshots(Protocol):
    """A store that can read each record as it was at the last listing.

    That keeps a transaction open, which holds up the server's own upgrades and vacuuming. So only
    a backup asks for it, since a backup never waits for another store.
    """

    def hold_snapshots(self) -> None: ...
