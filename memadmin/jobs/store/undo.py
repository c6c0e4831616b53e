"""`migrate undo` and `store undo`: delete the copies that one job made."""

from dataclasses import dataclass

from memadmin.base.errors import Refused
from memadmin.base.words import some
from memadmin.jobs.backup.safety_copy import SafetyBackup, require_backup_outside
from memadmin.jobs.for_each import Run, for_each
from memadmin.jobs.owners import stores_of_user
from memadmin.jobs.session import Session, open_journal
from memadmin.jobs.store.copy_journal import locked_job
from memadmin.jobs.store.copy_request import UndoRequest, open_stores, refusing_a_bad_archive
from memadmin.jobs.store.erased_records import erasures_in
from memadmin.jobs.store.namespaces import Pair, pair_profiles
from memadmin.kinds.shared.unavailable import require_available
from memadmin.kinds.store import Source, Store
from memadmin.model.owner import no_such_user
from memadmin.transfer.journal.claims import verified_with_copies_of
from memadmin.transfer.journal.database import Journal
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
    with open_journal(to_change=request.policy.execute) as journal:
        return _undo(Pair("", source, target), request, session, journal, saved_plan)


def undo_each(request: UndoRequest, session: Session) -> list[Run[Undone]]:
    """Undo what was copied to each store of `machine:` or a hub."""
    with refusing_a_bad_archive():
        pairs = pair_profiles(
            request.source, request.target, request.profile, request.policy.user_id, session
        )
    with open_journal(to_change=request.policy.execute) as journal:
        return for_each(
            pairs,
            lambda pair: _undo(pair, request, session, journal, None),
            session,
            effect_of=lambda done: done.result,
            skip_empty=True,
        )


def _undo(
    pair: Pair[Store],
    request: UndoRequest,
    session: Session,
    journal: Journal,
    saved_plan: SavedPlanHook | None,
) -> Undone:
    _, source, target = pair
    require_available(source, target)
    with locked_job(journal, source, target) as job:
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
        erasures = erasures_in(target, journal, session.pool)
        backup = SafetyBackup(request.policy, target, job, session, erasures)
        spared = _copies_of_others(ports, request.policy.user_id)
        result = run(UndoPlanner(ports, request.policy, spared), Hooks(saved_plan, backup.save))
    return Undone(source.identity, target.identity, result)


def _open_stores(request: UndoRequest, session: Session) -> tuple[Source, Store]:
    """Open both stores. A source whose folder or file is gone counts as empty."""
    source, opener = request.source, session.opener
    if source.kind.is_path and not source.is_archive and not source.path.exists():
        # Open it as a target, since only a target may be missing. Opening does not create it.
        [gone] = stores_of_user([opener.target(source)], request.policy.user_id, session)
        return gone, opener.target(request.target, deletes=True)
    return open_stores(request, session, deletes=True, user_id=request.policy.user_id)


def _copies_of_others(ports: Ports, user_id: str | None) -> set[str]:
    """Return the ids of the job's copies that are not known to be this user's."""
    source, target = ports.source, ports.target
    if not (user_id and source.format.owner):
        return set()
    owners = {
        copy.id: agreed.source.label.owner
        for agreed in ports.job.agreements.load()
        for copy in agreed.copies
    }
    links = ports.job.links().values()
    copies = {link.target_id for link in links if link.role == "copy" and link.status != "gone"}
    if target.format.owner:  # a copy within a kind has no agreements
        ids = [each.id for each in target.list() if each.id in copies and not owners.get(each.id)]
        owners |= {each.id: target.owner_of(each) for each in ports.pool.read(target, ids)}
    theirs = {each for each in copies if (owner := owners.get(each)) and owner.is_user(user_id)}
    if not theirs:
        known = {owner for each in copies if (owner := owners.get(each))}
        raise no_such_user(user_id, f"the copies in {target.identity}", known)
    return copies - theirs


def _nothing_recorded(advice: str) -> Refused:
    return Refused(
        "memadmin's journal does not show that anything was copied from this source to this "
        "target, and undo deletes only the copies that the journal lists; nothing was deleted",
        code="no-such-job",
        hint=f"See `memadmin journal list`, and check MEMADMIN_STATE_DIR. {advice}",
    )
