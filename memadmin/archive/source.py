"""One store inside a backup, as a source."""

from collections.abc import Iterator, Sequence

from memadmin.archive import names
from memadmin.archive.reader import Archive, Section
from memadmin.kinds.store import Listed, ListOptions, Scan, Source
from memadmin.model.format import Site
from memadmin.model.overview import Overview
from memadmin.model.record import Record


class ArchivedStore(Source):
    def __init__(self, archive: Archive, section: Section) -> None:
        self.path = None if archive.path == names.PIPE else archive.path
        # The journal must tell one archive on standard input from another.
        self._place = self.path or f"- ({archive.digest[:23]})"
        self.archived_at = archive.time
        self.stable = archive.stable
        self.format = section.format
        self.profile = section.profile
        self._section = section

    @property
    def identity(self) -> str:
        return f"archive:{self._place}" + (f" (profile {self.profile})" if self.profile else "")

    @property
    def origin(self) -> str:
        return self._section.origin

    def _scan(self, options: ListOptions) -> Scan:
        for record_id, (version, content_hash, _) in self._section.index.items():
            yield Listed(record_id, version, content_hash)
        return Overview(self._section.layout, self._section.left_out)

    def read(self, ids: Sequence[str]) -> Iterator[Record]:
        return map(self._section.read, ids)

    def content_hash(self, record: Record) -> bytes:
        return self._section.index[record.id].content_hash

    @property
    def site(self) -> Site:
        return self._section.site
