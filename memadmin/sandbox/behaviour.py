"""The sandbox's settings: its limits, delays and faults, and the Worker release to imitate."""

import random
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from memadmin.base import times
from memadmin.sandbox.calls import Action

ACCOUNT = "5a4db0c5" * 4
TOKEN = "sandbox-token"
SCRIPT = "memory-server"
FRONT_SCRIPT = "memory-ui"

LOOPBACK_HOST = r"(?i:localhost|127\.0\.0\.1|\[::1\])(:[0-9]+)?"  # a pattern for a Host header
WORKER_RELEASES = ("3.0.1", "3.1.1", "3.2.0")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

# Each fault, and the kinds of request that it can happen to.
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


@dataclass
class Behaviour:
    """The options of `sandbox serve`. Times are in seconds."""

    namespaces: tuple[str, ...] = ("memory",)
    read_latency: float = 0
    write_latency: float = 0
    rate_limit: tuple[int, float] | None = (1200, 300)
    advertise_limit: bool = True
    block_seconds: float | None = None  # after going over the limit; by default, its window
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
        for name, probability in self.faults.items():
            if action in FAULTS[name] and self.chance.random() < probability:
                return name
        return None
