"""The profiles of one namespace, through Cloudflare's API."""

from collections.abc import Callable, Iterator

from memadmin.kinds.agent_memory.store import AgentMemoryStore
from memadmin.kinds.opening import Resources
from memadmin.net.cloudflare import CloudflareProfile


class Namespace:
    def __init__(self, name: str, resources: Resources) -> None:
        self._name = name
        self._resources = resources

    @property
    def identity(self) -> str:
        api = self._resources.cloudflare
        return f"agent-memory:{self._name} (account {api.account} at {api.transport.base_url})"

    def require_exists(self) -> None:
        self._resources.cloudflare.require_namespace(self._name)

    def names(self) -> Iterator[str]:
        return self._resources.cloudflare.profile_names(self._name)

    def store(
        self,
        name: str,
        *,
        read_twice: bool = False,
        only_sessions: Callable[[str], bool] | None = None,
    ) -> AgentMemoryStore:
        api = CloudflareProfile(self._resources.cloudflare, self._name, name)
        store = AgentMemoryStore(
            api, profile=name, read_twice=read_twice, only_sessions=only_sessions
        )
        store.address = f"agent-memory:{self._name}/{name}"
        return store
