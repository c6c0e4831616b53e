"""Decides from a registry whether the Worker would accept a secret."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from memadmin.credentials import timestamps
from memadmin.credentials.registry import Registry, safe_name
from memadmin.credentials.secret import Secret


@dataclass(frozen=True)
class Verdict:
    refusal: str | None = None  # a code, such as `expired`
    explanation: str = ""
    entry: dict[str, Any] = field(default_factory=dict)  # what is known of the matching entry

    @property
    def accepted(self) -> bool:
        return self.refusal is None

    def requiring(self, permissions: tuple[str, ...]) -> "Verdict":
        lacking = [name for name in permissions if name not in self.entry.get("permissions", ())]
        if self.accepted and lacking:
            return Verdict(
                "missing-permission", f"it lacks the {' and '.join(lacking)} permission", self.entry
            )
        return self


def copying_mistake(registry: Registry, secret: Secret) -> str | None:
    """Describe how a secret that matches no entry seems to have been copied wrongly."""
    digests = {entry.digest for entry in registry.entries}
    if not secret.likely_mistake and any(part.digest in digests for part in secret.parts()):
        return "is a secret of this registry with extra text around it"
    return secret.likely_mistake


def by_registry(registry: Registry, secret: Secret, *, now: datetime) -> Verdict:
    entry = registry.with_digest(secret.digest)
    if not entry:
        return Verdict("unknown", "no entry in the registry matches this secret")
    facts = entry.to_json(now=now)
    if entry.kind != secret.kind:
        reason = (
            f"the entry {safe_name(entry.id)} has the kind {entry.kind}, but the secret's kind is "
            f"{secret.kind}"
        )
        return Verdict("wrong-kind", reason, facts)
    if not entry.is_live(now=now):
        state = entry.state(now=now)
        since = timestamps.write(entry.disabled if state == "disabled" else entry.expires)
        return Verdict(
            state,
            f"{safe_name(entry.id)} has been {entry.state_in_words(now=now)} since {since}",
            facts,
        )
    return Verdict(entry=facts)
