"""The saved plan of a sync, copy or restore of a whole namespace. It has a job for each profile."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from memadmin.jobs.for_each import Done, Run
from memadmin.jobs.plans.file import PlannedJob, SavedPlan
from memadmin.jobs.plans.requests import addresses_of, enforcing, planned_copy
from memadmin.jobs.session import Session
from memadmin.jobs.store.copy import StoreCopy, copy_profiles, profiles_to_copy
from memadmin.jobs.store.copy_request import CopyRequest
from memadmin.jobs.store.namespaces import Pair
from memadmin.kinds.store import Store
from memadmin.transfer.approval import Snapshot, source_has_lost
from memadmin.transfer.saved_plans import Enforcing, PlanDrifted, Recording


def plan_namespace(
    request: CopyRequest, session: Session
) -> tuple[list[Run[StoreCopy]], list[PlannedJob]]:
    """Plan every profile. Return the results, and the jobs for the saved plan."""
    pairs = profiles_to_copy(request, session)
    recordings = {pair.name: Recording() for pair in pairs}
    runs = copy_profiles(pairs, request, session, recordings)
    addresses = addresses_of(request, session.opener)
    jobs = [planned_copy(run.done, addresses, recordings[run.name]) for run in runs if run.done]
    return runs, jobs


def apply_to_namespace(
    plan: SavedPlan, request: CopyRequest, session: Session, *, allow_new: bool
) -> list[Run[StoreCopy]]:
    """Check every profile against the plan, and write only if all of them pass."""
    pairs = profiles_to_copy(request, session)
    targets = {pair.target.identity for pair in pairs}
    if lost := [
        job.source for job in plan.jobs if job.snapshot.source and job.target not in targets
    ]:
        raise PlanDrifted([source_has_lost(lost)])
    jobs = {job.target: job for job in plan.jobs}
    approved = {
        pair.name: enforcing(
            plan, jobs.get(pair.target.identity) or _empty_job(plan, pair), allow_new=allow_new
        )
        for pair in pairs
    }

    def run_all(*, execute: bool) -> list[Run[StoreCopy]]:
        asked = replace(request, policy=replace(request.policy, execute=execute))
        runs = copy_profiles(pairs, asked, session, approved)
        return [_not_skipped_if_planned(run, approved) for run in runs]

    checked = run_all(execute=False)
    require_all_passed(checked)
    return run_all(execute=True) if request.policy.execute else checked


def _empty_job(plan: SavedPlan, pair: Pair[Store]) -> PlannedJob:
    """Return the job for a profile that the plan does not know. All its records count as new."""
    return PlannedJob(pair.source.identity, pair.target.identity, plan.jobs[0].subject, Snapshot())


def _not_skipped_if_planned(
    run: Run[StoreCopy], approved: Mapping[str, Enforcing]
) -> Run[StoreCopy]:
    """Report drift, and not a skip, if the selection no longer matches the planned records."""
    planned = list(approved[run.name].approved.source)
    if planned and run.error and run.error.code == "nothing-selected":
        drift = PlanDrifted([source_has_lost(planned)])
        return replace(run, error=drift, was_skipped=False)
    return run


def require_all_passed(runs: Sequence[Run[Done]]) -> None:
    changes = []
    for run in runs:
        if isinstance(run.error, PlanDrifted):
            changes += [each.within(run.name) for each in run.error.differences]
        elif run.error and not run.was_skipped:
            run.error.message = f"in {run.name}, {run.error.message}"
            raise run.error
    if changes:
        raise PlanDrifted(changes)
