"""`--backup FILE`: saves the target's records that a run is about to overwrite or delete."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from memadmin.base.errors import BadArchive, Refused
from memadmin.jobs.session import Session
from memadmin.kinds.store import ListOptions, Scan, Source
from memadmin.model.overview import Overview
from memadmin.model.record import Record
from memadmin.transfer.plan.policy import TransferPolicy


def require_backup_outside(policy: TransferPolicy, *stores: Source) -> None:
    """Refuse a --backup file inside one of the stores, where it would become a record."""
    if not policy.backup:
        return
    for store in stores:
        if store.path and Path(policy.backup).resolve().is_relative_to(store.path):
            raise Refused(
                f"--backup names a file inside the store {store.path}; nothing was changed",
                code="nested-stores",
                hint="Choose a file outside both stores.",
            )


class SafetyBackup:
    def __init__(
        self,
        policy: TransferPolicy,
        target: Source,
        fingerprint: Callable[[bytes], bytes],
        session: Session,
    ) -> None:
        self.is_needed = False  # whether --backup was given, and the run has something to save
        self._policy = policy
        self._target = target
        self._fingerprint = fingerprint
        self._session = session

    def save(self, fingerprints: Mapping[str, bytes]) -> None:
        """Save the records with these ids and fingerprints, and check the file by reading it.

        With no records, it makes no file. An existing file is refused, unless it already holds all
        the records, as it does when a run is resumed.
        """
        if not (fingerprints and self._policy.backup):
            return
        from memadmin.jobs.backup.back_up import check_safety_backup, write_archive

        path = Path(self._policy.backup)
        if not (path.is_file() and self._holds(path, fingerprints)):
            check_safety_backup(path, sealed=False)
            if self._policy.execute:
                part = _SomeRecords(self._target, fingerprints)
                write_archive(lambda: [part], path, None, None, self._session.pool, is_part=True)
                if not self._holds(path, fingerprints):
                    raise Refused(
                        f"the target changed while {path} was written; nothing was changed",
                        code="target-changed",
                        hint="Run this again, with another name for --backup.",
                    )
        self.is_needed = True

    def _holds(self, path: Path, fingerprints: Mapping[str, bytes]) -> bool:
        try:
            sections = self._session.opener.archive(path).sections
        except BadArchive:
            return False
        held = {}
        for section in (each for each in sections if each.format is self._target.format):
            for record_id in section.index.keys() & fingerprints.keys():
                record = section.format.record(record_id, section.read(record_id).fields)
                held[record_id] = self._fingerprint(self._target.content_hash(record))
        return fingerprints.items() <= held.items()


class _SomeRecords(Source):
    """A source that lists only some of a store's records."""

    def __init__(self, whole: Source, ids: Mapping[str, bytes]) -> None:
        self.format, self.traits, self.batch_size = whole.format, whole.traits, whole.batch_size
        self.path, self.profile = whole.path, whole.profile
        self._whole = whole
        self._ids = ids

    @property
    def identity(self) -> str:
        return self._whole.identity

    def _scan(self, options: ListOptions) -> Scan:
        listing = self._whole.list(ListOptions(allows_large_tool_files=True))
        yield from (listed for listed in listing if listed.id in self._ids)
        return Overview({} if self.format.ids_are_paths else listing.overview.layout)

    def read(self, ids: Sequence[str]) -> Iterator[Record]:
        return self._whole.read(ids)

    def content_hash(self, record: Record) -> bytes:
        return self._whole.content_hash(record)
