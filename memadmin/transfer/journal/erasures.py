"""What the journal knows of erasures: keyed fingerprints, and never a text or a search term."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from memadmin.base import times
from memadmin.transfer.journal.database import Journal

_FINGERPRINT_BYTES = 15


class Texts(NamedTuple):
    """What one version of a source's record holds. Every field is a keyed fingerprint."""

    record: bytes  # of its id
    version: bytes
    fingerprints: bytes  # of its texts, one after another
    owner: bytes | None  # for an embedding, the `record` of what it was made from

    def each_fingerprint(self) -> Iterator[bytes]:
        starts = range(0, len(self.fingerprints), _FINGERPRINT_BYTES)
        return (self.fingerprints[start : start + _FINGERPRINT_BYTES] for start in starts)


def has_erasure(journal: Journal, request: bytes, count: int) -> bool:
    """Whether an erasure with this request's hash was once confirmed with this count."""
    query = "SELECT 1 FROM erasures WHERE request = ? AND count = ?"
    with journal.reading() as db:
        return bool(db.execute(query, (journal.fingerprint(request), count)).fetchone())


def begin_erasure(
    journal: Journal, request: bytes, count: int, hashes: Iterable[bytes], *, now: datetime
) -> None:
    """Record an erasure and the hashes of its texts. Call this before anything is deleted."""
    with journal.reading() as db:
        # Unlike the record of a copy, this cannot be worked out again after a power cut.
        db.execute("PRAGMA synchronous = FULL")
    with journal.changing() as db:
        (number,) = db.execute(
            "INSERT INTO erasures (request, count, started_at) VALUES (?, ?, ?) RETURNING id",
            (journal.fingerprint(request), count, times.iso(now)),
        ).fetchone()
        rows = ((journal.fingerprint(each), number) for each in hashes)
        db.executemany("INSERT OR IGNORE INTO erased VALUES (?, ?)", rows)


def erased_fingerprints(journal: Journal) -> frozenset[bytes]:
    with journal.reading() as db:
        return frozenset(each for (each,) in db.execute("SELECT fingerprint FROM erased"))


def saved_texts(journal: Journal, source: bytes) -> Iterator[Texts]:
    query = "SELECT record, version, fingerprints, owner FROM source_texts WHERE source = ?"
    with journal.reading() as db:
        yield from map(Texts._make, db.execute(query, (source,)))


def save_texts(journal: Journal, source: bytes, records: Iterable[Texts]) -> None:
    rows = [(source, *each) for each in records]
    with journal.changing() as db:
        db.executemany("REPLACE INTO source_texts VALUES (?, ?, ?, ?, ?)", rows)
