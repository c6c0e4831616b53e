"""Which duplicates `store dedupe` has removed, as keyed fingerprints of their origins and texts.

A dedupe of another store reads them, so that it does not keep the copy of one that is gone.
"""

from collections.abc import Callable, Iterable

from memadmin.model.duplicates import Candidate
from memadmin.transfer.journal.database import Journal, as_text


def record_removed(journal: Journal, removed: Iterable[Candidate]) -> None:
    rows = [(_fingerprint(journal, each),) for each in removed]
    with journal.changing() as db:
        db.executemany("REPLACE INTO removed_duplicates VALUES (?)", rows)


def was_removed(journal: Journal) -> Callable[[Candidate], bool]:
    with journal.reading() as db:
        known = {each for (each,) in db.execute("SELECT fingerprint FROM removed_duplicates")}
    return lambda candidate: _fingerprint(journal, candidate) in known


def _fingerprint(journal: Journal, candidate: Candidate) -> bytes:
    return journal.fingerprint(candidate.text_hash + as_text(candidate.origin).encode())
