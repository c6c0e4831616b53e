"""Cloudflare's Agent Memory, through Cloudflare's API or through the memory Worker."""

from memadmin.base.profiles import check_name
from memadmin.kinds.address_parts import variable_name
from memadmin.kinds.agent_memory.format import AGENT_MEMORY, MAX_CONTENT_BYTES
from memadmin.kinds.kind import Group, Groups, Kind, TextLimit
from memadmin.kinds.opening import Opening, Resources
from memadmin.kinds.store import Store


def _open_profile(opening: Opening) -> Store:
    from memadmin.kinds.agent_memory.namespace import Namespace

    namespace, _, name = opening.place.partition("/")
    namespace, name = check_name(namespace, "namespace"), check_name(name, "profile")
    return Namespace(namespace, opening.resources).store(name, read_twice=opening.access == "read")


def _open_namespace(place: str, resources: Resources) -> Group:
    from memadmin.kinds.agent_memory.namespace import Namespace

    return Namespace(check_name(place, "namespace"), resources)


def _open_worker(opening: Opening) -> Store:
    from memadmin.kinds.agent_memory.worker import open_through_worker

    url, _, variable = opening.place.partition("#")
    return open_through_worker(url, variable_name(variable), opening)


KIND = Kind(
    name="agent-memory",
    form="NAMESPACE/PROFILE",
    help="an Agent Memory profile; leave out /PROFILE for a whole namespace",
    format=AGENT_MEMORY,
    open=_open_profile,
    uses_account=True,
    groups=Groups(is_named_by=lambda place: "/" not in place, open=_open_namespace),
    text_limit=TextLimit(
        MAX_CONTENT_BYTES,
        "These are over Agent Memory's limit of 32 KiB. A copy or a sync into Agent Memory "
        "splits each of them into parts.",
    ),
)

WORKER_KIND = Kind(
    name="worker",
    form="URL[#VARIABLE]",
    help="the profile that the token in MEMORY_PAT or VARIABLE opens",
    format=AGENT_MEMORY,
    open=_open_worker,
)
