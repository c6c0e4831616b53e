"""The Worker's `/mcp` route: JSON-RPC over MCP's streamable HTTP transport, without sessions."""

from memadmin.base.javascript import stringify
from memadmin.sandbox.behaviour import Answer, Call, Problem

_PROTOCOLS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")


def answer(call: Call, release: str) -> Answer:
    message = call.json()
    if message.get("method") != "initialize":
        raise Problem(404, "Not found")
    result = {
        "protocolVersion": _PROTOCOLS[0],
        "capabilities": {},
        "serverInfo": {"name": "memory-server", "version": release},
    }
    reply = stringify({"result": result, "jsonrpc": "2.0", "id": message.get("id")})
    body = b"event: message\ndata: " + reply + b"\n\n"
    return Answer(200, body, {"content-type": "text/event-stream"})
