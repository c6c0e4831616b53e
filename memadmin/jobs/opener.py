"""Opens the stores of one command, and closes them afterwards."""

import os
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from memadmin.archive import names
from memadmin.base.errors import BadArchive, MemadminError, UsageError, explain
from memadmin.base.halt import Halt
from memadmin.base.words import some
from memadmin.config.network import Network
from memadmin.kinds.address_parts import split_fragment
from memadmin.kinds.kind import Group
from memadmin.kinds.opening import Access, Resources
from memadmin.kinds.registry import KINDS, MACHINE, Address, archive_address, open_store
from memadmin.kinds.shared.unavailable import require_available
from memadmin.kinds.store import Source, Store, not_a_store, require_place

# These are slow to load, so they are imported only where they are used.
if TYPE_CHECKING:
    from memadmin.archive.reader import Archive
    from memadmin.hub.group import Hub
    from memadmin.machine.group import Machine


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
        self.failures: dict[str, MemadminError] = {}  # of stores that were passed over, by name
        self._local_groups: dict[Address, Machine | Hub] = {}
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
        if address.kind.groups.open:
            return address.kind.groups.open(address.place, self)
        if address not in self._local_groups:
            self._local_groups[address] = self._local_group(address)
        return self._local_groups[address]

    @property
    def has_local_groups(self) -> bool:
        return bool(self._local_groups)

    def keep_names(self) -> None:
        """If `machine:` was opened, save the names that its projects were given."""
        from memadmin.machine.group import Machine

        for group in self._local_groups.values():
            if isinstance(group, Machine):
                group.keep_names()

    def usable_sources(
        self, address: Address, *, profile: str | None = None
    ) -> Callable[[], list[Source]]:
        """As `sources`, without the stores of a machine or a hub that cannot be read.

        Those are added to `failures`, which the caller must report.
        """
        sources = self.sources(address, profile=profile)
        if profile or not (address.is_namespace and address.holds_any_kind):
            return sources
        usable = list(filter(self._is_readable, sources()))
        if self.failures and not usable:
            raise next(iter(self.failures.values()))
        return lambda: usable

    def sources(
        self, address: Address, *, profile: str | None = None
    ) -> Callable[[], list[Source]]:
        """Return a function that gives the stores at an address. A namespace's can change."""
        if address.is_namespace:
            group = self.group(address)
            if address.kind.is_path:
                require_place(address.path, may_create=False)
            return lambda: list(map(group.store, [profile] if profile else group.names()))
        found = (
            self._archived(address, profile)
            if address.is_archive
            else [self._open(address, "read")]
        )
        return lambda: list(found)

    def source(self, address: Address, *, profile: str | None = None) -> Source:
        if not address.is_archive:
            return self._open(address, "read")
        return only_store(self._archived(address, profile))

    def both_as_targets(self, one: Address, other: Address) -> tuple[Store, Store]:
        """Open two stores to write to. Only one of them has to be able to use an embedder."""
        if other.kind.takes_embedder:
            return self._open(one, "write"), self.target(other)
        return self.target(one), self._open(other, "write")

    def target(self, address: Address, *, deletes: bool = False) -> Store:
        if self.network.embed_url and not address.kind.takes_embedder:
            takers = ", ".join(kind.name for kind in KINDS.values() if kind.takes_embedder)
            raise UsageError(
                f"--embed-url is not for {address.kind.name} targets, but only for {takers}",
                hint="Leave out --embed-url and --embed-model.",
            )
        return self._open(address, "delete" if deletes else "write")

    def _open(self, address: Address, access: Access) -> Store:
        if address.is_namespace or not address.holds_any_kind:
            return open_store(address, access, self)
        name = address.place if address.kind is MACHINE else split_fragment(address.place)[1] or ""
        group = self._local_group(address)
        group.require_exists()
        require_available(store := group.store(name))
        if access == "read" and not store.exists:
            raise not_a_store(f"{address} does not exist", "`memadmin store inspect` lists names.")
        return store

    def _local_group(self, address: Address) -> "Machine | Hub":
        if address.kind is MACHINE:
            from memadmin.machine.group import Machine

            return Machine(self)
        from memadmin.hub.group import Hub

        return Hub(address.path)

    def _is_readable(self, store: Source) -> bool:
        try:
            if store.path and isinstance(store, Store) and not store.exists:  # the settings add it
                require_place(store.path, may_create=False)
            ids = [listed.id for listed in store.list()]
            if store.format.ids_are_paths:  # reading such a file says what is wrong with it
                list(store.read([e for e in ids if not os.access(f"{store.path}/{e}", os.R_OK)]))
        except (MemadminError, OSError) as error:
            self.failures[str(store.profile)] = explain(error)
            return False
        return True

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
            f"there are several profiles to choose from: {some([str(s.profile) for s in stores])}",
            code="which-profile",
            hint="Pick one with --profile. `memadmin store inspect` lists them all.",
        )
    return first
