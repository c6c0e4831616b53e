"""`migrate undo`: takes a migration's copies out of the target, whichever machine made them."""

from collections.abc import Sequence
from dataclasses import replace

from memadmin.base.allow import Allow
from memadmin.base.errors import NotVerified, Refused
from memadmin.base.words import count, some
from memadmin.jobs.backup.safety_copy import SafetyBackup
from memadmin.jobs.session import Session, open_journal
from memadmin.jobs.store.erased_records import erasures_in
from memadmin.jobs.store.undo import Undone
from memadmin.kinds.agent_memory.namespace import Namespace
from memadmin.migration import sessions
from memadmin.migration.claims import Migration
from memadmin.transfer.journal.claims import LegacyJob, legacy_job
from memadmin.transfer.journal.jobs import open_job
from memadmin.transfer.ports import Ports, SystemClock
from memadmin.transfer.run import Hooks, Plan, run
from memadmin.transfer.saved_plans import SavedPlanHook
from memadmin.transfer.undo import deciding
from memadmin.transfer.undo.planner import UndoPlanner
from memadmin.transfer.undo.policy import UndoPolicy
from memadmin.transfer.undo.result import UndoResult

_ALLOW = Allow.UNRECORDED_COPIES


def undo_migration(
    migration: Migration,
    namespace: str,
    policy: UndoPolicy,
    session: Session,
    saved_plan: SavedPlanHook | None = None,
) -> Undone:
    """Delete a migration's copies. Afterwards its source can be migrated to another owner."""
    profiles = Namespace(namespace, session.opener)
    source, target = profiles.store(migration.source), profiles.store(migration.target)
    identities = {"source": source.identity, "target": target.identity}
    with (
        open_journal(to_change=policy.execute) as journal,
        journal.exclusive(target.identity),
        open_job(journal, "legacy", **identities) as job,
    ):
        legacy = legacy_job(journal, **identities)
        assert legacy is not None
        _require_whole_migration(migration, legacy, policy)
        ports = Ports(source, target, job, session.pool, SystemClock(session.pool.halt))
        planner = _MigrationUndoPlanner(ports, policy)
        erasures = erasures_in(target, journal, session.pool)
        backup = SafetyBackup(policy, target, job, session, erasures)
        result = run(planner, Hooks(saved_plan, backup.save))
    if planner.unrecorded:
        result = _mentioning_unrecorded(result, planner.unrecorded, policy, session)
    return Undone(source.identity, target.identity, result)


class _MigrationUndoPlanner(UndoPlanner):
    """Also answers for *unrecorded* copies: they match the source, but this job did not write them.

    Another machine may have made them, or the owner may have written the very same memory.
    """

    unrecorded: Sequence[str] = ()  # target ids

    def look(self) -> None:
        state = self.performer.state
        # The source may have lost memories since this journal saw it, or have been retired.
        of_source = {item.fingerprint for item in self._ports.job.items()}
        super().look()
        of_source |= state.source.fingerprints()
        links = [
            link
            for link in state.target.with_status("active", "hidden", "replaced")
            if link.role != "copy" and link.fingerprint in of_source
        ]
        self.unrecorded = [link.target_id for link in links]
        for link in links if _ALLOW in self._policy.allowed else ():
            link.role = "copy"
            link.status = "active" if link.status == "active" else "hidden"

    def plan(self) -> Plan:
        plan = super().plan()
        if plan.actions():
            # The other copies can be migrated again, so saving them would only cost requests.
            last = deciding.last_copies(self._state, self._backed)
            return replace(plan, at_risk={e: plan.at_risk[e] for e in last if e in plan.at_risk})
        if self.unrecorded:
            refusal = _ALLOW.refusal(
                f"{_still_there(self.unrecorded)}; nothing was deleted",
                hint="Run the undo with the state folder of the machine that made the copies.",
                to="delete them from here",
            )
            return replace(plan, refusal=refusal)
        if self._ports.job.has_run():
            return plan
        if self._state.source.fingerprints():
            return replace(plan, refusal=_no_such_migration("and the target has no copy of it"))
        refusal = _no_such_migration("and the source is empty, so no copy can be recognised")
        refusal.hint = (
            "Check the owner and scope. If the source was retired, first restore its backup."
        )
        return replace(plan, refusal=refusal)


def _require_whole_migration(migration: Migration, legacy: LegacyJob, policy: UndoPolicy) -> None:
    if not legacy.has_run and _ALLOW not in policy.allowed:
        refusal = _no_such_migration("so it does not know which memories are copies")
        refusal.hint += f" If it ran on another machine, add --allow {_ALLOW}."
        raise refusal
    if migration.claim.sessions not in ((), legacy.sessions):
        took = sessions.in_words(legacy.sessions) or "every session"
        known = f"took {took}, and " if legacy.has_run else ""
        raise Refused(
            f"the migration {known}cannot be undone in part; nothing was deleted",
            code="other-sessions",
            hint="Leave out --session. Afterwards, migrate the right sessions again.",
        )


def _mentioning_unrecorded(
    result: UndoResult, unrecorded: Sequence[str], policy: UndoPolicy, session: Session
) -> UndoResult:
    if _ALLOW in policy.allowed:
        session.warn(
            f"by --allow {_ALLOW}, the undo covers {count(len(unrecorded), 'memory')} of the "
            f"source that this machine's journal did not copy: {some(unrecorded, most=20)}."
        )
        return result
    hint = f"Unless the owner wrote those too, add --allow {_ALLOW} to delete them."
    if result.undone:
        error = NotVerified(_still_there(unrecorded), code=_ALLOW.value, hint=hint)
        return replace(result, outcome=None, error=error, kept_matching_source=unrecorded)
    if not result.error:
        session.warn(f"the undo will exit 4, because it leaves some of the source behind. {hint}")
    return replace(result, kept_matching_source=unrecorded)


def _still_there(unrecorded: Sequence[str]) -> str:
    return (
        f"the target holds {count(len(unrecorded), 'memory')} of the source that this machine's "
        f"journal did not copy: {some(unrecorded, most=20)}"
    )


def _no_such_migration(consequence: str) -> Refused:
    return Refused(
        f"the journal has no run of this migration, {consequence}; nothing was deleted",
        code="no-such-job",
        hint="Give the owner and scope that it was run with: see `memadmin journal list`.",
    )
