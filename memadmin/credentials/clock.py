"""What a wrong clock on this machine does to revocations, which the Worker times by its own."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

from memadmin.base.times import roughly
from memadmin.credentials.marker import hashed
from memadmin.credentials.registry import Entry, Registry

# The Date header has whole seconds, and a reply takes time to arrive.
TOLERANCE = timedelta(seconds=30)


@dataclass(frozen=True)
class Clocks:
    """One moment, as this machine and as Cloudflare's API tell it."""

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
        """A description of the difference, if it is large enough to matter."""
        if self.now == self.local:
            return None
        amount = roughly(abs(self.local - self.now).total_seconds())
        direction = "ahead of" if self.local > self.now else "behind"
        return f"this machine's clock is {amount} {direction} Cloudflare's"

    def late_revocations(self, registry: Registry, *, revoked_here: Collection[str]) -> list[Entry]:
        """The entries that were revoked with immediate effect, and that the Worker still accepts.

        `revoked_here` has blinded digests. It finds those revoked before the clock was corrected.
        """
        return [
            entry
            for entry in registry.entries
            if "disabledAt" in entry.fields
            and (entry.disabled <= self.local or hashed(entry.digest) in revoked_here)
            and entry.ends - self.now > TOLERANCE
        ]
