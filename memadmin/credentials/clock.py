"""Detects a wrong clock on this machine, which can delay a revocation.

A revocation gets its time from this machine's clock, but the Worker compares that time with its own
clock.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from memadmin.base.times import roughly
from memadmin.credentials.registry import Entry, Registry

# Smaller differences are ignored: the Date header has only whole seconds, and a reply takes time to
# arrive.
TOLERANCE = timedelta(seconds=30)


@dataclass(frozen=True)
class Clocks:
    """The same moment on this machine's clock and on Cloudflare's."""

    local: datetime
    server: datetime | None  # None if the reply had no Date header

    @property
    def now(self) -> datetime:
        """The time to judge entries by: Cloudflare's, if the two disagree."""
        if self.server and abs(self.local - self.server) > TOLERANCE:
            return self.server
        return self.local

    @property
    def difference(self) -> str | None:
        """Describe how far the clocks differ, or return None if it is too little to matter."""
        if self.now == self.local:
            return None
        amount = roughly(abs(self.local - self.now).total_seconds())
        direction = "ahead of" if self.local > self.now else "behind"
        return f"this machine's clock is {amount} {direction} Cloudflare's"

    def late_revocations(self, registry: Registry, *, at_once: Collection[str]) -> list[Entry]:
        """Return the entries that were meant to stop at once, but that still work at Cloudflare.

        `at_once` holds the fingerprints of those that the history knows of. With it, a late
        revocation is found even on a machine whose clock is right.
        """
        return [
            entry
            for entry in registry.entries
            if "disabledAt" in entry.fields
            and (entry.disabled <= self.local or entry.fingerprint in at_once)
            and entry.ends - self.now > TOLERANCE
        ]
