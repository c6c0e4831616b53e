"""Opens the stores of one command, and closes them afterwards."""

from collections.abc import Callable
from contextlib import ExitStack
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from memadmin.archive import names
from memadmin.base.errors import BadArchive, UsageError
from memadmin.base.halt import Halt
from memadmin.base.profiles import check_name
from memadmin.base.words import some
from memadmin.config.network import Network
from memadmin.kinds.mem0.qdrant_lock import QdrantLock
from memadmin.kinds.registry import Access, Address, archive_address, path_of
from memadmin.kinds.shared.vectors.format import VectorFormat
from memadmin.kinds.store import Source, Store, not_a_store

# The HTTP client and the ciphers are slow to load, so they are imported only where they are used.
if TYPE_CHECKING:
    from memadmin.archive.reader import Archive
    from memadmin.kinds.agent_memory.store import AgentMemoryStore
    from memadmin.kinds.shared.vectors.tables import VectorTables
    from memadmin.net.cloudflare import Cloudflare
    from memadmin.net.transport import Settings


class Opener(ExitStack):
    """All the profiles that it opens share one Cloudflare client, and so one rate limit."""

    def __init__(
        self,
        network: Network,
        *,
        passphrase: Callable[[], str],
        notify: Callable[[str], None],
        halt: Halt,
        as_of: datetime | None = None,
    ) -> None:
        super().__init__()
        self.archives: list[Archive] = []
        self._network = network
        self.passphrase = passphrase
        self._as_of = as_of  # it picks among the archives in a folder
        self._chosen: dict[Address, Path] = {}
        self._qdrant_locks: dict[Path, QdrantLock] = {}
        self._notify = notify
        self._halt = halt

    @cached_property
    def settings(self) -> "Settings":
        from memadmin.net.transport import Settings

        network = self._network
        return Settings(
            network.timeout, network.concurrency, network.rate_limit, self._notify, self._halt
        )

    @cached_property
    def cloudflare(self) -> "Cloudflare":
        from memadmin.net.cloudflare import Cloudflare

        api = Cloudflare(self.settings)
        self.callback(api.transport.close)
        return api

    def profile(
        self,
        namespace: str,
        name: str,
        *,
        read_twice: bool = False,
        only_sessions: Callable[[str], bool] | None = None,
    ) -> "AgentMemoryStore":
        from memadmin.kinds.agent_memory.store import AgentMemoryStore
        from memadmin.net.cloudflare import CloudflareProfile

        api = CloudflareProfile(self.cloudflare, namespace, name)
        return AgentMemoryStore(
            api, profile=name, read_twice=read_twice, only_sessions=only_sessions
        )

    def archive(self, path: Path) -> "Archive":
        from memadmin.archive.reader import Archive

        return self._keep(Archive(path, self.passphrase))

    def pinned(self, address: Address) -> Address:
        """For a folder of archives that has been opened, return the address of the chosen file."""
        chosen = self._chosen.get(address)
        return archive_address(str(chosen)) if chosen else address

    def namespace_identity(self, namespace: str) -> str:
        api = self.cloudflare
        return f"agent-memory:{namespace} (account {api.account} at {api.transport.base_url})"

    def sources(
        self, address: Address, *, profile: str | None = None
    ) -> Callable[[], list[Source]]:
        """Return a function that gives the stores at an address. A namespace's can change."""
        if address.is_namespace:
            namespace = check_name(address.place, "namespace")
            return lambda: [
                self.profile(namespace, name)
                for name in ([profile] if profile else self.cloudflare.profile_names(namespace))
            ]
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

    def target(self, address: Address, *, deletes: bool = False) -> Store:
        if self._network.embed_url and not isinstance(address.kind.format, VectorFormat):
            raise UsageError(
                f"--embed-url is for Mem0 and LangGraph targets, and not for {address.kind.name}",
                hint="Leave out --embed-url and --embed-model.",
            )
        return self._open(address, "delete" if deletes else "write")

    def qdrant_lock(self, folder: Path) -> QdrantLock:
        """Return the lock that all of this command's stores in that Qdrant folder share."""
        folder = folder.resolve()
        lock = self._qdrant_locks.setdefault(folder, QdrantLock(folder))
        self.callback(lock.release)
        return lock

    def vector_store(self, tables: "VectorTables", partition: str | None, access: Access) -> Store:
        """Return a Mem0 or LangGraph store. A target embeds with the model that was named."""
        from memadmin.kinds.shared.vectors.store import VectorStore

        self.callback(tables.close)
        url, model, embedder = self._network.embed_url, self._network.embed_model, None
        if url and model and access != "read":
            from memadmin.net.embeddings import Embedder

            embedder = Embedder(url, model, self.settings)
            self.callback(embedder.transport.close)
        return VectorStore(tables, partition, embedder)

    def _open(self, address: Address, access: Access) -> Store:
        if address.kind.open is None:
            raise UsageError("an archive is read-only", hint="Make one with `store backup`.")
        store = address.kind.open(self, address.place, access)
        self.callback(store.close)
        return store

    def _keep(self, archive: "Archive") -> "Archive":
        self.archives.append(archive)
        self.callback(archive.close)
        return archive

    def _archive_at(self, address: Address, profile: str | None) -> "Archive":
        from memadmin.archive.choosing import choose

        path = path_of(address.place)
        if path != names.PIPE and path.is_dir():
            chosen = choose(
                path, self.passphrase, as_of=self._as_of, profile=profile, notify=self._notify
            )
            self._chosen[address] = chosen.path
            return self._keep(chosen)
        if names.is_draft(path.name):
            raise BadArchive(
                f"{path} is the draft of a run that did not finish, so it may lack records",
                hint="Use a finished archive.",
            )
        return self.archive(path)

    def _archived(self, address: Address, profile: str | None) -> list[Source]:
        from memadmin.archive.source import ArchivedStore

        archive = self._archive_at(address, profile)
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
