"""Compares a claim with the registry, which shows who uses a scope and how they spell it."""

from collections.abc import Sequence
from typing import NamedTuple

from memadmin.base.words import some
from memadmin.migration.claims import Claim


class RegistryEntry(NamedTuple):
    """An entry of the registry: whose credential it is, and which scope it opens."""

    id: str
    owner: str
    scope: str | None
    is_live: bool

    @property
    def claim(self) -> Claim:
        return Claim.of(self.owner, self.scope, None)


def disagreement(claim: Claim, entries: Sequence[RegistryEntry]) -> str | None:
    """Say how the registry contradicts the claim. `entries` are those that lead to its source."""
    # A claim on some sessions already says that other people used the profile too.
    takes_everything = not claim.sessions or "*" in claim.sessions
    others = [f"{each.owner} ({each.id})" for each in entries if each.owner != claim.owner]
    if others and takes_everything:
        return f"the registry has a credential for {claim.source} that belongs to {some(others)}"
    if not any(each.scope == claim.scope for each in _owners_scoped_entries(claim, entries)):
        return other_spelling(claim, entries)
    return None


def other_spelling(claim: Claim, entries: Sequence[RegistryEntry]) -> str | None:
    """Name a credential of the owner that would never open the claim's target."""
    for entry in _owners_scoped_entries(claim, entries):
        if claim.scope not in (None, entry.scope):
            return (
                f"the owner's credential {entry.id} spells the scope {entry.scope}, not "
                f"{claim.scope}, so it would never open the target"
            )
    return None


def _owners_scoped_entries(claim: Claim, entries: Sequence[RegistryEntry]) -> list[RegistryEntry]:
    """Return those that work. If none does, the dead ones still show how the client spells it."""
    own = [each for each in entries if each.owner == claim.owner and each.scope]
    return [each for each in own if each.is_live] or own
