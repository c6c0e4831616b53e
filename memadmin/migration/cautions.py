"""Warns when the owner might never see the memories in a migration's target."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memadmin.base.profiles import legacy_name
from memadmin.migration.claims import Claim


class RegistryEntry(NamedTuple):
    """An entry of the registry: whose credential it is, and which scope it opens."""

    id: str
    owner: str
    scope: str | None


def cautions(claim: Claim, entries: Iterable[RegistryEntry]) -> Iterator[str]:
    if claim.scope is None:
        yield (
            "these memories go to the owner's personal profile. If the Worker has DEFAULT_SCOPE "
            "set, signing in opens that scope instead, and only a PAT or API key with no scope "
            "would see them"
        )
        return
    if not claim.scope.isascii():
        yield (
            "the scope is not ASCII. Some clients, such as Node's, can change its characters when "
            "they send it in a header, and then open another profile. Have the owner check that "
            "they see their memories"
        )
    for entry in entries:
        if (
            entry.owner == claim.owner
            and entry.scope not in (None, claim.scope)
            and legacy_name(entry.scope or "") == claim.source
        ):
            yield (
                f"the owner's credential {entry.id} spells the scope {entry.scope}, not "
                f"{claim.scope}. Scopes must match exactly, so that credential would never open "
                "the target. Migrate with the credential's spelling of the scope, or mint the "
                "owner a credential with this one"
            )
