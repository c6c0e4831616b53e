"""What happens when a migration that was already verified is run again without --reopen."""

from memadmin.base.errors import NotVerified
from memadmin.kinds.agent_memory.store import AgentMemoryStore
from memadmin.migration.claims import AFTER_RETIREMENT
from memadmin.transfer.approval import Drift
from memadmin.transfer.journal.claims import LegacyJob
from memadmin.transfer.plan.describe import superseded
from memadmin.transfer.plan.model import Item
from memadmin.transfer.plan.result import Result, in_words
from memadmin.transfer.plan.source_state import compare, listing_digest
from memadmin.transfer.saved_plans import (
    Enforcing,
    PlanDrifted,
    SavedPlanHook,
    no_longer_final,
)


def recheck_source(
    source: AgentMemoryStore, final: LegacyJob, saved_plan: SavedPlanHook | None
) -> Result:
    """Check that the source is unchanged, and leave the target alone.

    The owner may have deleted memories there since, and a rerun must not bring them back.
    """
    job = final.job
    if not final.is_final:
        if isinstance(saved_plan, Enforcing) and saved_plan.is_final:
            raise no_longer_final()
        raise NotVerified(
            "this migration was verified once, but a later run with --reopen did not verify it",
            code="reopened",
            hint="Run it again with --reopen.",
        )
    if isinstance(saved_plan, Enforcing) and not saved_plan.is_final:
        runs_of_the_plan, _ = job.progress_of_plan(saved_plan.digest)
        if not runs_of_the_plan:
            raise PlanDrifted([Drift("another run has finished this migration")])
    copied = {item.id: item for item in job.items()}
    listed = [Item(each.id, each.version, None) for each in source.list()]
    if final.retirement and not source.sessions:
        return Result(outcome="already-verified")
    if final.retirement == "done":
        raise NotVerified(
            f"{source.profile} was retired, but holds memories again",
            code="source-changed",
            hint=AFTER_RETIREMENT,
        )
    unchanged = [
        before
        for item in listed
        if (before := copied.get(item.id)) and before.version == item.version
    ]
    unique_count = len({item.fingerprint for item in unchanged}) + len(listed) - len(unchanged)
    if listing_digest(listed) != final.final_listing:
        changes = compare(
            {item.id: item.version for item in copied.values()},
            {item.id: item.version for item in listed},
        )
        error = NotVerified(
            f"the source changed after this migration was verified: {in_words(changes)}",
            code="source-changed",
            hint="Find what still writes to the legacy profile, unless you changed the session "
            "patterns yourself. Then add --reopen to copy again. That also brings back any memory "
            "that its owner has deleted since.",
        )
        return Result(
            len(listed),
            unique_count,
            already_present=len(unchanged),
            to_copy=len(listed) - len(unchanged),
            source_changes=changes,
            error=error,
        )
    hidden = superseded(unchanged, job.links().values())
    return Result(
        len(listed),
        unique_count,
        already_present=len(listed),
        superseded=hidden,
        outcome="accepted-superseded" if hidden else "already-verified",
    )
