"""`migrate undo` and `store undo`: delete the copies that one job made."""

from dataclasses import dataclass

from memadmin.base.errors import Refused
from memadmin.base.words import some
from memadmin.jobs.backup.safety_copy import SafetyBackup, require_backup_outside
from memadmin.jobs.session import Session, open_journal
from memadmin.jobs.store.copy_journal import locked_job
from memadmin.jobs.store.copy_request import UndoRequest, open_stores
from memadmin.kinds.store import Source, Store
from memadmin.transfer.journal.claims import verified_with_copies_of
from memadmin.transfer.ports import Ports, SystemClock
from memadmin.transfer.run import Hooks, run
from memadmin.transfer.saved_plans import SavedPlanHook
from memadmin.transfer.undo.planner import UndoPlanner
from memadmin.transfer.undo.result import UndoResult


@dataclass(frozen=True)
class Undone:
    source: str  # the identities of the stores
    target: str
    result: UndoResult


def undo_copy(
    request: UndoRequest, session: Session, saved_plan: SavedPlanHook | None = None
) -> Undone:
    source, target = _open_stores(request, session)
    with (
        open_journal(to_change=request.policy.execute) as journal,
        locked_job(journal, source, target) as job,
    ):
        if not job.has_run():
            raise _nothing_recorded(
                "Name both stores as the copy did: `worker:` and `agent-memory:` count as "
                "different stores. For a legacy migration, use `memadmin migrate undo`."
            )
        if target.traits.assigns_ids and (migrated := verified_with_copies_of(journal, job)):
            raise Refused(
                f"the verified migration of {some(migrated)} relies on these copies; nothing was "
                "deleted",
                code="verified-migration",
                hint="Undo that migration first with `memadmin migrate undo`, then run this again.",
            )
        ports = Ports(source, target, job, session.pool, SystemClock(session.pool.halt))
        require_backup_outside(request.policy, source, target)
        backup = SafetyBackup(request.policy, target, job, session)
        result = run(UndoPlanner(ports, request.policy), Hooks(saved_plan, backup.save))
    return Undone(source.identity, target.identity, result)


def _open_stores(request: UndoRequest, session: Session) -> tuple[Source, Store]:
    """Open both stores. A source whose folder or file is gone counts as empty."""
    source, opener = request.source, session.opener
    if source.kind.is_path and not source.is_archive and not source.path.exists():
        # Open it as a target, since only a target may be missing. Opening does not create it.
        return opener.target(source), opener.target(request.target, deletes=True)
    return open_stores(request, session, deletes=True)


def _nothing_recorded(advice: str) -> Refused:
    return Refused(
        "memadmin's journal does not show that anything was copied from this source to this "
        "target, and undo deletes only the copies that the journal lists; nothing was deleted",
        code="no-such-job",
        hint=f"See `memadmin journal list`, and check MEMADMIN_STATE_DIR. {advice}",
    )
