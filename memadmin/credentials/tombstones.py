"""Tombstones: secrets on the script whose names say which revoked credentials were pruned.

Once an entry is pruned, only the history knows that its secret was revoked. A tombstone tells a
push that lacks that history, such as a colleague's who was given only the registry.
"""

from collections.abc import Iterable
from datetime import datetime

from memadmin.credentials.events import Revocations
from memadmin.credentials.history import History
from memadmin.credentials.registry import Registry

MOST = 20
TEXT = "Set by memadmin. The name identifies a credential that was revoked."

_PREFIX = "MEMADMIN_REVOKED_"


def needed(
    registry: Registry, marker: str, history: History, revoked: Revocations, *, now: datetime
) -> set[str]:
    """Return the fingerprints that need a tombstone while the registry is deployed.

    A Worker has room for few variables, so these are only the secrets that were revoked last.
    """
    kept = {entry.fingerprint for entry in registry.entries}
    # Routine rotations would crowd out the leaks. But a prune can give back an earlier registry,
    # and then its marker hides from a copy made in between that the secret was ever pushed.
    routine = history.rotated_out - _working_after(marker, history, now)
    # The time of a revocation that was only learnt from a tombstone is not known.
    seen = {c.fingerprint for e in history.events for c in (*e.found_entries, *e.entries)}
    gone = revoked.keys() - kept - routine
    return set(sorted(gone, key=lambda key: (key in seen, revoked[key], key))[-MOST:])


def _working_after(marker: str, history: History, now: datetime) -> set[str]:
    later = (history.versions.get(name) for name in history.descendants(marker))
    return {e.fingerprint for copy in later if copy for e in copy.entries if e.is_live(now=now)}


def name_of(fingerprint: str) -> str:
    return _PREFIX + fingerprint.upper()


def among(secret_names: Iterable[str]) -> frozenset[str]:
    """Return the fingerprints that a script's tombstones name."""
    names = (name for name in secret_names if name.startswith(_PREFIX))
    return frozenset(name.removeprefix(_PREFIX).lower() for name in names)
