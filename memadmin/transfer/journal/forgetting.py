"""Takes the names of erased records out of the jobs of earlier copies and syncs.

A job holds no text, but it holds paths and keys, and those are often made from a memory's words.
"""

from collections.abc import Callable, Iterator, Set
from typing import Literal, NamedTuple

from memadmin.transfer.journal.database import Journal, as_text
from memadmin.transfer.journal.job import Job, from_column, to_column
from memadmin.transfer.plan.agreement import Agreement, Side, fingerprints_of

Matches = Callable[[str], bool]
# What an erasure means for one side of an agreement. An absent one had left its store before.
Fate = Literal["staying", "trimmed", "deleted", "absent"]

_ERASED = "erased"  # the version of a record that was erased while the other store was left alone


class Erased(NamedTuple):
    """What an erasure does to one store. The first three sets hold ids."""

    deleted: Set[str] = frozenset()
    trimmed: Set[str] = frozenset()  # they lose entries
    staying: Set[str] = frozenset()  # of a live store, the trimmed ones included
    # The ids and the origins of deleted copies whose originals lose only entries.
    to_copy_again: Set[str] = frozenset()
    deleted_versions: Set[bytes] = frozenset()  # the fingerprints of the deleted records
    assigns_ids: bool = False  # the store's trait
    was_surveyed: bool = False  # if not, the store is an archive or is gone


def forget(
    journal: Journal, job_id: int, source: Erased | None, target: Erased | None, matches: Matches
) -> None:
    """Clear the names of what is erased, and any that match but no longer name a record.

    None stands for a store that the erasure leaves alone.
    """

    def is_past(name: str | bytes | None, store: Erased | None) -> bool:
        if not (name and store):
            return False
        name = from_column(name)
        return name in store.deleted or (name not in store.staying and matches(name))

    job = Job(journal, job_id)
    _forget_agreements(job, source, target, matches)
    links = [link for link in job.links().values() if is_past(link.target_id, target)]
    of_copies = {link.fingerprint for link in links}
    items = [e.id for e in job.items() if is_past(e.id, source) or e.fingerprint in of_copies]
    # Agent Memory's ids say nothing, and its links are needed to tell which memory hides which.
    keeps_ids = target and target.assigns_ids
    with journal.changing() as db:
        query = "SELECT number, source_id, target_id, fingerprint FROM writes WHERE job = ?"
        for number, source_id, target_id, fingerprint in db.execute(query, (job_id,)).fetchall():
            copy_goes = fingerprint in of_copies or is_past(target_id, target)
            if source_id and (copy_goes or is_past(source_id, source)):
                name = "" if target else _name_for_copy(source_id, target_id, fingerprint)
                db.execute("UPDATE writes SET source_id = ? WHERE number = ?", (name, number))
            if not keeps_ids and is_past(target_id, target):
                db.execute("UPDATE writes SET target_id = '' WHERE number = ?", (number,))
        db.executemany(
            "DELETE FROM sources WHERE job = ? AND id = ?",
            ((job_id, to_column(each)) for each in items),
        )
        db.executemany(
            "DELETE FROM links WHERE job = ? AND target_id = ?",
            ((job_id, to_column(link.target_id)) for link in links if not keeps_ids),
        )


def _name_for_copy(
    source_id: str | bytes, target_id: str | bytes | None, fingerprint: bytes
) -> str | bytes:
    """Name an erased original, so that a sync can delete its copy. It gives nothing more away."""
    return source_id if source_id == target_id else fingerprint.hex()


def _forget_agreements(
    job: Job, source: Erased | None, target: Erased | None, matches: Matches
) -> None:
    loaded = {str(each.number): each for each in job.agreements.load()}
    changes = {
        key: after
        for key, before in loaded.items()
        if (after := _after_erasure(before, source, target, matches)) != before
    }
    job.agreements.save(changes, loaded)


def _after_erasure(
    agreed: Agreement, source: Erased | None, target: Erased | None, matches: Matches
) -> Agreement | None:
    """Forget a memory that has left both stores, or whose rest is to be copied again.

    Otherwise the agreement stays, so that a sync brings back neither what was erased nor what an
    owner had deleted before. It then loses only the erased side's names.
    """
    sides = ((agreed.source, source), (agreed.target, target))
    fates = {_fate_of(side, store) for side, store in sides}
    if fates <= {"deleted", "absent"}:
        return None
    for side, store in sides:
        if store and _is_to_be_copied_again(side, store):
            return None
        # Its owner had deleted nothing from it, so all that the other store keeps belongs in it.
        if store and fates == {"trimmed", "deleted"} and _was_erased_unedited(side, store, agreed):
            return None
    one, other = agreed.source, agreed.target
    names = (name for side, _ in sides for name in (side.origin, side.label.name, *_ids(side)))
    if "deleted" in fates or ("absent" in fates and any(map(matches, names))):
        one, other = (_unnamed(side, store, matches) for side, store in sides)
    if "trimmed" in fates:
        # Without its newest entry a note equals an earlier version, yet has not gone back.
        one, other = one._replace(replaced=()), other._replace(replaced=())
    return agreed._replace(source=one, target=other)


def _is_to_be_copied_again(side: Side, store: Erased) -> bool:
    """Where a store assigns ids, a copy that another machine has written anew has another one."""
    names = _ids(side) | ({side.origin} if _fate_of(side, store) == "absent" else set())
    return not names.isdisjoint(store.to_copy_again)


def _was_erased_unedited(side: Side, store: Erased, agreed: Agreement) -> bool:
    return agreed.is_at_rest and fingerprints_of(side.records) <= store.deleted_versions


def _fate_of(side: Side, store: Erased | None) -> Fate:
    ids = _ids(side)
    if store is None:
        was_erased = ids and all(each.version == _ERASED for each in side.records)
        return "absent" if was_erased else "staying"
    if (ids & store.staying) - store.trimmed:
        return "staying"
    if ids & store.trimmed:
        return "trimmed"
    return "deleted" if ids & store.deleted else "absent"


def _unnamed(side: Side, store: Erased | None, matches: Matches) -> Side:
    """Return an erased side with names that say nothing. The other store has its origin too."""
    if not store or _fate_of(side, store) not in ("deleted", "absent"):
        return side
    records = tuple(each._replace(version=_ERASED) for each in side.records)
    if side.origin in _ids(side):
        return side._replace(records=records)
    if not store.assigns_ids:
        records = tuple(each._replace(id=each.fingerprint.hex()) for each in records)
    label = side.label._replace(name="") if matches(side.label.name) else side.label
    return side._replace(label=label, records=records)


def _ids(side: Side) -> set[str]:
    return {each.id for each in side.records}


def names(journal: Journal, job_id: int) -> Iterator[str]:
    """Yield every path, key or id of a record that the job holds."""
    query = """
        SELECT id FROM sources WHERE job = ?1 UNION SELECT target_id FROM links WHERE job = ?1
        UNION SELECT source_id FROM writes WHERE job = ?1
        UNION SELECT target_id FROM writes WHERE job = ?1
    """
    with journal.reading() as db:
        yield from (
            from_column(name) for (name,) in db.execute(query, (job_id,)).fetchall() if name
        )
    for agreement in Job(journal, job_id).agreements.load():
        for side in (agreement.source, agreement.target):
            yield from (side.origin, side.label.name, *_ids(side))


def ids_on_record(journal: Journal, store: str) -> set[str]:
    """Return the id of every record of the store that a job has seen, and has not seen deleted."""
    query = """
        SELECT target_id FROM links JOIN jobs ON job = jobs.id
        WHERE target = ?1 AND status != 'gone'
        UNION SELECT sources.id FROM sources JOIN jobs ON job = jobs.id WHERE source = ?1
    """
    with journal.reading() as db:
        ids = {from_column(each) for (each,) in db.execute(query, (as_text(store),))}
        jobs = db.execute("SELECT id FROM jobs WHERE source = ?", (as_text(store),)).fetchall()
    for (job_id,) in jobs:
        ids.update(*(_ids(each.source) for each in Job(journal, job_id).agreements.load()))
    return ids - {""}
