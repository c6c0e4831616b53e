"""Remembers each secret that was revoked on this machine, whether or not that was pushed.

The registry is not enough for this. It forgets a revocation when the entry is pruned, or when an
older copy replaces it.
"""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from memadmin.base import files
from memadmin.config import variables
from memadmin.credentials import state_files

_VERSION = 1


def load() -> dict[str, str]:
    """Return the time of each revocation, by the hashed digest of its secret."""
    fields = state_files.load(
        _path(),
        schema_name="revocations-v1",
        what="the list of revocations",
        code="bad-revocations",
        hint="Upgrade memadmin, or move the file away. If you move it, memadmin forgets only the "
        "revocations that were never pushed.",
    )
    return dict(fields["revoked"]) if fields else {}


def remember(revoked: Mapping[str, str]) -> None:
    if revoked:
        with _editing() as known:
            for key, since in revoked.items():
                known[key] = min(since, known.get(key, since))


def forget(keys: Collection[str]) -> None:
    if keys:
        with _editing() as known:
            for key in keys:
                known.pop(key, None)


@contextmanager
def _editing() -> Iterator[dict[str, str]]:
    lock = files.make_private_dir(variables.state_dir() / "locks") / "revocations.lock"
    with files.locked(lock, what="the list of revocations", wait=60):
        known = load()
        yield known
        text = json.dumps({"version": _VERSION, "revoked": known}, indent=2)
        files.replace(_path(), text.encode())


def _path() -> Path:
    return variables.state_dir() / "revocations.json"
