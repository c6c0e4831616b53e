"""Records that are given in place of others, such as an index without some of its lines."""

from memadmin.model.format import Format
from memadmin.model.record import Record


class Substitutes:
    """Each has the id of the record whose place it takes, and lapses once that is edited."""

    def __init__(self, format: Format) -> None:
        self._format = format
        self.by_id: dict[str, Record] = {}
        self._hashes_of_originals: dict[str, bytes] = {}

    def add(self, substitute: Record, *, of: Record) -> None:
        self.by_id[of.id] = substitute
        self._hashes_of_originals[of.id] = self._hash_of(of)

    def applied_to(self, record: Record) -> Record:
        """Return the record's substitute, or the record itself if it has none."""
        expected = self._hashes_of_originals.get(record.id)
        return self.by_id[record.id] if expected and expected == self._hash_of(record) else record

    def _hash_of(self, record: Record) -> bytes:
        return self._format.content_hash(record.id, record.fields)
