"""Works out a migration's source and target from its owner and scope, and refuses unsafe ones."""

from typing import NamedTuple

from memadmin.base import identifiers, profiles
from memadmin.base.errors import Refused
from memadmin.base.javascript import trim
from memadmin.migration.sessions import Patterns

# The hint for a profile that holds memories again after it was retired. --reopen is refused then.
AFTER_RETIREMENT = (
    "Find what still writes to it, and move its memories with `memadmin store copy --merge`."
)


class Claim(NamedTuple):
    """The operator's statement that a legacy profile's memories belong to one person alone."""

    owner: str
    scope: str | None  # None for the personal profile
    application: str | None
    sessions: Patterns = ()  # if given, the claim is only for the memories of these sessions

    @classmethod
    def of(
        cls, owner: str, scope: str | None, application: str | None, sessions: Patterns = ()
    ) -> "Claim":
        return cls(trim(owner), scope and trim(scope), trim(application or "") or None, sessions)

    @property
    def source(self) -> str:
        return profiles.legacy_name(self.owner if self.scope is None else self.scope)


class Migration(NamedTuple):
    """A claim, with the names of the two profiles that follow from it."""

    claim: Claim
    source: str
    target: str
    other_rows_sessions: tuple[Patterns, ...] = ()  # of the other rows with this source

    @property
    def name_problem(self) -> str | None:
        """Why Cloudflare would reject the source's name, if it would."""
        if self.source.endswith("-"):
            return "the legacy name was cut short and ends in a hyphen, which Cloudflare rejects"
        return None

    @property
    def name(self) -> str:
        """What to call it in a message: its source, and also its owner if the source is split."""
        return f"{self.source} (for {self.claim.owner})" if self.claim.sessions else self.source

    def to_json(self) -> dict[str, object]:
        return {
            "profileKind": "personal" if self.claim.scope is None else "scoped",
            "ownerSub": self.claim.owner,
            "logicalScope": self.claim.scope,
            "application": self.claim.application,
            "sessions": self.claim.sessions,
            "sourceProfile": self.source,
            "targetProfile": self.target,
        }


def migration_for(claim: Claim) -> Migration:
    if not claim.owner or claim.scope == "":
        raise Refused(
            f"the {'scope' if claim.owner else 'owner'} is empty",
            code="empty",
            hint="Give the person's JWT `sub`, and the scope as their client sent it.",
        )
    migration = Migration(
        claim, claim.source, profiles.current_name(claim.owner, claim.scope, claim.application)
    )
    if migration.source == migration.target:
        raise Refused(
            f"the profile {migration.source} is already this owner's current one",
            code="same-profile",
            hint="It needs no migration.",
        )
    if (kind := profiles.kind_of(migration.source)) != "legacy":
        whose = "was shared by everyone" if kind == "default" else "may be another person's own"
        raise Refused(
            f"the legacy name {migration.source} is ambiguous: that profile {whose}",
            code="ambiguous",
            hint="Find out whose memories it holds, and move them with `memadmin store copy`.",
        )
    return migration


def require_confirmation(migration: Migration, confirmation: str | None) -> None:
    if confirmation is None or trim(confirmation) != migration.claim.owner:
        fault = "is missing" if confirmation is None else "does not match --owner-sub"
        if character := identifiers.invisible_character(trim(confirmation or "")):
            fault += f": it {character}"
        raise Refused(
            f"--confirm-exclusive-owner {fault}; nothing was read or written",
            code="not-confirmed",
            hint=f"Make sure that nobody else ever used the profile {migration.source}. Then give "
            "--confirm-exclusive-owner the same value as --owner-sub.",
        )
