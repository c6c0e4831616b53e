"""Turns a retirement into a saved plan, and back."""

from pathlib import Path

from memadmin.jobs.migrate.retire import Retirement, RetireRequest
from memadmin.jobs.plans.file import Cloudflare, PlannedJob, SavedPlan
from memadmin.jobs.plans.retirement import PlannedRetirement
from memadmin.jobs.profile_identity import profile_identity
from memadmin.migration.claims import Migration
from memadmin.transfer.approval import Snapshot
from memadmin.transfer.plan.policy import CopyPolicy


def saved_plan_of(request: RetireRequest, done: Retirement) -> SavedPlan:
    """The plan leaves out the profiles that --skip-blocked has skipped."""
    assert request.backup is not None
    profiles = {each.profile: each.planned() for each in done.allowed()}
    jobs = [
        PlannedJob(
            profile_identity(request.namespace, each.source),
            profile_identity(request.namespace, each.target),
            each,
            Snapshot(),
        )
        for each in request.migrations
        if each.source in profiles
    ]
    return SavedPlan(
        "migrate retire",
        CopyPolicy(
            accept_superseded=request.accept_superseded,
            settle=request.settle,
            allowed=request.allowed,
        ),
        jobs,
        Cloudflare.current(),
        request.namespace,
        retirement=PlannedRetirement(str(request.backup.absolute()), request.seal, profiles),
    )


def request_of(plan: SavedPlan, *, execute: bool) -> RetireRequest:
    assert plan.retirement
    assert isinstance(plan.policy, CopyPolicy)
    return RetireRequest(
        str(plan.namespace),
        [job.subject for job in plan.jobs if isinstance(job.subject, Migration)],
        execute=execute,
        accept_superseded=plan.policy.accept_superseded,
        skip_refused=False,
        settle=plan.policy.settle,
        backup=Path(plan.retirement.backup),
        seal=plan.retirement.seal,
        allowed=plan.policy.allowed,
        approved=plan.retirement.profiles,
    )
