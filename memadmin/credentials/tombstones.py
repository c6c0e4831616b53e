"""Tombstones: secrets on the script whose names say which credentials were revoked.

Minting a credential, revoking it and pruning it gives back the earlier registry, and so the earlier
marker. To a copy made just after the mint, the script then looks as if that credential had never
been pushed. For as long as such a registry is deployed, a tombstone tells the copy otherwise.
"""

from collections.abc import Iterable
from datetime import datetime

from memadmin.credentials.events import Revocations
from memadmin.credentials.history import History
from memadmin.credentials.registry import MAX_KEYS, Registry

TEXT = "Set by memadmin. The name identifies a credential that was revoked."

_PREFIX = "MEMADMIN_REVOKED_"


def needed(marker: str, history: History, revoked: Revocations, *, now: datetime) -> set[str]:
    """Return the fingerprints of the revoked secrets that work in a later version than this.

    A Worker has room for few variables, so these are only the ones that were revoked last.
    """
    later = (history.versions.get(name) for name in history.descendants(marker))
    working = {e.fingerprint for copy in later if copy for e in copy.entries if e.is_live(now=now)}
    kept = {entry.fingerprint for entry in history.versions.get(marker, Registry()).entries}
    gone = (working & revoked.keys()) - kept
    return set(sorted(gone, key=lambda key: (revoked[key], key))[-MAX_KEYS:])


def name_of(fingerprint: str) -> str:
    return _PREFIX + fingerprint.upper()


def among(secret_names: Iterable[str]) -> frozenset[str]:
    """Return the fingerprints that a script's tombstones name."""
    names = (name for name in secret_names if name.startswith(_PREFIX))
    return frozenset(name.removeprefix(_PREFIX).lower() for name in names)
