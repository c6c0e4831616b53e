"""What this machine last pushed to a script, and every revocation that it has seen deployed.

A registry may be kept off the disk altogether, so a record holds its digests, users and scopes
only as hashes: enough to compare with, and of no use as a registry.
"""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from jsonschema import Draft202012Validator

from memadmin.base import files, schema
from memadmin.base.errors import MemadminError
from memadmin.base.javascript import stringify
from memadmin.config import variables
from memadmin.credentials.registry import Entry, Registry

_VERSION = 1
_BLINDED = ("digest", "userId", "logicalScope")


def blind(value: str) -> str:
    return hashlib.sha256(stringify(["memadmin-push", value])).hexdigest()


@dataclass(frozen=True)
class PushRecord:
    pushed_at: str
    confirmed: bool  # false if Cloudflare's answer never came
    entries: tuple[Mapping[str, object], ...]
    revoked: Mapping[str, str]  # blinded digest: the time from which it must not work

    @classmethod
    def of(cls, registry: Registry, revoked: Mapping[str, str], *, at: str) -> "PushRecord":
        entries = (
            {name: blind(value) if name in _BLINDED else value for name, value in e.fields.items()}
            for e in registry.entries
        )
        return cls(at, False, tuple(entries), revoked)

    def registry(self, *, known: Registry) -> Registry:
        """The pushed registry, with those hashed values put back that `known` also has."""
        values = {
            blind(e.fields[n]): e.fields[n]
            for e in known.entries
            for n in _BLINDED
            if n in e.fields
        }

        def restore(name: str, value: object) -> object:
            if name not in _BLINDED:
                return value
            return values.get(str(value), value if name == "digest" else "(not recorded)")

        return known.holding(
            Entry({name: restore(name, value) for name, value in fields.items()})
            for fields in self.entries
        )


class PushFile:
    def __init__(self, path: Path, destination: str) -> None:
        self._path = path
        self._destination = destination

    def load(self) -> PushRecord | None:
        if not self._path.exists():
            return None
        try:
            fields = json.loads(self._path.read_bytes())
        except ValueError:
            fields = None
        if not Draft202012Validator(schema.load("push-record-v1")).is_valid(fields):
            raise MemadminError(
                f"the push record {self._path} is damaged, or from a newer memadmin",
                code="bad-push-record",
                hint="Upgrade memadmin, or move the file away and push with --base.",
            )
        return PushRecord(
            fields["pushedAt"], fields["confirmed"], tuple(fields["keys"]), fields["revoked"]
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
        }
        files.replace(self._path, json.dumps(fields, indent=2).encode())


@contextmanager
def push_file(destination: str) -> Iterator[PushFile]:
    """The record of one script of one account at one API address, locked."""
    folder = files.make_private_dir(variables.state_dir() / "pushes")
    name = hashlib.sha256(destination.encode()).hexdigest()[:32]
    with files.locked(folder / f"{name}.lock", what=destination, wait=60):
        yield PushFile(folder / f"{name}.json", destination)
