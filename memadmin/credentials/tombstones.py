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
# Routine rotations leave half of the places free, so that they never crowd out a leaked secret.
MOST_WITH_ROUTINE = 10
TEXT = "Set by memadmin. The name identifies a credential that was revoked."

_PREFIX = "MEMADMIN_REVOKED_"


def needed(
    registry: Registry, marker: str, history: History, revoked: Revocations, *, now: datetime
) -> set[str]:
    """Return the fingerprints that need a tombstone while the registry is deployed.

    A Worker has room for few variables, so these are only the secrets that were revoked last.
    """
    kept = {entry.fingerprint for entry in registry.entries}
    # A rotated secret is not routine if a later version of the registry has it working. That
    # happens when a prune gives back an earlier registry, so that old copies seem to be ahead.
    routine = history.rotated_out - _working_after(marker, history, now)
    # The time of a revocation that was only learnt from a tombstone is not known.
    seen = {c.fingerprint for e in history.events for c in (*e.found_entries, *e.entries)}
    gone = sorted(revoked.keys() - kept, key=lambda k: (k in seen, revoked[k], k), reverse=True)
    urgent = [key for key in gone if key not in routine][:MOST]
    room = max(MOST_WITH_ROUTINE - len(urgent), 0)
    return {*urgent, *[key for key in gone if key in routine][:room]}


def _working_after(marker: str, history: History, now: datetime) -> set[str]:
    later = (history.versions.get(name) for name in history.descendants(marker))
    return {e.fingerprint for copy in later if copy for e in copy.entries if e.is_live(now=now)}


def name_of(fingerprint: str) -> str:
    return _PREFIX + fingerprint.upper()


def among(secret_names: Iterable[str]) -> frozenset[str]:
    """Return the fingerprints that a script's tombstones name."""
    names = (name for name in secret_names if name.startswith(_PREFIX))
    return frozenset(name.removeprefix(_PREFIX).lower() for name in names)
