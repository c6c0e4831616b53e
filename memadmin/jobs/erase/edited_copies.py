"""Refuses an erasure that would destroy an edit which has not reached its original.

A copy goes whole even if only some of its entries match. That loses nothing only while the original
has the other entries.
"""

from collections.abc import Iterator, Sequence

from memadmin.base.allow import Allow
from memadmin.base.errors import Refused
from memadmin.base.words import some
from memadmin.jobs.erase.choosing import Chosen
from memadmin.jobs.erase.survey import Finding
from memadmin.jobs.store import identities
from memadmin.jobs.store.erased_records import ErasedRecords
from memadmin.kinds.store import Listed, Store
from memadmin.transfer.journal import erasures
from memadmin.transfer.journal.database import Journal
from memadmin.transfer.journal.job import Job
from memadmin.transfer.journal.jobs import summarize_jobs
from memadmin.transfer.plan.agreement import AHEAD, fingerprints_of
from memadmin.transfer.workers import Pool


def refusals(findings: Sequence[Finding], journal: Journal, pool: Pool) -> Iterator[Refused]:
    for finding in findings:
        if names := _edited_copies(finding, journal, pool):
            yield Allow.EDITED_COPIES.refusal(
                f"in {finding.place.store}, a copy is erased whole, and these have been edited "
                f"or added since their last sync: {some(names)}",
                hint="First bring the edits to the originals with `store sync --two-way`. If that "
                "leaves one out for an erased entry, sync it with --include-erased, and then "
                "erase each such entry again from both stores.",
                to="lose the edits",
            )


def _edited_copies(finding: Finding, journal: Journal, pool: Pool) -> list[str]:
    copies = [e for e in finding.choice.records if e.to_copy_again_from and e.id in finding.listed]
    if not (copies and finding.store):
        return []
    # The fingerprints of each origin's copies, as agreed with an original or with another copy.
    with_original: dict[str | None, set[bytes]] = {}
    with_copy: dict[str | None, set[bytes]] = {}
    is_synced_both_ways = False
    for job in summarize_jobs(journal):
        if identities.includes(finding.store, job.target):
            agreements = Job(journal, job.id).agreements
            is_synced_both_ways |= agreements.are_synced_back()
            for agreement in agreements.load():
                side = agreement.target
                # After a restore or a conflict, the original may still lack the agreed version.
                is_ahead = side.standing in AHEAD or agreement.source.standing == "absent"
                carried = fingerprints_of(() if is_ahead else side.records)
                if side.records:
                    found = with_copy if agreement.source.is_copy else with_original
                    found.setdefault(side.origin, set()).update(carried)
    agreed = with_copy | with_original  # another copy may go whole too, so it is only second best

    as_synced = _without_erased_entries(copies, finding.store, journal, pool)

    def is_edited(copy: Chosen) -> bool:
        # Between two stores of one kind, a record goes by its id.
        if (fingerprints := agreed.get(copy.to_copy_again_from, agreed.get(copy.id))) is not None:
            versions = copy.content_hash, as_synced.get(copy.id, copy.content_hash)
            return fingerprints.isdisjoint(map(journal.fingerprint, versions))
        # Another machine has added it, and would delete its original. Or an erasure that was
        # killed has forgotten the agreement already.
        hashes = (each.hash for each in copy.reminders)
        return is_synced_both_ways and not erasures.are_all_erased(journal, hashes)

    return [copy.name for copy in copies if is_edited(copy)]


def _without_erased_entries(
    copies: Sequence[Chosen], store: Store, journal: Journal, pool: Pool
) -> dict[str, bytes]:
    """Return, by id, the hash of each copy as a sync sees it after the earlier erasures."""
    erased = ErasedRecords(store, store, journal, pool, trims_copies=True)
    if not erased.are_any:
        return {}
    part = erased.among([Listed(each.id, each.version) for each in copies])
    trimmed = (each for each in part.trimmed.values() if each.id not in part.doubtful)
    return {each.id: store.format.content_hash(each.id, each.fields) for each in trimmed}
