"""Opens the stores of one command, and closes them afterwards."""

from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from memadmin.archive import names
from memadmin.base.errors import BadArchive, UsageError
from memadmin.base.halt import Halt
from memadmin.base.words import some
from memadmin.config.network import Network
from memadmin.kinds.kind import Group
from memadmin.kinds.opening import Resources
from memadmin.kinds.registry import KINDS, Address, archive_address, open_store
from memadmin.kinds.store import Source, Store, not_a_store

# The ciphers are slow to load, so they are imported only where they are used.
if TYPE_CHECKING:
    from memadmin.archive.reader import Archive


class Opener(Resources):
    def __init__(
        self,
        network: Network,
        *,
        passphrase: Callable[[], str],
        notify: Callable[[str], None],
        halt: Halt,
        as_of: datetime | None = None,
    ) -> None:
        super().__init__(network, notify=notify, halt=halt)
        self.archives: list[Archive] = []
        self.passphrase = passphrase
        self._as_of = as_of  # it picks among the archives in a folder
        self._chosen: dict[Address, Archive] = {}

    def archive(self, path: Path) -> "Archive":
        from memadmin.archive.reader import Archive

        return self._keep(Archive(path, self.passphrase))

    def archive_at(
        self, address: Address, profile: str | None, *, wanted: Callable[[], Sequence[str]] = list
    ) -> "Archive":
        """Open the archive that an address stands for, once. For `wanted`, see `choose`."""
        from memadmin.archive.choosing import choose

        path = address.path
        if address in self._chosen:
            return self._chosen[address]
        if path != names.PIPE and path.is_dir():
            archive = self._keep(
                choose(
                    path,
                    self.passphrase,
                    as_of=self._as_of,
                    profile=profile,
                    wanted=wanted,
                    notify=self.notify,
                )
            )
        elif names.is_draft(path.name):
            raise BadArchive(
                f"{path} is the draft of a run that did not finish, so it may lack records",
                hint="Use a finished archive.",
            )
        else:
            archive = self.archive(path)
        return self._chosen.setdefault(address, archive)

    def seal_of_sources(self) -> str | None:
        """Return the passphrase of a sealed archive that was opened, if there is one."""
        return next((each.packing.passphrase for each in self.archives if each.sealed), None)

    def pinned(self, address: Address) -> Address:
        """For archives that have been opened, return the address of the chosen file."""
        chosen = self._chosen.get(address)
        return archive_address(str(chosen.path)) if chosen else address

    def group(self, address: Address) -> Group:
        """Open an address that names many live stores."""
        assert address.kind.groups
        return address.kind.groups.open(address.place, self)

    def sources(
        self, address: Address, *, profile: str | None = None
    ) -> Callable[[], list[Source]]:
        """Return a function that gives the stores at an address. A namespace's can change."""
        if address.is_namespace:
            group = self.group(address)
            return lambda: list(map(group.store, [profile] if profile else group.names()))
        found = (
            self._archived(address, profile)
            if address.is_archive
            else [open_store(address, "read", self)]
        )
        return lambda: list(found)

    def source(self, address: Address, *, profile: str | None = None) -> Source:
        if not address.is_archive:
            return open_store(address, "read", self)
        return only_store(self._archived(address, profile))

    def both_as_targets(self, one: Address, other: Address) -> tuple[Store, Store]:
        """Open two stores to write to. Only one of them has to be able to use an embedder."""
        if other.kind.takes_embedder:
            return open_store(one, "write", self), self.target(other)
        return self.target(one), open_store(other, "write", self)

    def target(self, address: Address, *, deletes: bool = False) -> Store:
        if self.network.embed_url and not address.kind.takes_embedder:
            takers = ", ".join(kind.name for kind in KINDS.values() if kind.takes_embedder)
            raise UsageError(
                f"--embed-url is not for {address.kind.name} targets, but only for {takers}",
                hint="Leave out --embed-url and --embed-model.",
            )
        return open_store(address, "delete" if deletes else "write", self)

    def _keep(self, archive: "Archive") -> "Archive":
        self.archives.append(archive)
        self.callback(archive.close)
        return archive

    def _archived(self, address: Address, profile: str | None) -> list[Source]:
        from memadmin.archive.source import ArchivedStore

        archive = self.archive_at(address, profile)
        sections = [section for section in archive.sections if profile in (None, section.profile)]
        if not sections:
            held = some([section.profile for section in archive.sections if section.profile])
            raise not_a_store(
                f"the archive has no profile {profile}",
                f"It holds {held}." if held else "It holds one store, so drop --profile.",
            )
        return [ArchivedStore(archive, section) for section in sections]


def only_store(stores: list[Source]) -> Source:
    """Return the one store at an address. Only an archive can turn out to hold more."""
    first, *others = stores
    if others:
        raise UsageError(
            f"the archive holds several profiles: {some([str(s.profile) for s in stores])}",
            code="which-profile",
            hint="Pick one with --profile. `memadmin store inspect` lists them all.",
        )
    return first
