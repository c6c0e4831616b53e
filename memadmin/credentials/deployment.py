"""What can be known about the registry on a script, given that it cannot be read back."""

from collections.abc import Mapping
from dataclasses import dataclass

from memadmin.credentials import marker, timestamps
from memadmin.credentials.clock import Clocks
from memadmin.credentials.history import History
from memadmin.credentials.push_record import PushRecord
from memadmin.credentials.registry import Entry, Registry


def hashed_digest(entry: Entry) -> str:
    """Return the hash of the entry's digest. In an entry from a push record, it may be hashed."""
    return marker.hashed(entry.digest) if entry.digest.startswith("sha256:") else entry.digest


def revived(registry: Registry, revoked: Mapping[str, str], clocks: Clocks) -> list[Entry]:
    """Return the entries whose secret was revoked, but would work again in this registry."""
    return [
        entry
        for entry in registry.entries
        if (since := revoked.get(hashed_digest(entry)))
        and entry.ends > max(timestamps.read(since), clocks.now)
    ]


@dataclass(frozen=True)
class Deployment:
    destination: str  # the script, its account and the API's address
    # From Cloudflare:
    has_registry: bool
    markers: frozenset[str]  # there are several if two pushes happened at the same time
    clocks: Clocks
    # From the state folder:
    record: PushRecord | None
    revoked_here: Mapping[str, str]
    history: History

    @property
    def own_markers(self) -> frozenset[str]:
        """The markers that the script may have if nobody has pushed since this machine did."""
        return self.record.possible_markers if self.record else frozenset()

    @property
    def last_push_name(self) -> str | None:
        if not self.record:
            return None
        doubt = "" if self.record.confirmed else " (never confirmed)"
        return f"this machine's push of {self.record.pushed_at}{doubt}"

    def last_pushed(self, *, known: Registry) -> Registry | None:
        """Rebuild the registry that this machine pushed last, if it has pushed one.

        The push record has only hashes of digests, users and scopes. Their values are looked up in
        `known` and in the history.
        """
        return self.record.registry(known, self.history.users_and_scopes) if self.record else None

    def revived_in(self, registry: Registry, *, also_revoked: Mapping[str, str]) -> list[Entry]:
        found = revived(registry, self.revoked_here, self.clocks)
        found += revived(registry, also_revoked, self.clocks)
        return [entry for entry in registry.entries if entry in found]

    def late_revocations(self, registry: Registry) -> list[Entry]:
        return self.clocks.late_revocations(registry, revoked_here=self.revoked_here)

    def has_edits_leading_to(self, registry: Registry) -> bool:
        """Whether the history shows that `registry` was edited from the one on the script."""
        edits = self.history.edits_leading_to(marker.of(registry), since=self.markers)
        return bool(edits) and {edits[0].before} == self.markers

    def other_destination_of(self, registry: Registry) -> str | None:
        """Name the other script that this registry, or an earlier version of it, was pushed to.

        Return None if it was never pushed, or if it was also pushed to this script.
        """
        current = marker.of(registry)
        versions = {current, *(e.before for e in self.history.edits_leading_to(current, since=()))}
        pushes = [push for push in self.history.pushes if push.after in versions]
        if not pushes or any(push.target == self.destination for push in pushes):
            return None
        last = pushes[-1]
        return f"environment {last.environment}, {last.target}" if last.environment else last.target
