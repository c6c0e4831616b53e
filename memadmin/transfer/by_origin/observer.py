"""Makes a sync's plan: it looks at the source, then at the target, and has each memory decided."""

from collections.abc import Iterator
from functools import partial

from memadmin.model.record import Record
from memadmin.model.selection import Selection
from memadmin.model.tool_files import is_tool_file
from memadmin.transfer.by_origin import copy_only, lost_stores, recognising
from memadmin.transfer.by_origin.copies import CopyChooser
from memadmin.transfer.by_origin.deciding import Decider
from memadmin.transfer.by_origin.departures import Departures
from memadmin.transfer.by_origin.erased_in_target import ErasedInTarget
from memadmin.transfer.by_origin.holdings import Holdings
from memadmin.transfer.by_origin.index_reader import (
    SyncIndexes,
)
from memadmin.transfer.by_origin.model import TargetView
from memadmin.transfer.by_origin.old_copies import old_copy_finder
from memadmin.transfer.by_origin.placing import Placer
from memadmin.transfer.by_origin.plan import SyncPlan
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.by_origin.source_observer import SourceObserver
from memadmin.transfer.by_origin.target_observer import TargetObserver
from memadmin.transfer.by_origin.versions import Versions
from memadmin.transfer.filtered.source import FilteredSource
from memadmin.transfer.journal.pairs import copies_that_other_syncs_need
from memadmin.transfer.plan.state import State
from memadmin.transfer.ports import Ports


class SyncObserver:
    """Use it once both stores have been listed."""

    def __init__(self, state: State, ports: Ports, policy: SyncPolicy) -> None:
        self._state = state
        self._ports = ports
        self._policy = policy
        # The records to write that need no further read of the source, by fingerprint.
        self.ready_made: dict[bytes, Record] = {}
        self._source = SourceObserver(state, ports, policy)

    @property
    def placer(self) -> Placer:
        return self._source.placer

    def plan(self, selection: Selection) -> SyncPlan:
        state, policy = self._state, self._policy
        source = self._source.look()
        journal, resumed = self._source.journal, self._source.resumed()
        self.ready_made = source.placed
        versions = Versions(self._ports, self.placer, self.ready_made, policy, selection)
        holdings = Holdings(state.target, journal)
        holdings.count_as_known(held for each in resumed.values() for held in each)
        unknown = holdings.unknown()
        in_target = TargetObserver(state, self._ports, policy, journal)
        target, counterparts = in_target.look(source, holdings)
        index_ids = {*self.placer.source_format.index_ids, *self.placer.target_format.index_ids}
        lost = lost_stores.lost_store(journal, source, holdings, index_ids)
        if lost and policy.recreate and (lost.role == "target" or policy.two_way):
            journal, lost = lost_stores.to_fill_again(journal, lost.role), None
            in_target = TargetObserver(state, self._ports, policy, journal)
        departures = Departures(self._ports, journal, source, holdings, selection)
        if lost and (policy.only_creates or departures.were_moved(lost)):
            lost = None
        went_back = None
        if self._source.goes_both_ways and (policy.delete or policy.recreate):
            went_back = departures.went_back()
        if went_back and policy.recreate and policy.two_way:
            lacking = {e: journal[e] for e in (*went_back.missing, *index_ids) if e in journal}
            journal, went_back = {**journal, **lost_stores.to_fill_again(lacking, "source")}, None
            in_target = TargetObserver(state, self._ports, policy, journal)
        if chosen := departures.chosen_versions:  # each is an edit, though it was replaced once
            journal = {**journal, **{e: journal[e].forgetting_replaced_versions() for e in chosen}}
        has_memories = bool(source.read or source.unchanged)  # before indexes take some of them
        indexes = SyncIndexes(state, self._ports, self.placer, policy)
        of_indexes = []
        if self._source.goes_both_ways:
            of_indexes = indexes.decide_about_shared(source, journal, selection, versions)
        indexes.leave_out_those_of_the_source(source, journal)
        indexes.gather_entries(source, journal, versions)
        in_target.aim_at_originals(source, target, counterparts, holdings, versions)
        copies = CopyChooser(
            journal,
            holdings,
            target,
            policy,
            counterparts=counterparts,
            earlier=in_target.earlier_copies(unknown, resumed, holdings),
            of_other_sources=partial(copies_that_other_syncs_need, self._ports.job),
        )
        decider = Decider(
            journal,
            source,
            holdings,
            target,
            policy,
            copies=copies,
            versions=versions,
            erased=ErasedInTarget(self._ports, holdings),
            index_ids=self.placer.source_format.index_ids,
            goes_both_ways=self._source.goes_both_ways,
        )
        untouched, decisions = decider.decide(selection, but_not=indexes.shared_origins)
        plan = SyncPlan(
            journal,
            self._source.stored,
            untouched=untouched,
            decisions=[*decisions, *of_indexes],
            source_has_memories=has_memories
            or any(note.kind == "withheld" for note in source.notes)
            or self._has_unselected(selection),
            edits_look_like_deletions=self.placer.source_format.edit_changes_id,
            resumed=resumed,
            lost=lost,
            went_back=went_back if policy.delete else None,
            count_moved=departures.count_moved,
            lost_fields=sorted(source.lost_fields),
        )
        if unknown and not journal:  # a first run, so every memory has a decision
            # A record does not call for --merge if the source has an unselected one of its name.
            unselected = state.source.overview.held_back if self.placer.same_format else set()
            unknown = [link for link in unknown if link.target_id not in unselected]
            plan.unrelated = recognising.unrelated(unknown, plan.decisions, counterparts, target)
            if isinstance(store := self._ports.source, FilteredSource):
                others = set(store.others_in(self._ports.target, plan.unrelated))
                plan.unrelated = [each for each in plan.unrelated if each not in others]
            if plan.unrelated and self._has_unselected(selection):
                explained = set(self._copies_of_the_unselected(target, holdings))
                plan.unrelated = [each for each in plan.unrelated if each not in explained]
        if policy.only_creates:
            copy_only.limit(plan, policy, source.completed_indexes)
        state.source.notes = [*source.notes, *decider.notes, *plan.left_as_they_are]
        plan.rebuilds_any = any(
            each.way and each.origin in source.rebuilt for each in plan.decisions
        )
        in_target.claim_vacant_places(plan, target)
        self.ready_made |= indexes.plan_changes(plan, source)
        plan.advice = indexes.advice(plan, source, holdings)
        return plan

    def _has_unselected(self, selection: Selection) -> bool:
        held_back = self._state.source.overview.held_back
        return not selection.is_everything and not all(map(is_tool_file, held_back))

    def _copies_of_the_unselected(self, target: TargetView, holdings: Holdings) -> Iterator[str]:
        """Read the records that were held back, and yield the ids of their copies."""
        source, origins = self._ports.source, set[str]()
        find_old_copy = old_copy_finder(self._ports, holdings)
        for record in self._ports.pool.read_watched(
            source, list(self._state.source.overview.held_back)
        ):
            origins.update(memory.first_origin for memory in self.placer.source.memories(record))
            for old in source.site.old_texts(record) if find_old_copy else ():
                if find_old_copy and (copy := find_old_copy(old)):
                    yield from (link.target_id for link in holdings.records_of(copy))
        for memory in target.memories:
            if memory.first_origin in origins:
                yield from memory.target_ids
