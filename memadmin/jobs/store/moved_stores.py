"""Lets the journal follow a store of `machine:` to the folder of its project's new path.

Otherwise the next sync with a hub would be a first one, and would undo the latest edits and
deletions.
"""

from pathlib import Path

from memadmin.base.errors import MemadminError
from memadmin.jobs.session import open_journal
from memadmin.jobs.store import identities
from memadmin.kinds.registry import HUB
from memadmin.kinds.store import ANY_ORDER, Store
from memadmin.machine.group import Machine
from memadmin.transfer.journal import erasures
from memadmin.transfer.journal.database import as_text
from memadmin.transfer.journal.job import Job
from memadmin.transfer.journal.jobs import find_jobs, rename_job


def hand_over(old: str, new: str) -> None:
    """Give the new identity the old one's erasures, and its syncs with hubs."""
    with open_journal(to_change=True) as journal:
        erasures.hand_over(journal, old, new)
        jobs = find_jobs(journal, "copy", source_prefix="", target_prefix="")
        pairs = {frozenset(ends) for _, *ends in jobs}
        for job, *ends in jobs:
            renamed = [as_text(new) if each == as_text(old) else each for each in ends]
            if frozenset(renamed) not in pairs and any(map(identities.is_in_a_hub, ends)):
                rename_job(journal, job, source=renamed[0], target=renamed[1])


def follow_moves_by_hand(machine: Machine) -> None:
    """Hand over for each synced folder that is gone, if its store's folder now has its memories."""
    moves = []
    with open_journal(to_change=True) as journal:
        to_hubs = find_jobs(journal, "copy", source_prefix="", target_prefix=f"{HUB.name}:")
        for job, old, in_hub in to_hubs:
            kind, _, path = old.partition(":")
            name = identities.name_in_its_hub(in_hub)
            if not Path(path).exists() and name in machine.names():
                store = machine.store(name)
                if store.path and store.format.name == kind and _has_most_of(store, job):
                    moves.append((old, store.identity))
    for old, new in moves:
        hand_over(old, new)


def _has_most_of(store: Store, job: Job) -> bool:
    """A second clone that has only notes of its own has not lost the others."""
    agreed = {record.id for each in job.agreements.load() for record in each.source.records}
    agreed.difference_update(store.format.index_ids)
    try:
        return len(agreed.intersection(each.id for each in store.list(ANY_ORDER))) * 2 > len(agreed)
    except (MemadminError, OSError):  # the sync will report that, and go on with the other stores
        return False
