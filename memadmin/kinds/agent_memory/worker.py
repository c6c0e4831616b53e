"""The profile that a token opens, through the memory Worker."""

from typing import get_args

from memadmin.config import variables
from memadmin.kinds.agent_memory.store import AgentMemoryStore
from memadmin.kinds.opening import Access, Opening
from memadmin.net.worker import Worker, credential_from_environment

_PERMISSIONS = get_args(Access)  # the Worker has the same names for them


def open_through_worker(url: str, variable: str, opening: Opening) -> AgentMemoryStore:
    credential = credential_from_environment(variable)
    application = variables.text("MEMORY_APPLICATION").strip()
    worker = Worker(url, credential, opening.resources.settings, application=application)
    opening.resources.callback(worker.transport.close)
    worker.require(*_PERMISSIONS[: _PERMISSIONS.index(opening.access) + 1])
    store = AgentMemoryStore(worker, profile=None, read_twice=opening.access == "read")
    store.require_right_to_delete = lambda: worker.require(*_PERMISSIONS)
    store.identity_prefix = f"worker:{worker.transport.base_url} ("
    return store
