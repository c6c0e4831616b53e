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
from memadmin.transfer.journal import erasures
from memadmin.transfer.journal.database import Journal
from memadmin.transfer.journal.job import Job
from memadmin.transfer.journal.jobs import summarize_jobs
from memadmin.transfer.plan.agreement import AHEAD, fingerprints_of


def refusals(findings: Sequence[Finding], journal: Journal) -> Iterator[Refused]:
    for finding in findings:
        if names := _edited_copies(finding, journal):
            yield Allow.EDITED_COPIES.refusal(
                f"in {finding.place.store}, a copy is erased whole, and these have been edited "
                f"or added since their last sync: {some(names)}",
                hint="First bring the edits to the originals with `store sync --two-way`. If that "
                "leaves them out, erase on the machine that wrote them, and name its store too.",
                to="lose the edits",
            )


def _edited_copies(finding: Finding, journal: Journal) -> list[str]:
    copies = [e for e in finding.choice.records if e.to_copy_again_from and e.id in finding.listed]
    if not (copies and finding.store):
        return []
    agreed: dict[str | None, set[bytes]] = {}  # the fingerprints of each origin's copies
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
                    agreed.setdefault(side.origin, set()).update(carried)

    def is_edited(copy: Chosen) -> bool:
        if (fingerprints := agreed.get(copy.to_copy_again_from)) is not None:
            return journal.fingerprint(copy.content_hash) not in fingerprints
        # Another machine has added it, and would delete its original. Or an erasure that was
        # killed has forgotten the agreement already.
        hashes = (each.hash for each in copy.reminders)
        return is_synced_both_ways and not erasures.are_all_erased(journal, hashes)

    return [copy.name for copy in copies if is_edited(copy)]
