"""What the journal knows of erasures: keyed fingerprints, and never a text or a name."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import NamedTuple

from memadmin.base import times
from memadmin.model.erased_texts import Meaning, Reminder
from memadmin.model.owner import Owner
from memadmin.transfer.journal.database import Journal, as_text

_FINGERPRINT_BYTES = 15

# Whose memory was erased is a fingerprint from `whose`, or one of these.
UNKNOWN = b""  # the journal did not record owners yet
NAMELESS = b"nameless"  # it was in a store that does not name its owner


class Remembered(NamedTuple):
    whose: bytes
    meaning: Meaning


class Texts(NamedTuple):
    """What one version of a source's record holds. Every field is a keyed fingerprint."""

    record: bytes  # of its id
    version: bytes
    fingerprints: bytes  # of its texts, one after another
    parent: bytes | None  # for an embedding, the `record` of what it was made from
    person: bytes | None  # from `whose`, if its owner has a name

    def each_fingerprint(self) -> Iterator[bytes]:
        starts = range(0, len(self.fingerprints), _FINGERPRINT_BYTES)
        return (self.fingerprints[start : start + _FINGERPRINT_BYTES] for start in starts)


def whose(journal: Journal, owner: Owner | None, store: str) -> bytes:
    """Return the fingerprint of an owner. For one with no name, that of the store stands in."""
    name = f"person:{owner.person}" if owner else f"store:{store}"
    return journal.fingerprint(as_text(name).encode())


def has_erasure(journal: Journal, request: bytes, count: int) -> bool:
    """Whether an erasure with this request's hash was once confirmed with this count."""
    query = "SELECT 1 FROM erasures WHERE request = ? AND count = ?"
    with journal.reading() as db:
        return bool(db.execute(query, (journal.fingerprint(request), count)).fetchone())


def begin_erasure(
    journal: Journal,
    request: bytes,
    count: int,
    reminders: Iterable[tuple[Reminder, bytes]],
    *,
    now: datetime,
) -> None:
    """Record an erasure and each reminder with its owner. Call this before any deletion."""
    with journal.reading() as db:
        # Unlike the record of a copy, this cannot be worked out again after a power cut.
        db.execute("PRAGMA synchronous = FULL")
    with journal.changing() as db:
        (number,) = db.execute(
            "INSERT INTO erasures (request, count, started_at) VALUES (?, ?, ?) RETURNING id",
            (journal.fingerprint(request), count, times.iso(now)),
        ).fetchone()
        db.executemany(
            "REPLACE INTO erased VALUES (?, ?, ?, ?)",
            ((journal.fingerprint(e.hash), owner, e.meaning, number) for e, owner in reminders),
        )


def remembered(journal: Journal, *, archived_at: datetime | None) -> dict[bytes, list[Remembered]]:
    """Return what was erased, by fingerprint.

    Origins and phrases count only against an archive from before their erasure. Anywhere else, the
    same path or key may hold a new memory.
    """
    query = """
        SELECT fingerprint, whose, meaning FROM erased JOIN erasures ON erasure = erasures.id
        WHERE meaning NOT IN ('origin', 'phrase') OR started_at >= ?
    """
    found: dict[bytes, list[Remembered]] = {}
    with journal.reading() as db:
        for fingerprint, *row in db.execute(query, (archived_at and times.iso(archived_at),)):
            found.setdefault(fingerprint, []).append(Remembered(*row))
    return found


def are_all_erased(journal: Journal, hashes: Iterable[bytes]) -> bool:
    query = "SELECT 1 FROM erased WHERE fingerprint = ?"
    with journal.reading() as db:
        return all(db.execute(query, (journal.fingerprint(each),)).fetchone() for each in hashes)


def hand_over(journal: Journal, old_store: str, new_store: str) -> None:
    """Let the erasures of a store that has moved count for it in its new place too."""
    with journal.changing() as db:
        db.execute(
            "REPLACE INTO erased SELECT fingerprint, ?, meaning, erasure FROM erased"
            " WHERE whose = ?",
            (whose(journal, None, new_store), whose(journal, None, old_store)),
        )


def stores_copied_with(journal: Journal, store: str) -> list[str]:
    """Return the stores that this one was copied or synced to or from."""
    query = """
        SELECT iif(source = ?1, target, source) FROM jobs
        WHERE kind = 'copy' AND ?1 IN (source, target)
        AND EXISTS (SELECT 1 FROM runs WHERE job = jobs.id)
    """
    with journal.reading() as db:
        return [each for (each,) in db.execute(query, (as_text(store),))]


def saved_texts(journal: Journal, source: bytes) -> Iterator[Texts]:
    query = "SELECT record, version, fingerprints, parent, person FROM source_texts"
    with journal.reading() as db:
        yield from map(Texts._make, db.execute(f"{query} WHERE source = ?", (source,)))


def save_texts(journal: Journal, source: bytes, records: Iterable[Texts]) -> None:
    rows = [(source, *each) for each in records]
    with journal.changing() as db:
        db.executemany("REPLACE INTO source_texts VALUES (?, ?, ?, ?, ?, ?)", rows)
