"""What a migration's plan can learn from this machine alone: its journal and its registry.

An offline plan must start quickly, so the modules that read them are imported only if they exist.
"""

from collections.abc import Callable, Sequence

from memadmin.base import paths
from memadmin.base.errors import MemadminError, Refused
from memadmin.config import variables
from memadmin.migration.cautions import Key
from memadmin.migration.claims import Migration

Warn = Callable[[str], None]


def claimed_by_others(
    namespace: str, migrations: Sequence[Migration], warn: Warn
) -> dict[Migration, Refused]:
    """Return the migrations whose source the journal shows to have gone to another owner."""
    try:
        if not any(
            (variables.state_dir() / f"journal.{end}").exists() for end in ("sqlite", "key")
        ):
            return {}
    except (MemadminError, OSError):  # there is no state folder to look in
        return {}
    from memadmin.jobs import ownership

    try:
        return ownership.claimed_by_others(namespace, migrations)
    except (MemadminError, OSError) as error:
        cause = error.message if isinstance(error, MemadminError) else error.strerror
        warn(f"the journal was not checked for another owner, because {cause}.")
        return {}


def keys_in_registry_file(warn: Warn) -> list[Key]:
    """Return the entries of the configured registry file. No secret manager is asked."""
    try:
        if given := variables.optional("MEMADMIN_REGISTRY"):
            path = paths.expand(given)
        elif variables.optional("MEMADMIN_REGISTRY_READ"):
            return []
        else:
            path = variables.default_registry()
        if given == "-" or not path.is_file():
            return []
    except (MemadminError, OSError):  # there is no folder to look in
        return []
    try:
        return read_keys(str(path), None)
    except MemadminError as error:
        warn(f"scopes were not compared with the registry, because {error.message}.")
        return []


def read_keys(file: str | None, read_command: str | None) -> list[Key]:
    """Return the entries of the registry that is named, or else configured. It may not exist."""
    from memadmin.credentials import storage, validation

    home = storage.locate(file, read=read_command)
    is_default = not (file or variables.optional("MEMADMIN_REGISTRY"))
    if is_default and isinstance(home, storage.InFile) and not home.path.exists():
        return []
    return [Key(each.id, each.user_id, each.scope) for each in validation.load(home.read()).entries]
