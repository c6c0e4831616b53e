"""Checks migrations against the configured registry, in a file or in a secret manager."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from memadmin.base.allow import Allow, Allowed
from memadmin.base.errors import MemadminError
from memadmin.jobs.registry_entries import has_registry, read_entries
from memadmin.migration.claims import Migration
from memadmin.migration.registry import RegistryEntry, disagreement, other_spelling

Warn = Callable[[str], None]


def disagreements(
    migrations: Sequence[Migration], allowed: Allowed, warn: Warn
) -> dict[Migration, str]:
    """Return how the registry contradicts each migration. What is allowed gets a warning."""
    by_source = defaultdict(list)
    for entry in _configured_entries(allowed, warn):
        by_source[entry.claim.source].append(entry)
    found = {}
    for each in (each for each in migrations if each.source in by_source):
        entries, route = by_source[each.source], f"{each.source} goes to {each.claim.owner}"
        if reason := disagreement(each.claim, entries):
            if Allow.REGISTRY_DISAGREES in allowed:
                warn(f"by --allow {Allow.REGISTRY_DISAGREES}, {route}, although {reason}.")
            else:
                found[each] = reason
        elif spelling := other_spelling(each.claim, entries):
            warn(f"{route}, but {spelling}.")
    return found


def require_agreement(migrations: Sequence[Migration], allowed: Allowed, warn: Warn) -> None:
    if found := disagreements(migrations, allowed, warn):
        raise Allow.REGISTRY_DISAGREES.refusal(
            "; ".join([*found.values(), "nothing was changed"]),
            hint="Check the owner and the scope against `memadmin token list`. If several people "
            "used the profile, give each only their own sessions.",
            to="go on all the same",
        )


def _configured_entries(allowed: Allowed, warn: Warn) -> list[RegistryEntry]:
    if not has_registry(warn):
        return []
    try:
        return read_entries(None, None)
    except MemadminError as error:
        problem = f"owners and scopes cannot be compared with the registry: {error.message}"
        if Allow.REGISTRY_DISAGREES not in allowed:
            raise Allow.REGISTRY_DISAGREES.refusal(
                problem, hint=error.hint, to="go on without it"
            ) from None
        warn(f"{problem}.")
        return []
