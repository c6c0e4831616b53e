"""What this machine last pushed to a script, and every revocation that it has seen deployed.

A registry may be kept off the disk altogether, so a record holds its digests, users and scopes
only as hashes: enough to compare with, and of no use as a registry.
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

UNKNOWN = "(unknown)"  # stands for a user or scope of which only the hash is left

_VERSION = 1


@dataclass(frozen=True)
class PushRecord:
    pushed_at: str
    confirmed: bool  # false if it is not known whether the push took effect
    entries: tuple[Mapping[str, object], ...]
    revoked: Mapping[str, str]  # blinded digest: the time from which it must not work
    earlier_markers: frozenset[str] = frozenset()  # what the script had before this push

    @property
    def marker(self) -> str:
        return marker.of_hashed(self.entries)

    @property
    def possible_markers(self) -> frozenset[str]:
        """An unconfirmed push may never have arrived, which leaves the earlier marker in place."""
        return frozenset({self.marker, *(() if self.confirmed else self.earlier_markers)})

    def registry(self, known: Registry, names: Iterable[str]) -> Registry:
        """The pushed registry, with each hash put back whose value is in `known` or `names`."""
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
    """The record of one script of one account at one API address."""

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
