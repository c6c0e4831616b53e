"""Refuses an erasure that would destroy an edit which has not reached its original.

A copy goes whole even if only some of its entries match. That loses nothing only while the original
has the other entries.
"""

from collections.abc import Iterator, Sequence

from memadmin.base.allow import Allow
from memadmin.base.errors import Refused
from memadmin.base.words import some
from memadmin.jobs.erase.survey import Finding
from memadmin.jobs.store import identities
from memadmin.transfer.journal.database import Journal
from memadmin.transfer.journal.job import Job
from memadmin.transfer.journal.jobs import summarize_jobs
from memadmin.transfer.plan.agreement import fingerprints_of


def refusals(findings: Sequence[Finding], journal: Journal) -> Iterator[Refused]:
    for finding in findings:
        if names := _edited_copies(finding, journal):
            yield Allow.EDITED_COPIES.refusal(
                f"in {finding.place.store}, a copy is erased whole, and these have been edited "
                f"since their last sync: {some(names)}",
                hint="First bring the edits to the originals with `store sync --two-way`.",
                to="lose the edits",
            )


def _edited_copies(finding: Finding, journal: Journal) -> list[str]:
    copies = [e for e in finding.choice.records if e.to_copy_again_from and e.id in finding.listed]
    if not (copies and finding.store):
        return []
    agreed: dict[str | None, set[bytes]] = {}  # the fingerprints of each origin's copies
    for job in summarize_jobs(journal):
        if identities.includes(finding.store, job.target):
            for agreement in Job(journal, job.id).agreements.load():
                side = agreement.target
                agreed.setdefault(side.origin, set()).update(fingerprints_of(side.records))
    return [
        copy.name
        for copy in copies
        if (fingerprints := agreed.get(copy.to_copy_again_from))
        and journal.fingerprint(copy.content_hash) not in fingerprints
    ]
