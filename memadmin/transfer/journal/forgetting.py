"""Takes the names of erased records out of the jobs of earlier copies.

A job holds no text, but it holds paths and keys, and those are often made from a memory's words.
"""

import json
from collections.abc import Callable, Iterator, Mapping, Set
from typing import NamedTuple

from memadmin.transfer.journal.database import Journal, as_text
from memadmin.transfer.journal.job import Job


class Erased(NamedTuple):
    """What an erasure takes from one store."""

    ids: Set[str] = frozenset()
    assigns_ids: bool = False  # the store's trait


def forget_records(journal: Journal, erased: Mapping[str, Erased]) -> None:
    """`erased` is by the identity of each store."""
    by_store = {as_text(store): each for store, each in erased.items()}
    with journal.reading() as db:
        jobs = db.execute("SELECT id, source, target FROM jobs WHERE kind = 'copy'").fetchall()
    for number, source, target in jobs:
        originals, copies = by_store.get(source, Erased()), by_store.get(target, Erased())
        if originals.ids or copies.ids:
            _forget(journal, Job(journal, number), originals.ids, copies)


def _forget(journal: Journal, job: Job, originals: Set[str], copies: Erased) -> None:
    links = [link for link in job.links().values() if link.target_id in copies.ids]
    fingerprints = {link.fingerprint for link in links}
    to_forget = []
    needed: set[bytes] = set()
    for memory in job.agreements.load():
        of_copies = {copy.fingerprint for copy in memory.copies}
        has_left_source = all(record.id in originals for record in memory.source.records)
        if has_left_source and of_copies <= fingerprints:
            to_forget.append(memory)
        else:  # without its entry, a sync would copy the original again once that is edited
            needed |= of_copies
    job.agreements.forget(to_forget)
    fingerprints -= needed
    # Agent Memory's ids say nothing, and its links are needed to tell which memory hides which.
    links = [] if copies.assigns_ids else links
    named = [link.target_id for link in links if link.fingerprint in fingerprints]
    values = {
        "job": job.id,
        "originals": json.dumps(list(originals)),
        "copies": json.dumps(named),
        "fingerprints": json.dumps([each.hex().upper() for each in fingerprints]),
    }
    is_erased = "hex(fingerprint) IN (SELECT value FROM json_each(:fingerprints))"
    is_copy = "target_id IN (SELECT value FROM json_each(:copies))"
    with journal.changing() as db:
        for statement in (
            "DELETE FROM sources WHERE job = :job"
            f" AND ({is_erased} OR id IN (SELECT value FROM json_each(:originals)))",
            "UPDATE writes SET source_id = ''"
            f" WHERE job = :job AND source_id NOT NULL AND ({is_erased} OR {is_copy})",
            f"UPDATE writes SET target_id = '' WHERE job = :job AND {is_copy}",
            f"DELETE FROM links WHERE job = :job AND {is_copy}",
        ):
            db.execute(statement, values)


def forget_deleted_copies(journal: Journal, job: int, matches: Callable[[str], bool]) -> None:
    """Clear the matching names from the writes whose records the job has since deleted."""
    with journal.changing() as db:
        for column in ("source_id", "target_id"):
            rows = db.execute(
                f"SELECT number, {column} FROM writes"
                f" WHERE job = ? AND outcome = 'pruned' AND {column} NOT NULL",
                (job,),
            )
            numbers = [(number,) for number, name in rows if matches(_as_name(name))]
            db.executemany(f"UPDATE writes SET {column} = '' WHERE number = ?", numbers)


def names_on_record(journal: Journal) -> Iterator[tuple[int, str]]:
    """Yield every path, key or id of a record that some job still holds, after that job's id."""
    query = """
        SELECT job, id FROM sources UNION ALL SELECT job, target_id FROM links
        UNION ALL SELECT job, source_id FROM writes UNION ALL SELECT job, target_id FROM writes
    """
    with journal.reading() as db:
        for job, name in db.execute(query):
            if name:
                yield job, _as_name(name)
        for job, details in db.execute("SELECT job, details FROM agreements"):
            yield job, json.dumps(json.loads(details), ensure_ascii=False)


def _as_name(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode(errors="replace")
