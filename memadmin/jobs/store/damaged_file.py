"""A store whose one file is torn or cannot be parsed, which `store restore --exact` replaces."""

import os
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from memadmin.base.errors import Refused
from memadmin.jobs.backup.safety_copy import save_all_of
from memadmin.jobs.session import Session
from memadmin.kinds.registry import PLAIN_FOLDER, Address, parse_address
from memadmin.kinds.shared.files.format import FolderFormat
from memadmin.kinds.shared.files.reader import MAX_FILE_BYTES
from memadmin.kinds.store import ANY_ORDER
from memadmin.model.record import Record
from memadmin.transfer.plan.policy import RunPolicy

_SQLITE_LOGS = ("-wal", "-shm", "-journal")


def read_through(target: Address, session: Session) -> None:
    """Raise DamagedFile if the store is such a file. Damage may show only in its last record."""
    if target.kind.is_path and target.path.is_file():
        with closing(session.opener.target(target)) as store:
            for _ in store.list(ANY_ORDER):
                pass


def identity_of(target: Address) -> str:
    return f"{target.kind.name}:{target.path.resolve()}"


def names_the_whole_file(target: Address) -> bool:
    """If it names one user's part, replacing the file would take everyone else's too."""
    return str(target.absolute()) == identity_of(target)


def can_be_replaced(target: Address, archive: Path) -> bool:
    is_the_archive = archive.exists() and archive.samefile(target.path)
    return names_the_whole_file(target) and not is_the_archive


def saved_as(path: Path) -> str:
    """Return the store that the safety copy of this file is a backup of."""
    return str(Address(PLAIN_FOLDER, f"{path}.damaged"))


def save_and_empty(path: Path, policy: RunPolicy, session: Session) -> None:
    """Keep the file's bytes in a safety copy, from which they can be restored into a new folder.

    The file is emptied and not deleted, so that it keeps its owner and its mode.
    """
    logs = [log for end in _SQLITE_LOGS if (log := Path(f"{path}{end}")).exists()]
    folder = session.opener.target(parse_address(saved_as(path)))
    assert isinstance(folder.format, FolderFormat)
    save_all_of(folder, [_record(each, folder.format) for each in (path, *logs)], policy, session)
    if policy.execute:
        for log in logs:
            log.unlink()
        os.truncate(path, 0)


def _record(path: Path, format: FolderFormat) -> Record:
    facts = path.stat()
    if facts.st_size > MAX_FILE_BYTES:
        raise Refused(
            f"{path} is damaged, and too large for a safety copy; nothing was changed",
            code="too-large",
            hint="Move the store's files to another folder, then run this again.",
        )
    modified = datetime.fromtimestamp(facts.st_mtime, UTC)
    return format.file_record(path.name, path.read_bytes(), modified)
