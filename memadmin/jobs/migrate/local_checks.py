"""Checks a migration's plan against this machine's journal, with no request.

An offline plan must start quickly, so the journal's code is imported only if there is a journal.
"""

from collections.abc import Callable, Sequence

from memadmin.base.errors import MemadminError, Refused
from memadmin.config import variables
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
