"""Reasons to doubt that an owner will ever open the profile that a migration fills."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memadmin.base.profiles import legacy_name
from memadmin.migration.claims import Claim


class Key(NamedTuple):
    """An entry of the registry: whose credential it is, and which scope it opens."""

    id: str
    owner: str
    scope: str | None


def cautions(claim: Claim, keys: Iterable[Key]) -> Iterator[str]:
    if claim.scope is None:
        yield (
            "if the Worker has DEFAULT_SCOPE, an owner who signs in with no scope opens that "
            "scope, and not the personal profile. Only a PAT or API key with no scope would see "
            "these memories"
        )
        return
    if not claim.scope.isascii():
        yield (
            "the scope is not ASCII. A client that sends it in a header, as Node's does, can reach "
            "the Worker with other characters and open another profile. Have the owner check"
        )
    for key in keys:
        if (
            key.owner == claim.owner
            and key.scope not in (None, claim.scope)
            and legacy_name(key.scope or "") == claim.source
        ):
            yield (
                f"the owner's credential {key.id} spells the scope {key.scope}, not {claim.scope}. "
                "Scopes must match exactly, so that credential would never open the target"
            )
