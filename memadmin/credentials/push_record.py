"""The record of this machine's last push to a script, with the revocations known to be pushed.

Some operators keep their registry off the disk. So the record holds only hashes of the digests,
users and scopes. That is enough to compare with, but cannot be used as a registry.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from memadmin.base import files
from memadmin.config import variables
from memadmin.credentials import marker, state_files
from memadmin.credentials.marker import HASHED_FIELDS, hashed
from memadmin.credentials.registry import Entry, Registry

UNKNOWN = "(unknown)"  # shown for a user or scope if only its hash is known

_VERSION = 1


@dataclass(frozen=True)
class PushRecord:
    pushed_at: str
    confirmed: bool  # false if it is not known whether the push took effect
    entries: tuple[Mapping[str, object], ...]
    revoked: Mapping[str, str]  # for each hashed digest, when its secret was revoked
    earlier_markers: frozenset[str] = frozenset()  # what the script had before this push

    @property
    def marker(self) -> str:
        return marker.of_hashed(self.entries)

    @property
    def possible_markers(self) -> frozenset[str]:
        """The markers that the script may have. An unconfirmed push may have left the old one."""
        return frozenset({self.marker, *(() if self.confirmed else self.earlier_markers)})

    def registry(self, known: Registry, names: Iterable[str]) -> Registry:
        """Rebuild the pushed registry, replacing each hash whose value is in `known` or `names`."""
        in_known = (e.fields[n] for e in known.entries for n in HASHED_FIELDS if n in e.fields)
        values = {hashed(value): value for value in (*in_known, *names)}

        def restore(name: str, value: object) -> object:
            if name not in HASHED_FIELDS:
                return value
            return values.get(str(value), value if name == "digest" else UNKNOWN)

        return known.with_entries(
            Entry({name: restore(name, value) for name, value in fields.items()})
            for fields in self.entries
        )


class PushFile:
    """The file that holds the push record for one script, account and API address."""

    def __init__(self, destination: str) -> None:
        name = hashlib.sha256(destination.encode()).hexdigest()[:32]
        self._path = variables.state_dir() / "pushes" / f"{name}.json"
        self._destination = destination

    def load(self) -> PushRecord | None:
        fields = state_files.load(
            self._path,
            schema_name="push-record-v1",
            what="the push record",
            code="bad-push-record",
            hint="Upgrade memadmin, or move the file away and push with --base.",
        )
        if not fields:
            return None
        return PushRecord(
            pushed_at=fields["pushedAt"],
            confirmed=fields["confirmed"],
            entries=tuple(fields["keys"]),
            revoked=fields["revoked"],
            earlier_markers=frozenset(fields.get("earlierMarkers", ())),
        )

    def save(self, record: PushRecord | None) -> None:
        if record is None:
            self._path.unlink(missing_ok=True)
            return
        fields = {
            "version": _VERSION,
            "destination": self._destination,
            "pushedAt": record.pushed_at,
            "confirmed": record.confirmed,
            "keys": record.entries,
            "revoked": record.revoked,
            "earlierMarkers": sorted(record.earlier_markers),
        }
        files.replace(self._path, json.dumps(fields, indent=2).encode())

    @contextmanager
    def locked(self) -> Iterator[None]:
        files.make_private_dir(self._path.parent)
        with files.locked(self._path.with_suffix(".lock"), what=self._destination, wait=60):
            yield
