"""What the journal's other pairs of stores mean for one job."""

from collections.abc import Iterator, Set

from memadmin.kinds.registry import format_of
from memadmin.transfer.journal.database import Journal
from memadmin.transfer.journal.job import Job
from memadmin.transfer.plan.agreement import AHEAD


def ring_through(journal: Journal, job: Job) -> list[str]:
    """Return the stores through which the job's two stores are synced already, if there are any."""
    with journal.reading() as db:
        ends = db.execute("SELECT source, target FROM jobs WHERE id = ?", (job.id,)).fetchone()
        synced = db.execute(
            "SELECT source, target FROM jobs WHERE id IN (SELECT job FROM agreements)"
            " AND EXISTS (SELECT 1 FROM runs WHERE job = jobs.id AND kind = 'sync')"
        ).fetchall()
    neighbours: dict[str, list[str]] = {}
    for one, other in synced:
        neighbours.setdefault(one, []).append(other)
        neighbours.setdefault(other, []).append(one)
    paths: dict[str, list[str]] = {ends[0]: []}  # the stores on the way to each, the first left out
    reached = [ends[0]]
    for store in reached:
        for neighbour in neighbours.get(store, ()):
            if neighbour not in paths:
                paths[neighbour] = [*paths[store], neighbour]
                reached.append(neighbour)
    return paths.get(ends[1], [])[:-1]


def files_copied_to(job: Job, store: str) -> set[str]:
    """Return the origins of the store's memories that the journal can follow to a real file."""
    pairs = [(other, ends) for other, *ends in job.pairs_with_agreements()]
    found: set[str] = set()
    seen = {store}
    waiting: list[tuple[str, set[str] | None]] = [(store, None)]  # with the origins followed so far
    for here, followed in waiting:
        for other, ends in pairs:
            there = ends[1] if ends[0] == here else ends[0]
            if here in ends and there not in seen:
                seen.add(there)
                origins = {
                    side.origin
                    for agreed in other.agreements.load()
                    for side in (agreed.source, agreed.target)
                    if side.standing != "absent" and (followed is None or side.origin in followed)
                }
                if (format := format_of(there)) and format.ids_are_paths:
                    found |= origins
                else:
                    waiting.append((there, origins))
    return found


def copies_that_other_syncs_need(job: Job) -> set[bytes]:
    """Return the fingerprints of the target's copies of what other sources have.

    A source that the target is synced back to does not count, since it takes the target's changes.
    """
    return {
        fingerprint
        for other, _ in job.others_with_same_target()
        if other.last_kind() == "sync" and not other.agreements.are_synced_back()
        for fingerprint in _copies_of_what_it_has(other)
    }


def copies_that_other_jobs_need(job: Job) -> Iterator[tuple[Job, str, Set[bytes]]]:
    """For an undo: yield each other job, its source, and the fingerprints of what it relies on."""
    for other, source in job.others_with_same_target():
        if other.last_outcome() != "undone":
            needed = set(_copies_of_what_it_has(other))
            needed.update(item.fingerprint for item in other.items() if item.fingerprint)
            yield other, source, needed


def _copies_of_what_it_has(job: Job) -> Iterator[bytes]:
    """What the source has only got from the target gives it no claim."""
    goes_back = job.agreements.are_synced_back()
    for agreed in job.agreements.load():
        source = agreed.source
        if source.standing in ("agreed", *AHEAD) and not (goes_back and source.is_copy):
            yield from (copy.fingerprint for copy in agreed.copies)
