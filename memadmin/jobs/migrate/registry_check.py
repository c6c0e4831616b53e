"""Checks migrations against the configured registry, in a file or in a secret manager."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from memadmin.base import paths, times
from memadmin.base.allow import Allow, Allowed
from memadmin.base.errors import MemadminError
from memadmin.config import variables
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


def read_entries(file: str | None, read_command: str | None) -> list[RegistryEntry]:
    """Return the entries of the given registry, or else of the configured one.

    If nothing names a registry and the default file does not exist, there are no entries.
    """
    from memadmin.credentials import storage, validation  # most plans have no registry to read

    home = storage.locate(file, read=read_command)
    is_default = not (file or variables.optional("MEMADMIN_REGISTRY"))
    if is_default and isinstance(home, storage.InFile) and not home.path.exists():
        return []
    now = times.now()
    return [
        RegistryEntry(each.id, each.user_id, each.scope, each.is_live(now=now))
        for each in validation.load(home.read()).entries
    ]


def _configured_entries(allowed: Allowed, warn: Warn) -> list[RegistryEntry]:
    if not _has_registry(warn):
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


def _has_registry(warn: Warn) -> bool:
    if variables.optional("MEMADMIN_REGISTRY_READ"):
        return True
    if file := variables.optional("MEMADMIN_REGISTRY"):
        exists = file != "-" and paths.expand(file).exists()
        if not exists:
            warn(f"owners and scopes were not compared with the registry: {file} is not a file.")
        return exists
    try:
        return variables.default_registry().exists()
    except (MemadminError, OSError):  # this user has no folder to look in
        return False
