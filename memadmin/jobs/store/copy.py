"""`store sync`, `store copy` and `store restore`: moving memories between any two stores."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import NamedTuple, get_args

from memadmin.base.allow import Allow
from memadmin.base.words import some
from memadmin.jobs.backup.safety_copy import SafetyBackup, require_backup_outside
from memadmin.jobs.for_each import Run, for_each
from memadmin.jobs.session import Session, open_journal
from memadmin.jobs.store import hubs, vector_checks
from memadmin.jobs.store.copy_journal import locked_job
from memadmin.jobs.store.copy_request import CopyRequest, open_stores, refusing_a_bad_archive
from memadmin.jobs.store.erased_records import erasures_in
from memadmin.jobs.store.filtering import (
    FilterReport,
    failing_on_doubt,
    sort_out_mixed_copies,
    source_to_move,
    warn_of_erased,
    warn_of_secrets,
)
from memadmin.jobs.store.namespaces import Pair, pair_profiles, warn_of_departed_profiles
from memadmin.jobs.store.owner_checks import may_change_owners, require_right_owners
from memadmin.jobs.store.restored_pairs import RestoredPairs
from memadmin.kinds.shared.unavailable import require_available
from memadmin.kinds.store import Source, Store
from memadmin.model.format_parts import TableOfContents
from memadmin.model.overview import Overview
from memadmin.model.selection import Selection
from memadmin.transfer.by_content.planner import CopyPlanner
from memadmin.transfer.by_origin import copy_only
from memadmin.transfer.by_origin.planner import SyncPlanner
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.by_origin.result import SyncResult
from memadmin.transfer.journal.database import Journal
from memadmin.transfer.journal.job import Job
from memadmin.transfer.journal.pairs import ring_through
from memadmin.transfer.plan.model import Note, NoteKind
from memadmin.transfer.plan.policy import CopyPolicy
from memadmin.transfer.plan.result import Result
from memadmin.transfer.ports import Ports, SystemClock
from memadmin.transfer.run import Hooks, run
from memadmin.transfer.saved_plans import SavedPlanHook


class OneWay(NamedTuple):
    source: Source
    target: Store
    job: Job


@dataclass(frozen=True)
class StoreCopy:
    source: str  # the identities of the stores
    target: str
    creates_target: bool
    lost_fields: tuple[str, ...]
    notes: Sequence[Note]
    result: Result
    filtered: FilterReport
    backup: str | None  # what --backup named, if the run has something to save there

    def notes_of(self, kind: NoteKind) -> list[Note]:
        return [note for note in self.notes if note.kind == kind]

    def to_json(self) -> dict[str, object]:
        return {
            "source": self.source,
            "target": self.target,
            "createsTarget": self.creates_target,
            "lostFields": self.lost_fields,
            **{
                kind: [{"name": note.name, "reason": note.reason} for note in self.notes_of(kind)]
                for kind in get_args(NoteKind)
            },
            **self.filtered.to_json(),
            "backup": self.backup,
            **self.result.to_json(),
        }


def copy_store(
    request: CopyRequest, session: Session, saved_plan: SavedPlanHook | None = None
) -> StoreCopy:
    """Plan or make the copy. Each run compares the source with the target as it is now."""
    policy = request.policy
    deletes = isinstance(policy, CopyPolicy) and (policy.prune or policy.exact)
    source, target = open_stores(
        request, session, deletes=deletes, user_id=request.selection.user_id
    )
    with open_journal(to_change=policy.execute) as journal:
        return _copy(source, target, request, session, journal, saved_plan)


def profiles_to_copy(request: CopyRequest, session: Session) -> list[Pair[Store]]:
    """Pair each profile of the source with the profile of that name in the target namespace."""
    with refusing_a_bad_archive():
        return pair_profiles(
            request.source, request.target, request.profile, request.selection.user_id, session
        )


def copy_profiles(
    pairs: Sequence[Pair[Store]],
    request: CopyRequest,
    session: Session,
    saved_plans: Mapping[str, SavedPlanHook],
) -> list[Run[StoreCopy]]:
    """Plan or make the copy for each pair of profiles. `saved_plans` go by the profile's name.

    The journal treats each pair as it would a copy of that pair alone, so either command can resume
    or undo the other's work.
    """
    with open_journal(to_change=request.policy.execute) as journal:
        if (
            isinstance(request.policy, SyncPolicy)
            and request.source.is_namespace
            and not (request.profile or request.selection.user_id)
        ):
            warn_of_departed_profiles(request.source, request.target, pairs, journal, session)

        def copy_one(pair: Pair[Store]) -> StoreCopy:
            saved_plan = saved_plans.get(pair.name)
            return _copy(pair.source, pair.target, request, session, journal, saved_plan)

        return for_each(
            pairs, copy_one, session, effect_of=lambda done: done.result, skip_empty=True
        )


def _copy(
    source: Source,
    target: Store,
    request: CopyRequest,
    session: Session,
    journal: Journal,
    saved_plan: SavedPlanHook | None,
) -> StoreCopy:
    require_available(source, target)
    with locked_job(journal, source, target) as job:
        hubs.catch_up(source, target, job, journal, request.policy)
        return run_one_way(
            OneWay(source, target, job), request, session, journal, Hooks(saved_plan)
        )


def run_one_way(
    way: OneWay, request: CopyRequest, session: Session, journal: Journal, hooks: Hooks
) -> StoreCopy:
    """Do one run of a job that is locked. The request gives only the policy and the selection."""
    unfiltered, target, job = way
    policy, pool = request.policy, session.pool
    source = source_to_move(unfiltered, target, request.selection, policy, session, journal)
    request = replace(request, selection=source.rules.selection)
    require_right_owners(source, target, job, policy, session)
    if isinstance(policy, CopyPolicy) and policy.prune and not target.traits.assigns_ids:
        session.warn("--prune deletes nothing in this kind of store.")
    ports = Ports(source, target, job, pool, SystemClock(pool.halt))
    require_backup_outside(policy, unfiltered, target)
    if isinstance(policy, SyncPolicy):
        _refuse_a_ring(way, policy, journal)
        if policy.source_may_be_empty or (
            policy.delete
            and not request.selection.is_everything
            and selects_a_synced_memory(request.selection, job)
        ):
            source.rules = replace(source.rules, must_match=False)
    backup = SafetyBackup(policy, target, job, session, erasures_in(target, journal, pool))
    vector_checks.check_before_copying(source, target, policy, session)
    result = _run_and_tell_syncs(ports, request, replace(hooks, back_up=backup.save), journal)
    result = vector_checks.verified(result, source, target, policy)
    if isinstance(policy, SyncPolicy) and policy.two_way:
        sort_out_mixed_copies(source, job)
    if result.began_writing or not hooks.only_if_idle:  # otherwise the real run is yet to come
        result = failing_on_doubt(result, source, session, executed=policy.execute)
    for warning in result.warnings() if isinstance(result, SyncResult) else ():
        session.warn(warning)
    if (
        isinstance(policy, CopyPolicy)
        and policy.restoring
        and not (policy.overwrite or result.error)
    ):
        _warn_of_records_that_differ(result, session)
    if not result.wrote:
        _warn_of_another_programs_database(target, result.target_overview, session)
    warn_of_erased(source, session)
    warn_of_secrets(source, session)
    if not source.stable:
        session.warn("the store was changing while this archive was made (stable: false).")
    left_out = [Note("leftOut", *each) for each in result.source_overview.left_out]
    return StoreCopy(
        source.identity,
        target.identity,
        creates_target=not target.exists,
        lost_fields=tuple(result.lost_fields),
        notes=[
            *result.notes,
            *left_out,
        ],
        result=result,
        filtered=FilterReport.of(source),
        backup=policy.backup if backup.is_needed else None,
    )


def _run_and_tell_syncs(
    ports: Ports, request: CopyRequest, hooks: Hooks, journal: Journal
) -> Result:
    policy = request.policy
    if not (isinstance(policy, CopyPolicy) and policy.restoring):
        return _run(ports, request, hooks)
    with ExitStack() as locks:
        pairs = RestoredPairs(ports, policy, request.selection, journal, locks)
        result = _run(ports, request, replace(hooks, before_writing=pairs.before_writing))
        if result.began_writing:
            with ports.pool.halt.ignored():
                pairs.after_writing()
    return result


def _run(ports: Ports, request: CopyRequest, hooks: Hooks) -> Result:
    """Choose the planner, and run it."""
    policy, source, target = request.policy, ports.source, ports.target
    if isinstance(policy, SyncPolicy):
        return run(SyncPlanner(ports, policy, request.selection), hooks)
    if _places_as_sync(request, source, target):
        as_sync = copy_only.as_sync_policy(policy, target.traits)
        planner = SyncPlanner(ports, as_sync, request.selection, restoring=policy.restoring)
        return copy_only.as_copy_result(run(planner, hooks), executed=policy.execute)
    result = run(CopyPlanner(ports, policy), hooks)
    return replace(result, lost_fields=target.format.reassigned_fields)


def selects_a_synced_memory(selection: Selection, job: Job) -> bool:
    """Whether the selection picks a memory that an earlier run synced.

    That memory may have left the source since. The selection then matches nothing in the source,
    but it is no mistake: the operator wants the copy deleted.
    """
    if selection.is_everything:
        return job.agreements.exist()
    return any(selection.picks(each.source.label) for each in job.agreements.load())


def _refuse_a_ring(way: OneWay, policy: SyncPolicy, journal: Journal) -> None:
    if Allow.RING in policy.allowed or way.job.agreements.exist():
        return
    if between := ring_through(journal, way.job):
        raise Allow.RING.refusal(
            f"{way.source.identity} and {way.target.identity} are synced already, through "
            f"{some(between)}. In a ring of stores, deleted memories come back; "
            "nothing was changed",
            hint="Sync each store with one middle store, and with no other.",
            to="sync them anyway, because one of the other syncs has ended for good",
        )


def _places_as_sync(request: CopyRequest, source: Source, target: Store) -> bool:
    """Whether a copy or a restore should put its memories where `store sync` would."""
    # Between stores of one kind, records are copied as they are. But a record that joins others in
    # the target needs a line in the target's index, and only a sync writes that.
    policy, selection, index = request.policy, request.selection, target.format.index
    if source.format is not target.format or may_change_owners(target, policy):
        return True
    if not isinstance(index, TableOfContents):
        return False
    if policy.overwrite:  # if the source's index comes too, it replaces the target's as it is
        return not any(map(selection.picks_name, index.ids))
    return policy.merge or not selection.is_everything


def _warn_of_another_programs_database(target: Store, seen: Overview, session: Session) -> None:
    """A database with no layout has none of its kind's tables, so it may be the wrong one."""
    if target.exists and seen.left_out and not (seen.layout or target.format.ids_are_paths):
        others = some([omission.name for omission in seen.left_out])
        session.warn(f"the target holds no memories yet, but it does hold other data: {others}.")


def _warn_of_records_that_differ(result: Result, session: Session) -> None:
    if result.differing:
        session.warn(
            f"the target keeps its own version of {some(result.differing, most=20)}. To put the "
            "archive's version in its place, add --overwrite."
        )
