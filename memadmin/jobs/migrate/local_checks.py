"""Checks a migration's plan against this machine's journal and registry, with no request.

An offline plan must start quickly, so the code that reads each file is imported only if the file
exists.
"""

from collections.abc import Callable, Sequence

from memadmin.base import paths
from memadmin.base.errors import MemadminError, Refused
from memadmin.config import variables
from memadmin.migration.cautions import RegistryEntry
from memadmin.migration.claims import Migration

Warn = Callable[[str], None]


def refusals_from_journal(
    namespace: str, migrations: Sequence[Migration], warn: Warn, *, reopen: bool
) -> list[Refused]:
    """Refuse each migration whose source went to another owner, or that reopens a retired one."""
    try:
        if not any(
            (variables.state_dir() / f"journal.{end}").exists() for end in ("sqlite", "key")
        ):
            return []
    except (MemadminError, OSError):  # there is no state folder to look in
        return []
    from memadmin.jobs.migrate import ownership

    try:
        return ownership.refusals_from_journal(namespace, migrations, reopen=reopen)
    except (MemadminError, OSError) as error:
        cause = error.message if isinstance(error, MemadminError) else error.strerror
        warn(f"the journal was not checked for another owner, because {cause}.")
        return []


def entries_in_registry_file(warn: Warn) -> list[RegistryEntry]:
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
        return read_entries(str(path), None)
    except MemadminError as error:
        warn(f"scopes were not compared with the registry, because {error.message}.")
        return []


def read_entries(file: str | None, read_command: str | None) -> list[RegistryEntry]:
    """Return the entries of the given registry, or else of the configured one.

    If nothing names a registry and the default file does not exist, there are no entries.
    """
    from memadmin.credentials import storage, validation

    home = storage.locate(file, read=read_command)
    is_default = not (file or variables.optional("MEMADMIN_REGISTRY"))
    if is_default and isinstance(home, storage.InFile) and not home.path.exists():
        return []
    return [
        RegistryEntry(each.id, each.user_id, each.scope)
        for each in validation.load(home.read()).entries
    ]
