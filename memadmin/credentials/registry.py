"""The registry and its entries, and the Worker's rules for when an entry works."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from memadmin.base.errors import MemadminError
from memadmin.base.javascript import stringify
from memadmin.base.profiles import current_name
from memadmin.credentials import timestamps
from memadmin.credentials.secret import fingerprint_of

MAX_KEYS = 20
MAX_BYTES = 5120
PERMISSIONS = ("read", "write", "delete")
VERSION_3_NEEDS = (
    "Version 3 needs Worker 3.1.0 or later. An older Worker refuses every credential in such a "
    "registry."
)

State = Literal["active", "retiring", "expired", "disabled"]


@dataclass(frozen=True)
class Entry:
    """One credential in a registry of any version.

    `fields` is the entry's JSON as it was written, so that an edit changes nothing else in it. An
    entry that was read from the history has a fingerprint in place of its digest.
    """

    fields: Mapping[str, Any]

    @property
    def id(self) -> str:
        return str(self.fields["id"])

    @property
    def digest(self) -> str:
        return str(self.fields["digest"])

    @property
    def fingerprint(self) -> str:
        return str(self.fields.get("fingerprint") or fingerprint_of(self.digest))

    @property
    def kind(self) -> str:
        return str(self.fields.get("kind", "api-key"))

    @property
    def user_id(self) -> str:
        return str(self.fields["userId"])

    @property
    def scope(self) -> str | None:
        return self.fields.get("logicalScope")

    @property
    def permissions(self) -> tuple[str, ...]:
        return tuple(p for p in PERMISSIONS if p in self.fields.get("permissions", PERMISSIONS))

    @property
    def expires(self) -> datetime:
        return self._time("expiresAt")

    @property
    def disabled(self) -> datetime:
        return self._time("disabledAt")

    @property
    def ends(self) -> datetime:
        """When it stops working, by expiry or by revocation."""
        return min(self.expires, self.disabled)

    @property
    def profile(self) -> str:
        return current_name(self.user_id, self.scope)

    def is_live(self, *, now: datetime) -> bool:
        """Whether the Worker accepts it: it has neither expired nor been revoked."""
        return now < self.ends

    def state(self, *, now: datetime) -> State:
        if self.is_live(now=now):
            return "retiring" if "disabledAt" in self.fields else "active"
        return "disabled" if self.disabled <= now else "expired"

    def state_in_words(self, *, now: datetime) -> str:
        """The state for messages, which say "revoked" where JSON says "disabled"."""
        state = self.state(now=now)
        return "revoked" if state == "disabled" else state

    def changed(self, **fields: object) -> "Entry":
        return Entry({**self.fields, **fields})

    def to_json(self, *, now: datetime) -> dict[str, Any]:
        left = max(0, int((self.ends - now).total_seconds()))
        return {
            "id": self.id,
            "kind": self.kind,
            "userId": self.user_id,
            "logicalScope": self.scope,
            "profile": self.profile,
            "permissions": self.permissions,
            "state": self.state(now=now),
            "expiresAt": self.fields.get("expiresAt"),
            "disabledAt": self.fields.get("disabledAt"),
            "secondsLeft": left if "expiresAt" in self.fields else None,
        }

    def _time(self, name: str) -> datetime:
        return timestamps.read(self.fields[name]) if name in self.fields else timestamps.NEVER


@dataclass(frozen=True)
class Registry:
    version: int = 3
    entries: tuple[Entry, ...] = ()

    @property
    def text(self) -> bytes:
        """The compact JSON that is saved and pushed."""
        return stringify({"version": self.version, "keys": [e.fields for e in self.entries]})

    @property
    def exceeded_limit(self) -> str | None:
        """Describe the size limit that the registry is over, or return None if it fits."""
        if len(self.entries) > MAX_KEYS:
            return f"{len(self.entries)} entries, but the Worker accepts at most {MAX_KEYS}"
        if len(self.text) > MAX_BYTES:
            return f"{len(self.text):,} bytes, but the Worker accepts at most {MAX_BYTES:,}"
        return None

    def with_entries(self, entries: Iterable[Entry]) -> "Registry":
        return Registry(self.version, tuple(entries))

    def with_digest(self, digest: str) -> Entry | None:
        return next((entry for entry in self.entries if entry.digest == digest), None)

    def with_secret_of(self, other: Entry) -> Entry | None:
        wanted = other.fingerprint
        return next((entry for entry in self.entries if entry.fingerprint == wanted), None)

    def with_id(self, entry_id: str) -> Entry:
        for entry in self.entries:
            if entry.id == entry_id:
                return entry
        raise MemadminError(
            f"the registry has no entry {safe_name(entry_id)}; nothing was changed",
            code="no-such-entry",
            hint="Ids are case-sensitive. See them with `memadmin token list`.",
        )


def safe_name(name: str) -> str:
    """Quote a name for a message, or withhold it if it could be a pasted secret."""
    words = (re.fullmatch(r"[a-z]{0,15}[0-9]{0,4}", word) for word in re.split(r"[._-]", name))
    return repr(name) if len(name) < 32 or (len(name) <= 64 and all(words)) else "(name not shown)"
