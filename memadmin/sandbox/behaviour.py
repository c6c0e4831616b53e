"""How a sandbox behaves, and the requests and replies that its parts pass around."""

import json
import random
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

from memadmin.base import times

ACCOUNT = "5a4db0c5" * 4
TOKEN = "sandbox-token"
SCRIPT = "memory-server"
FRONT_SCRIPT = "memory-ui"

LOOPBACK_HOST = r"(?i:localhost|127\.0\.0\.1|\[::1\])(:[0-9]+)?"  # a pattern for a Host header
WORKER_RELEASES = ("3.0.1", "3.1.1", "3.2.0")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

Action = Literal["list", "read", "write", "delete", "other"]

# Each fault, and the actions that it can strike.
FAULTS: Mapping[str, tuple[Action, ...]] = {
    "bad-gateway": ("list", "read", "write", "delete", "other"),
    "server-error": ("list", "read", "write", "delete"),
    "reset": ("list", "read", "write", "delete"),
    "malformed-json": ("list", "read", "write"),
    "lost-reply": ("write", "delete"),
    "late-write": ("write",),
    "altered-echo": ("write",),
    "empty-page": ("list",),
    "repeated-cursor": ("list",),
    "listing-404": ("list",),
}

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
class Behaviour:
    """Times are in seconds."""

    namespaces: tuple[str, ...] = ("memory",)
    read_latency: float = 0
    write_latency: float = 0
    rate_limit: tuple[int, float] | None = (1200, 300)
    advertise_limit: bool = True
    block_seconds: float | None = None  # after a breach; by default, the limit's window
    page_size: int = 500
    newest_first: bool = False
    listing_lag: float = 0
    unknown_profile_404: bool = False
    late_write_delay: float = 2
    account_token: bool = False
    undeployed_version: bool = False
    secret_delay: float = 0
    worker_release: str = WORKER_RELEASES[-1]
    clock_offset: float = 0  # how far the sandbox's clock is ahead of this machine's
    clock_step: float = 0  # a written memory's time is rounded down to a multiple of this
    faults: Mapping[str, float] = field(default_factory=dict)  # the chance of each
    chance: random.Random = field(default_factory=random.Random)

    def now(self) -> datetime:
        return times.now() + timedelta(seconds=self.clock_offset)

    def write_time(self) -> datetime:
        """The time to record on a memory that is written now."""
        now = self.now()
        step = timedelta(seconds=self.clock_step)
        return now - (now - _EPOCH) % step if step else now

    def worker_is_at_least(self, release: str) -> bool:
        ours, theirs = (
            [int(n) for n in text.split(".")] for text in (self.worker_release, release)
        )
        return ours >= theirs

    def draw_fault(self, action: Action) -> str | None:
        for name, share in self.faults.items():
            if action in FAULTS[name] and self.chance.random() < share:
                return name
        return None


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
    """An error reply, which each API puts in its own envelope."""

    def __init__(self, status: int, message: str, code: int = 10000) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
