"""The Worker's `/mcp` route, called as an MCP client calls it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from memadmin.base.errors import MemadminError
from memadmin.base.releases import (
    Release,
)
from memadmin.net.transport import Reply, Request, Transport

_PROTOCOL = "2025-11-25"
_TRANSPORT_ERROR = -32000  # the JSON-RPC code that the Worker sends with its own HTTP 403


@dataclass(frozen=True)
class Handshake:
    protocol: str
    release: Release | None  # None if the server is not the Worker, or gives no release number


@dataclass(frozen=True)
class Mcp:
    """An MCP client that only reads. The Worker keeps no sessions, so no call needs another."""

    transport: Transport
    retry: bool = True  # whether to repeat a call that got no usable answer

    def initialize(self) -> Handshake:
        result = self._request(
            "initialize",
            {
                "protocolVersion": _PROTOCOL,
                "capabilities": {},
                "clientInfo": {"name": "memadmin", "version": "1"},
            },
        )
        match result:
            case {"protocolVersion": str(protocol), "serverInfo": dict(server)}:
                return Handshake(protocol, _release_of(server))
        raise self._not_mcp("its reply to initialize names no protocol or server")

    def tool_names(self) -> set[str]:
        match self._request("tools/list", {}):
            case {"tools": list(tools)}:
                return {str(tool.get("name")) for tool in tools if isinstance(tool, dict)}
        raise self._not_mcp("its reply to tools/list has no list of tools")

    def read(self, tool: str, **arguments: object) -> Mapping[str, Any]:
        """Call a tool that changes nothing, and return its result."""
        match self._request("tools/call", {"name": tool, "arguments": arguments}):
            case {"isError": True} as failure:
                # The rest of the text is left out, as it may quote a memory.
                found = re.search(r"Reference: ([A-Za-z0-9._-]{1,128})", str(failure))
                raise MemadminError(
                    f"the Worker's {tool} tool failed"
                    + (f" (request {found[1]})" if found else ""),
                    code="tool-failed",
                    hint="Look for the request in the Worker's logs, and check that its Agent "
                    "Memory binding names a namespace that exists.",
                )
            case {"structuredContent": dict(result), "content": list()}:
                return result
        raise self._not_mcp(f"its {tool} tool gave no result")

    def _request(self, method: str, params: Mapping[str, object]) -> Mapping[str, object]:
        request = Request(
            "POST",
            "/mcp",
            body={"jsonrpc": "2.0", "id": 1, "method": method, "params": params},
            accept="application/json, text/event-stream",
        )
        reply = self.transport.send(request, safe_to_repeat=self.retry)
        match reply.body:
            case {"id": 1, "result": dict(result)} if reply.ok:
                return result
        raise self._failure(method, reply)

    def _failure(self, method: str, reply: Reply) -> MemadminError:
        host = self.transport.host
        if reply.status == 401:
            return MemadminError(
                f"{host} refused the credential at /mcp: {reply}",
                code="unauthorized",
                hint="Check it with `memadmin token verify`. If that accepts it, a proxy in front "
                "of /mcp is asking for its own sign-in or dropping the Authorization header.",
            )
        code = _error_code(reply)
        if reply.status == 403 and code == _TRANSPORT_ERROR:
            return MemadminError(
                f"the Worker does not accept MCP requests for the host {host}: {reply}",
                code="unknown-host",
                hint="The Worker serves /mcp only for a fixed list of host names. Use an address "
                "on that list, or add this host to the list in its source and deploy it again.",
            )
        if reply.status == 403:
            return MemadminError(
                f"something in front of the Worker at {host} blocked POST /mcp: {reply}",
                code="mcp-blocked",
                hint="Look for a firewall rule, a bot check or a sign-in page that covers /mcp, "
                "and let MCP clients through it.",
            )
        if code is not None:
            return self._not_mcp(f"it answered {method} with JSON-RPC error {code}")
        return self._not_mcp(f"it answered {method} with {reply} and no result")

    def _not_mcp(self, cause: str) -> MemadminError:
        return MemadminError(
            f"{self.transport.host} does not serve MCP as the memory Worker does: {cause}",
            code="not-a-worker",
            hint="Give the Worker's public address, without /mcp. Check that any proxy in front "
            "of it passes POST /mcp through.",
        )


def _error_code(reply: Reply) -> int | None:
    """The code of a JSON-RPC error. Its message is left out, as it may quote anything."""
    match reply.body:
        case {"error": {"code": int(code)}}:
            return code
    return None


def _release_of(server: Mapping[str, object]) -> Release | None:
    """Parse the server's release: `3.2.0` gives (3, 2, 0). A suffix like `-beta.1` is ignored."""
    numbers = re.match(r"v?([0-9]{1,9})\.([0-9]{1,9})\.([0-9]{1,9})", str(server.get("version")))
    if server.get("name") != "memory-server" or not numbers:
        return None
    return tuple(map(int, numbers.groups()))
