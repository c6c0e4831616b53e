"""The secrets that were revoked from this state folder, whether or not that has been pushed.

A registry forgets a revocation when its entry is pruned, or when an older copy replaces it.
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
    """For each blinded digest, the time from which its secret must not work."""
    fields = state_files.load(
        _path(),
        schema_name="revocations-v1",
        what="the list of revocations",
        code="bad-revocations",
        hint="Upgrade memadmin, or move the file away. Pushed revocations are also in the push "
        "records, so only unpushed ones are then forgotten.",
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
