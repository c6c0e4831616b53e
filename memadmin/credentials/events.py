"""One line of a registry's history: an edit or a push.

An event is meant for auditors and for git, so it names users and scopes, but it holds no secret and
no digest. It tells secrets apart by their fingerprints.
"""

import re
import socket
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, Self

from memadmin.base import times
from memadmin.config import variables
from memadmin.credentials import timestamps
from memadmin.credentials.registry import Entry, Registry
from memadmin.credentials.secret import Secret, fingerprint_of

NOT_RECORDED = "[not recorded]"

EditAction = Literal["mint", "add", "rotate", "revoke", "prune", "upgrade"]
Action = Literal[
    EditAction,
    "push",
    "emit",  # the registry was printed for Wrangler to push
    "other-push",  # the script had a marker that no push in this history had set
    "take-over",  # what a state folder knew of a push, or of revocations
]
ChangeKind = Literal["added", "changed", "revoked", "retired", "removed", "unchanged"]

Revocations = Mapping[str, datetime]  # for each fingerprint, since when its secret is revoked


@dataclass(frozen=True)
class EntryChange:
    """What happened to one entry, and the entry's fields at that time."""

    id: str
    change: ChangeKind
    kind: str
    user_id: str
    scope: str | None
    permissions: tuple[str, ...]
    expires_at: str | None
    disabled_at: str | None
    fingerprint: str | None  # None in a line of version 1
    replaces: str | None = None  # the id of the entry that this one was rotated from

    @classmethod
    def of(cls, entry: Entry, change: ChangeKind, *, replaces: str | None = None) -> Self:
        return cls(
            id=entry.id,
            change=change,
            kind=entry.kind,
            user_id=entry.user_id,
            scope=entry.scope,
            permissions=entry.permissions,
            expires_at=entry.fields.get("expiresAt"),
            disabled_at=entry.fields.get("disabledAt"),
            fingerprint=entry.fingerprint,
            replaces=replaces,
        )

    @property
    def entry(self) -> Entry:
        """The entry as it was then, with a fingerprint in place of its digest."""
        fields = self.to_json()
        del fields["change"], fields["replaces"]
        return Entry({name: value for name, value in fields.items() if value is not None})

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        return cls(
            id=fields["id"],
            change=fields["change"],
            kind=fields["kind"],
            user_id=fields["userId"],
            scope=fields["logicalScope"],
            permissions=tuple(fields["permissions"]),
            expires_at=fields["expiresAt"],
            disabled_at=fields["disabledAt"],
            fingerprint=fields.get("fingerprint"),
            replaces=fields["replaces"],
        )

    def to_json(self) -> dict[str, object]:
        return {
            "id": self.id,
            "change": self.change,
            "kind": self.kind,
            "userId": self.user_id,
            "logicalScope": self.scope,
            "permissions": self.permissions,
            "expiresAt": self.expires_at,
            "disabledAt": self.disabled_at,
            "replaces": self.replaces,
            "fingerprint": self.fingerprint,
        }


@dataclass(frozen=True)
class Event:
    action: Action
    target: str  # where an edit was saved, or the script that was pushed to
    before: str | None  # the marker of the registry beforehand, if there was one
    after: str
    entries: Sequence[EntryChange] = ()  # those that an edit touched, or all those of a push
    registry_version: int | None = None  # afterwards; None if `entries` cannot tell what it held
    found: Registry | None = None  # what an edit began from, if the history did not know that
    revoked: Revocations = field(default_factory=dict)  # those that `entries` do not show
    revived: Sequence[str] = ()  # the fingerprints whose revocation --allow-revive ended
    reason: str | None = None
    confirmed: bool = True  # false for a push or an edit that may not have arrived
    at: datetime = field(default_factory=lambda: times.now())
    operator: str = field(default_factory=variables.operator)
    host: str = field(default_factory=socket.gethostname)
    environment: str | None = field(default_factory=variables.environment_name)

    @property
    def is_edit(self) -> bool:
        return self.action not in ("push", "emit", "other-push", "take-over")

    @property
    def found_entries(self) -> list[EntryChange]:
        return [EntryChange.of(e, "unchanged") for e in (self.found or Registry()).entries]

    @classmethod
    def from_line(cls, fields: Mapping[str, Any]) -> Self:
        """Read a line of version 1 or 2 that matches its schema."""
        found = None
        if start := fields.get("found"):
            entries = (EntryChange.from_json(entry).entry for entry in start["entries"])
            found = Registry(start["registryVersion"], tuple(entries))
        return cls(
            action=fields["action"],
            target=fields["target"],
            before=fields["before"],
            after=fields["after"],
            entries=[EntryChange.from_json(entry) for entry in fields["entries"]],
            registry_version=fields.get("registryVersion"),
            found=found,
            revoked={key: timestamps.read(at) for key, at in fields.get("revoked", {}).items()},
            revived=fields.get("revived", ()),
            reason=fields["reason"],
            confirmed=fields["confirmed"],
            at=timestamps.read(fields["at"]),
            operator=fields["operator"],
            host=fields["host"],
            environment=fields["environment"],
        )

    def to_line(self) -> dict[str, object]:
        found = self.found and {
            "registryVersion": self.found.version,
            "entries": [entry.to_json() for entry in self.found_entries],
        }
        optional = {
            "registryVersion": self.registry_version,
            "found": found,
            "revoked": {key: times.iso(since) for key, since in self.revoked.items()},
            "revived": self.revived,
        }
        return {"version": 2, **self.to_json(), **{k: v for k, v in optional.items() if v}}

    def to_json(self) -> dict[str, object]:
        """The fields that `registry log` shows."""
        return {
            "at": times.iso(self.at),
            "action": self.action,
            "operator": self.operator,
            "host": self.host,
            "environment": self.environment,
            "reason": self.reason,
            "target": self.target,
            "before": self.before,
            "after": self.after,
            "confirmed": self.confirmed,
            "entries": [entry.to_json() for entry in self.entries],
        }


def without_forerunners(events: Sequence[Event]) -> list[Event]:
    """Leave out the first line of an edit that was logged before it was saved, and again after."""
    saved = {(event.at, event.after) for event in events if event.confirmed}
    return [e for e in events if e.confirmed or not (e.is_edit and (e.at, e.after) in saved)]


def without_secrets(reason: str | None, entries: Collection[Entry]) -> str | None:
    """Return the reason with any of these entries' secrets and digests removed from it.

    An API key can look like anything, so each long word is tried as a secret and as a digest.
    """
    if reason is None:
        return None
    known = {entry.fingerprint for entry in entries}
    for word in re.findall(r"[!-~]{32,}", reason):
        # A key may be the whole word, or stand in quotes or after `NAME=`.
        for part in (word, word.strip("\"'`()<>.,;:"), *re.findall(r"[\w+/-]{32,}=*", word)):
            digests = (Secret(part).digest, part.lower(), f"sha256:{part.lower()}")
            if known.intersection(map(fingerprint_of, digests)):
                reason = reason.replace(part, NOT_RECORDED)
    return reason
