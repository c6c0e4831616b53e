"""Checks that the Worker works for MCP clients.

These checks only warn, because memadmin's own commands can work even if MCP clients cannot. For the
same reason, a request that fails is not retried.
"""

import re
from collections.abc import Callable, Iterator

from memadmin.base.releases import (
    FIRST_RELEASE_WITH_APPLICATIONS,
    FIRST_RELEASE_WITH_PATS,
    Release,
    release_text,
)
from memadmin.config import variables
from memadmin.jobs.doctor.check import Check, guarded
from memadmin.net.mcp import Mcp
from memadmin.net.worker import Worker

_TOOLS = (
    "memory_add",
    "memory_delete",
    "memory_delete_session",
    "memory_get",
    "memory_ingest",
    "memory_list",
    "memory_search",
    "memory_stats",
    "memory_summary",
)


def check_oauth_metadata(worker: Worker) -> Iterator[Check]:
    return _warn_on_error("oauth metadata", _oauth_metadata, worker)


def check_mcp(worker: Worker) -> Iterator[Check]:
    return _warn_on_error("mcp handshake", _handshake_and_tools, worker)


def _warn_on_error(
    name: str, checks: Callable[[Worker], Iterator[Check]], worker: Worker
) -> Iterator[Check]:
    return guarded(name, lambda: checks(worker), on_error="warning")


def _oauth_metadata(worker: Worker) -> Iterator[Check]:
    name, url = "oauth metadata", worker.transport.base_url
    reply = worker.oauth_metadata()
    resource, servers = reply.body.get("resource"), reply.body.get("authorization_servers")
    if not reply.ok or not _is_address(resource):
        detail = f"/.well-known/oauth-protected-resource gave {reply} and no metadata"
        remedy = (
            "Clients need it to sign people in. Let that path reach the Worker without a login."
        )
        yield Check(name, "warning", detail, remedy)
    elif not (isinstance(servers, list) and servers and _is_address(servers[0])):
        remedy = "Set the Worker's AUTH_API_URL, or people cannot sign in from an MCP client."
        yield Check(name, "warning", "it names no authorization server", remedy)
    elif str(resource).rstrip("/").removesuffix("/mcp") != url:
        remedy = (
            "OAuth clients refuse to sign in if the two differ. Give clients the first address, "
            "or correct the public address in the Worker's settings."
        )
        yield Check(
            name, "warning", f"it gives the Worker's address as {resource}, not {url}", remedy
        )
    else:
        yield Check(name, "ok", f"people sign in at {servers[0]}")


def _is_address(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(r"https?://[!-~]{1,300}", value))


def _mcp(worker: Worker) -> Mcp:
    return Mcp(worker.transport, retry=False)


def _handshake_and_tools(worker: Worker) -> Iterator[Check]:
    handshake = _mcp(worker).initialize()
    yield Check("mcp handshake", "ok", f"the Worker speaks protocol {handshake.protocol}")
    yield _release(handshake.release)
    yield from _warn_on_error("mcp tools", _tools, worker)
    yield from _warn_on_error("mcp list", _list_call, worker)


def _release(release: Release | None) -> Check:
    name = "worker release"
    if release is None:
        remedy = "Check that /mcp at this address is served by the memory Worker."
        return Check(
            name,
            "warning",
            "the server did not identify itself as a release of memory-server",
            remedy,
        )
    text = release_text(release)
    if variables.text("MEMORY_APPLICATION").strip() and release < FIRST_RELEASE_WITH_APPLICATIONS:
        detail = f"{text} ignores MEMORY_APPLICATION, and opens the profile that has no application"
        remedy = f"Upgrade the Worker to {release_text(FIRST_RELEASE_WITH_APPLICATIONS)} or later."
        return Check(name, "warning", detail, remedy)
    if release < FIRST_RELEASE_WITH_PATS:
        detail = (
            f"{text} does not support PATs, and refuses every credential in a version 3 registry"
        )
        remedy = (
            f"Upgrade the Worker to {release_text(FIRST_RELEASE_WITH_PATS)} before you upgrade "
            "the registry."
        )
        return Check(name, "warning", detail, remedy)
    return Check(name, "ok", text)


def _tools(worker: Worker) -> Iterator[Check]:
    offered = _mcp(worker).tool_names()
    if missing := [name for name in _TOOLS if name not in offered]:
        remedy = "Deploy a current release of the Worker. Clients that call these tools will fail."
        yield Check("mcp tools", "warning", f"the Worker lacks {', '.join(missing)}", remedy)
    else:
        yield Check("mcp tools", "ok", f"all {len(_TOOLS)} tools are offered")


def _list_call(worker: Worker) -> Iterator[Check]:
    if "read" not in worker.session.permissions:
        remedy = (
            "Use a credential with that permission to check that the Worker can reach its memories."
        )
        yield Check("mcp list", "skipped", "the credential lacks the read permission", remedy)
        return
    if isinstance(_mcp(worker).read("memory_list", limit=1).get("memories"), list):
        yield Check("mcp list", "ok", "memory_list answers")
    else:
        remedy = "Deploy a current release of the Worker, and check its Agent Memory binding."
        yield Check("mcp list", "warning", "memory_list gave no list of memories", remedy)
