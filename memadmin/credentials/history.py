"""The history file, which gets one more line for each edit and each push.

`registry log` shows it. It is meant for auditors, so it names users and scopes, but it holds no
secret and no digest.
"""

import json
import re
import socket
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self

from memadmin.base import files, ownership, times
from memadmin.base.secret_patterns import CREDENTIAL
from memadmin.config import variables
from memadmin.credentials import state_files, timestamps
from memadmin.credentials.registry import Entry
from memadmin.credentials.secret import Secret

_VERSION = 1
_SECRET_OR_DIGEST = re.compile(CREDENTIAL.pattern + r"|sha256:[0-9a-f]{64}")
_NOT_RECORDED = "[not recorded]"

Action = Literal["mint", "add", "rotate", "revoke", "prune", "upgrade", "push", "other-push"]
ChangeKind = Literal["added", "changed", "revoked", "retired", "removed", "unchanged"]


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
            replaces=replaces,
        )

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
        }


@dataclass(frozen=True)
class Event:
    action: Action
    target: str  # where an edit was saved, or the script that was pushed to
    before: str | None  # the marker of the registry beforehand, if there was one
    after: str
    entries: Sequence[EntryChange] = ()
    reason: str | None = None
    confirmed: bool = True  # false for a push or an edit that may not have arrived
    at: datetime = field(default_factory=lambda: times.now())
    operator: str = field(default_factory=variables.operator)
    host: str = field(default_factory=socket.gethostname)
    environment: str | None = field(default_factory=variables.environment_name)

    @property
    def is_edit(self) -> bool:
        return self.action not in ("push", "other-push")

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self:
        return cls(
            action=fields["action"],
            target=fields["target"],
            before=fields["before"],
            after=fields["after"],
            entries=[EntryChange.from_json(entry) for entry in fields["entries"]],
            reason=fields["reason"],
            confirmed=fields["confirmed"],
            at=timestamps.read(fields["at"]),
            operator=fields["operator"],
            host=fields["host"],
            environment=fields["environment"],
        )

    def to_json(self) -> dict[str, object]:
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


@dataclass(frozen=True)
class History:
    events: Sequence[Event] = ()
    unreadable_lines: Sequence[int] = ()

    @property
    def entry_changes(self) -> Iterator[EntryChange]:
        return (entry for event in self.events for entry in event.entries)

    @property
    def rotations(self) -> set[tuple[str, str]]:
        """Each rotation, as the old id and the new id."""
        changes = (entry for event in self.events if event.confirmed for entry in event.entries)
        return {(entry.replaces, entry.id) for entry in changes if entry.replaces}

    @property
    def users_and_scopes(self) -> set[str]:
        return {name for e in self.entry_changes for name in (e.user_id, e.scope) if name}

    @property
    def pushes(self) -> list[Event]:
        """The pushes from this state folder that are known to have taken effect."""
        return [event for event in self.events if event.action == "push" and event.confirmed]

    def edits_leading_to(self, marker: str, *, since: Collection[str]) -> list[Event]:
        """Return the chain of edits that produced the registry with this marker, oldest first.

        The chain starts at a registry whose marker is in `since`, or else as early as the history
        allows.
        """
        edits = []
        for event in reversed(self.events):
            if event.is_edit and event.after == marker and marker not in since:
                edits.append(event)
                marker = event.before or ""
        return edits[::-1]


def without_secrets(reason: str | None, entries: Collection[Entry]) -> str | None:
    """Return the reason with any of these entries' secrets and digests removed from it.

    An API key can look like anything, so each long word is hashed and compared with the digests.
    """
    if reason is None:
        return None
    digests = {entry.digest for entry in entries}
    for word in re.findall(r"[!-~]{32,}", reason):
        # A key may be the whole word, or stand in quotes or after `NAME=`.
        for part in (word, word.strip("\"'`()<>.,;:"), *re.findall(r"[\w+/-]{32,}=*", word)):
            if digests & {Secret(part).digest, part.lower(), f"sha256:{part.lower()}"}:
                reason = reason.replace(part, _NOT_RECORDED)
    return reason


def path() -> Path:
    return variables.state_dir() / "history.jsonl"


def read() -> History:
    """Read the history, skipping damaged lines so that they cannot block a revocation or push."""
    events, unreadable = [], []
    lines = path().read_bytes().splitlines() if path().exists() else []
    for number, line in enumerate(lines, start=1):
        if fields := state_files.parse(line, schema_name="history-v1"):
            events.append(Event.from_json(fields))
        elif line.strip():
            unreadable.append(number)
    # An edit in a secret manager is logged before it is saved, and again when that is confirmed.
    saved = {(event.at, event.after) for event in events if event.confirmed}
    events = [e for e in events if e.confirmed or not (e.is_edit and (e.at, e.after) in saved)]
    return History(events, unreadable)


def append(event: Event) -> None:
    line = json.dumps({"version": _VERSION, **event.to_json()})
    line = _SECRET_OR_DIGEST.sub(_NOT_RECORDED, line)  # one may be pasted into a reason or name
    files.make_private_dir(path().parent)
    ownership.create_file(path())
    with path().open("a+b") as file:
        file.seek(max(file.tell() - 1, 0))
        was_cut_short = file.read(1) not in (b"", b"\n")
        file.write(b"\n" * was_cut_short + line.encode() + b"\n")
        files.close_durably(file)
