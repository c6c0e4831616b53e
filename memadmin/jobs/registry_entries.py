"""Reads who has which scope from the registry, for the jobs that work on memories."""

from collections.abc import Callable

from memadmin.base import paths, times
from memadmin.base.errors import MemadminError
from memadmin.config import variables
from memadmin.migration.registry import RegistryEntry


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


def has_registry(warn: Callable[[str], None]) -> bool:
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
