"""The Worker's `/mcp` route: JSON-RPC over MCP's streamable HTTP transport, without sessions."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from memadmin.sandbox import schemas
from memadmin.sandbox.behaviour import LOOPBACK_HOST
from memadmin.sandbox.calls import Answer, Call, Problem
from memadmin.sandbox.javascript import stringify
from memadmin.sandbox.tools import TOOLS, Caller, Result

Message = Mapping[str, Any]

CORS_HEADERS = {
    "access-control-allow-origin": "*",
    "access-control-allow-methods": "GET,POST,DELETE,OPTIONS",
    "access-control-allow-headers": "accept,authorization,content-type,last-event-id,mcp-method,"
    "mcp-name,mcp-protocol-version,mcp-session-id,x-memory-api-key,x-memory-application",
    "access-control-expose-headers": "www-authenticate,x-request-id",
}

_PROTOCOLS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")  # newest first
_MAX_BODY_BYTES = 4 << 20
_INSTRUCTIONS = (
    "This is memadmin's sandbox, a memory server for rehearsal and development. "
    "Search matches words, not meaning."
)

# JSON-RPC's error codes
_NOT_JSON = -32700
_INVALID_REQUEST = -32600
_NO_SUCH_METHOD = -32601
_INVALID_PARAMS = -32602
_TRANSPORT_ERROR = -32000


@dataclass(frozen=True)
class Endpoint:
    """Answers one HTTP request from an authenticated caller."""

    caller: Caller
    release: str
    request_id: str

    def answer(self, call: Call) -> Answer:
        try:
            _check_transport(call)
            messages = _messages_of(call)
        except Problem as problem:
            return Answer(problem.status, _error(None, problem))
        # Only a request has both a method and an id. Other messages get no reply.
        replies = [self._reply(each) for each in messages if "method" in each and "id" in each]
        if not replies:
            return Answer(202, b"")
        events = b"".join(b"event: message\ndata: %b\n\n" % stringify(reply) for reply in replies)
        return Answer(200, events, {"content-type": "text/event-stream"})

    def _reply(self, request: Message) -> Message:
        try:
            result = self._result(request["method"], request.get("params", {}))
        except Problem as problem:
            return _error(request["id"], problem)
        return {"result": result, "jsonrpc": "2.0", "id": request["id"]}

    def _result(self, method: str, params: Message) -> Message:
        match method, {"arguments": {}, **params}:
            case "initialize", {"protocolVersion": str(wanted)}:
                return {
                    "protocolVersion": wanted if wanted in _PROTOCOLS else _PROTOCOLS[0],
                    "capabilities": {"tools": {"listChanged": True}},
                    "serverInfo": {"name": "memory-server", "version": self.release},
                    "instructions": _INSTRUCTIONS,
                }
            case "ping", _:
                return {}
            case "tools/list", _:
                return {"tools": [_described(name) for name in TOOLS]}
            case "tools/call", {"name": str(name), "arguments": dict(given)}:
                return self._call_tool(name, given)
            case "initialize" | "tools/call", _:
                raise Problem(200, f"Invalid params for {method}", _INVALID_PARAMS)
        raise Problem(200, "Method not found", _NO_SUCH_METHOD)

    def _call_tool(self, name: str, given: schemas.Arguments) -> Message:
        """A tool that fails gives a result marked `isError`, not a JSON-RPC error."""
        if name not in TOOLS:
            raise Problem(200, f"Tool {name} not found", _INVALID_PARAMS)
        tool = TOOLS[name]
        try:
            schemas.check(tool.takes, given)
        except Problem as problem:
            return _failed(f"Input validation error: Invalid arguments for tool {name}: {problem}")
        try:
            tool.require_permission(self.caller)
            return _succeeded(tool.run(self.caller, given))
        except Problem as problem:
            reason = problem if problem.status == 403 else tool.failure
            return _failed(f"{reason}. Reference: {self.request_id}")


def _check_transport(call: Call) -> None:
    accept = call.headers.get("accept", "")
    origin = call.headers.get("origin")
    protocol = call.headers.get("mcp-protocol-version", _PROTOCOLS[0])
    if not re.fullmatch(LOOPBACK_HOST, call.headers.get("host", "")):
        raise Problem(403, "Invalid Host: the sandbox serves only loopback", _TRANSPORT_ERROR)
    if origin and not re.fullmatch(f"https?://{LOOPBACK_HOST}", origin):
        raise Problem(403, "Invalid Origin: the sandbox serves only loopback", _TRANSPORT_ERROR)
    if call.method != "POST":
        raise Problem(405, "Method not allowed.", _TRANSPORT_ERROR)
    call.require_at_most(_MAX_BODY_BYTES, code=_TRANSPORT_ERROR)
    if "application/json" not in accept or "text/event-stream" not in accept:
        reason = "Not Acceptable: Client must accept both application/json and text/event-stream"
        raise Problem(406, reason, _TRANSPORT_ERROR)
    if call.media_type != "application/json":
        raise Problem(415, "Content-Type must be application/json", _TRANSPORT_ERROR)
    if protocol not in _PROTOCOLS:
        reason = f"Unsupported protocol version. Use one of {', '.join(_PROTOCOLS)}"
        raise Problem(400, reason, _TRANSPORT_ERROR)


def _messages_of(call: Call) -> list[Message]:
    """The one message in the body, or all those of a batch."""
    try:  # int() fails on NaN and Infinity, which are not JSON
        body = json.loads(call.body, parse_constant=int)
    except (ValueError, RecursionError):
        raise Problem(400, "Parse error: Invalid JSON", _NOT_JSON) from None
    messages = body if isinstance(body, list) else [body]
    if not messages or not all(map(_is_json_rpc, messages)):
        raise Problem(400, "Invalid Request: not a JSON-RPC 2.0 message", _INVALID_REQUEST)
    return messages


def _is_json_rpc(message: object) -> bool:
    return (
        isinstance(message, dict)
        and message.get("jsonrpc") == "2.0"
        and type(message.get("id", 0)) in (int, str)
        and isinstance(message.get("params", {}), dict)
        and isinstance(message.get("method", ""), str)
        and bool(message.keys() & {"method", "result", "error"})
    )


def _described(name: str) -> Message:
    tool = TOOLS[name]
    return {
        "name": name,
        "description": tool.description,
        "inputSchema": {"$schema": schemas.DIALECT, **tool.takes},
        "outputSchema": {"$schema": schemas.DIALECT, **tool.gives},
    }


def _succeeded(result: Result) -> Message:
    """Give the result both as JSON and as text, because some clients read only the text."""
    is_acknowledgement = list(result.values()) == [True]  # the Worker writes these on one line
    text = (
        stringify(result).decode()
        if is_acknowledgement
        else json.dumps(result, ensure_ascii=False, indent=2)
    )
    return {"content": [{"type": "text", "text": text}], "structuredContent": result}


def _failed(text: str) -> Message:
    return {"content": [{"type": "text", "text": text}], "isError": True}


def _error(request_id: object, problem: Problem) -> Message:
    error = {"code": problem.code, "message": str(problem)}
    return {"jsonrpc": "2.0", "id": request_id, "error": error}
