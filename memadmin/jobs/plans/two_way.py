"""The saved plan of a two-way sync. It has a job for each direction of each pair of stores."""

from collections.abc import Iterator, Sequence

from memadmin.base.words import some
from memadmin.jobs.plans.file import Addresses, PlannedJob, SavedPlan
from memadmin.jobs.plans.requests import enforcing, planned_copy
from memadmin.jobs.store.two_way import StorePair, TwoWaySync
from memadmin.transfer.approval import Drift, Snapshot
from memadmin.transfer.saved_plans import Enforcing, PlanDrifted, Recording, other_destination

Way = tuple[str, str]  # the identities of a source and a target


def recordings_for(pairs: Sequence[StorePair]) -> dict[Way, Recording]:
    return {way: Recording() for way in _ways(pairs)}


def planned_jobs(
    synced: Sequence[TwoWaySync], addresses: Addresses, recordings: dict[Way, Recording]
) -> list[PlannedJob]:
    return [
        planned_copy(done, addresses, recordings[done.source, done.target])
        for each in synced
        for done in (each.to_target, each.to_source)
    ]


def enforcing_for(
    plan: SavedPlan, pairs: Sequence[StorePair], *, allow_new: bool
) -> dict[Way, Enforcing]:
    """All the records of a pair that the plan does not know count as new."""
    jobs, ways = {(job.source, job.target): job for job in plan.jobs}, list(_ways(pairs))
    if jobs.keys().isdisjoint(ways):
        raise other_destination(" and ".join(next(iter(jobs))), " and ".join(ways[0]))
    if lost := [job.source for way, job in jobs.items() if job.snapshot.source and way not in ways]:
        raise PlanDrifted([Drift(f"{some(lost)} has gone")])
    subject = plan.jobs[0].subject
    return {
        way: enforcing(
            plan, jobs.get(way) or PlannedJob(*way, subject, Snapshot()), allow_new=allow_new
        )
        for way in ways
    }


def _ways(pairs: Sequence[StorePair]) -> Iterator[Way]:
    for pair in pairs:
        yield pair.source.identity, pair.target.identity
        yield pair.target.identity, pair.source.identity
