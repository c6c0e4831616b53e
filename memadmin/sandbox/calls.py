"""The requests, replies and errors that the parts of the sandbox pass to each other."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

Action = Literal["list", "read", "write", "delete", "other"]

_TOOL_ACTIONS: Mapping[str, Action] = {
    "memory_add": "write",
    "memory_ingest": "write",
    "memory_list": "list",
    "memory_get": "read",
    "memory_search": "read",
    "memory_stats": "read",
    "memory_summary": "read",
    "memory_delete": "delete",
    "memory_delete_session": "delete",
}


@dataclass
class Call:
    method: str
    path: str
    query: Mapping[str, str]
    headers: Mapping[str, str]
    body: bytes
    fault: str | None = None
    # The path's parts, each decoded on its own, so that an id may hold a slash.
    segments: list[str] = field(default_factory=list)
    body_unread: bool = False  # it was too large to read, so `body` is empty

    @property
    def action(self) -> Action:
        """What the call does to memories. It decides the call's latency, faults and counter."""
        if self.path == "/mcp":
            return self._tool_action()
        if self.path in ("/api/search", "/api/stats", "/api/summary"):
            return "read"
        if self.method == "POST":
            return "write" if self.path.endswith(("/remember", "/memories")) else "other"
        if self.method == "DELETE":
            return "other" if "workers" in self.segments[:5] else "delete"
        if self.path.endswith("/memories"):
            return "list"
        return "read" if "/memories/" in self.path else "other"

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    def require_at_most(self, limit: int, *, code: int = 10000) -> None:
        if self.body_unread or len(self.body) > limit:
            raise Problem(413, "Request body too large", code)

    def json(self) -> dict[str, Any]:
        try:
            value = json.loads(self.body)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            raise Problem(400, "the body must be a JSON object")
        return value

    def _tool_action(self) -> Action:
        with suppress(Problem):
            match self.json():
                case {"method": "tools/call", "params": {"name": str(tool)}}:
                    return _TOOL_ACTIONS.get(tool, "other")
        return "other"


@dataclass
class Answer:
    status: int
    body: object  # bytes are sent as they are, and anything else as JSON
    headers: dict[str, str] = field(default_factory=dict)

    def encoded_body(self) -> bytes:
        return self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()


class Problem(Exception):
    """An error reply. Cloudflare's API and the Worker each format it in their own way."""

    def __init__(self, status: int, message: str, code: int = 10000) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
