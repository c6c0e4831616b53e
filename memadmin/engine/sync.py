"""One run of a sync. It decides by origin what to change, then takes the steps of a copy."""

from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace

from memadmin.base import logs
from memadmin.base.errors import MemadminError
from memadmin.engine.perform import Performer
from memadmin.engine.ports import Ports
from memadmin.engine.run import (
    BackUp,
    apply_and_verify,
    initial_state,
    record_the_end,
    stopped_before_writing,
)
from memadmin.engine.saved_plans import SavedPlanHook
from memadmin.engine.sync_observer import SyncObserver
from memadmin.formats.base import Record
from memadmin.planning import looking
from memadmin.planning.describe import describe
from memadmin.planning.plan import all_actions
from memadmin.planning.policy import Policy
from memadmin.planning.result import Result
from memadmin.planning.selection import Selection
from memadmin.planning.state import State
from memadmin.planning.steps import CheckWrites, ListSource
from memadmin.planning.sync import copy_only
from memadmin.planning.sync import plan as sync_plan
from memadmin.planning.sync.plan import SyncPlan, origin_of
from memadmin.planning.sync.refusals import refuse_if_unsafe
from memadmin.planning.sync.result import SyncResult


def run_sync(
    ports: Ports,
    policy: Policy,
    selection: Selection,
    *,
    saved_plan: SavedPlanHook | None = None,
    back_up: BackUp | None = None,
) -> Result:
    """Sync from the source, which is only ever read. A failure is in the result, and not raised.

    Without `policy.syncing` this is a copy that places its memories as a sync does.
    """
    policy = policy if policy.syncing else copy_only.as_sync_policy(policy)
    # The steps of a copy need these two to leave the target's own memories alone, and to delete
    # what the sync has decided on. Whether the operator gave --merge is checked apart from them.
    state = initial_state(ports, replace(policy, merge=True, prune=True))
    observer = SyncObserver(state, ports, policy)
    items = _Items(state, ports, observer)
    performer = Performer(state, ports, items.read)
    try:
        performer.perform_all([ListSource()])
        # A selection may pick only memories that have left the source, to delete their copies.
        if state.source.records or (policy.delete and state.source.passed_over):
            performer.perform_all(looking.first_look(state))
            items.plan = observer.plan(selection)
        plan = items.plan
        sync_plan.assign(plan, state)
        state.source.same_as_journal = True  # a sync keeps its own account of the source
        performer.perform_all([_check_writes(plan)])
        if saved_plan:
            saved_plan.observed(state, ports, all_actions(state))
        refuse_if_unsafe(state, plan, policy)
        if state.outdated:
            ports.target.require_right_to_delete()
        if back_up:
            back_up(_to_be_lost(plan))
        if not policy.execute:
            return _with_sync(describe(state, unrelated=(), finished=True), plan, state)
        digest = saved_plan.digest if saved_plan else None
        run = ports.job.begin_run("sync" if policy.syncing else "copy", plan_digest=digest)
        state.begin_run(run)
        ports.job.synced.save(sync_plan.to_save_before(plan), run=run)
    except (Exception, KeyboardInterrupt) as raised:
        error = stopped_before_writing(raised, performer, ports)
        result = replace(describe(state, unrelated=(), finished=False), error=error)
        return _with_sync(result, items.plan, state)

    with ports.pool.halt.gracefully():
        result = _with_sync(apply_and_verify(state, performer, ports, ()), plan, state)
        try:
            ports.job.synced.save(sync_plan.to_save_after(plan, state), run=run)
            sync_plan.require_all_done(result.sync or SyncResult())
        except MemadminError as error:
            result = replace(result, outcome=None, error=result.error or error)
        result = record_the_end(result, state, ports, may_be_final=False)
    logs.event("sync-ended", status=result.exit_status, copied=result.copied)
    return result


def _check_writes(plan: SyncPlan) -> CheckWrites:
    """A record that travels whole has its own id as its origin."""
    kept_id = [copy.target_id == each.origin for each in plan.decisions for copy in each.way]
    return CheckWrites(len(kept_id), any_rebuilt=not all(kept_id))


def _with_sync(result: Result, plan: SyncPlan, state: State) -> Result:
    result = replace(result, unrelated=plan.unrelated, sync=sync_plan.describe(plan, state))
    if state.policy.syncing:
        return result
    return copy_only.in_the_counts_of_a_copy(result, state.policy)


def _to_be_lost(plan: SyncPlan) -> Mapping[str, bytes]:
    """Return the listed records that will be overwritten or deleted, with their fingerprints."""
    return {
        link.target_id: link.fingerprint
        for decision in plan.decisions
        for link in (*decision.overwrite, *decision.delete)
        if link.status == "active"
    }


class _Items:
    """Makes each item's record again just before it is written, so that no text is kept."""

    def __init__(self, state: State, ports: Ports, observer: SyncObserver) -> None:
        self.plan = SyncPlan()
        self._state = state
        self._ports = ports
        self._observer = observer

    def read(self, ids: Sequence[str]) -> Generator[tuple[str, Record, bytes], None, None]:
        source = self._state.source
        with closing(self._records(ids)) as records:
            for item_id, record in self._ports.pool.watch(records, len(ids)):
                fingerprint = source.items[item_id].fingerprint
                if record and fingerprint:
                    yield item_id, record, fingerprint
                else:  # it has changed in the source since it was read
                    source.unreadable.add(item_id)

    def _records(self, ids: Sequence[str]) -> Generator[tuple[str, Record | None], None, None]:
        held_in = {
            each.origin: tuple(record.id for record in each.after.records)
            for each in self.plan.decisions
            if each.way and each.after and each.origin not in self._observer.ready_made
        }
        needs = [held_in.get(origin_of(item_id), ()) for item_id in ids]
        # Neighbours are often the parts of one memory, or the memories of one record.
        to_read = (
            record_id
            for before, need in zip([(), *needs], needs, strict=False)
            if need != before
            for record_id in need
        )
        current: tuple[str, ...] = ()
        records: list[Record] = []
        made: tuple[str | None, dict[bytes | None, Record]] = None, {}
        with closing(self._ports.pool.read_each(self._ports.source, to_read)) as reading:
            for item_id, need in zip(ids, needs, strict=True):
                if need != current:
                    current, records = need, [each for _ in need if (each := next(reading)[1])]
                if not need:
                    yield item_id, self._from_elsewhere(item_id)
                    continue
                if made[0] != (origin := origin_of(item_id)):
                    made = origin, self._placed(records, origin)
                yield item_id, made[1].get(self._state.source.items[item_id].fingerprint)

    def _placed(self, records: Sequence[Record], origin: str) -> dict[bytes | None, Record]:
        fingerprint = self._ports.job.fingerprint
        candidates = self._observer.placer.candidates(records, origin)
        return {fingerprint(bytes.fromhex(record.version)): record for record in candidates}

    def _from_elsewhere(self, item_id: str) -> Record | None:
        """Return a record that is not made from the source alone."""
        if record := self._observer.ready_made.get(item_id):
            return record
        # Then it is an earlier copy that is hidden, and has to be written again.
        fingerprint = self._state.source.items[item_id].fingerprint
        for link in self._state.target.with_status("hidden", "replaced", "active"):
            if link.fingerprint == fingerprint:
                return self._ports.target.recall(link.target_id, tries=None)
        return None
