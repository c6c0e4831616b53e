"""Reads what a sync needs to know from both stores, and has the planner decide."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import closing
from datetime import UTC, datetime
from functools import cached_property

from memadmin.kinds.store import Source
from memadmin.model.record import Record
from memadmin.model.selection import Selection
from memadmin.model.spellings import Spellings
from memadmin.model.tool_files import is_tool_file
from memadmin.transfer.by_origin import copy_only, recognising, two_way
from memadmin.transfer.by_origin.deciding import Decider
from memadmin.transfer.by_origin.holdings import Holdings
from memadmin.transfer.by_origin.index_reader import SyncIndexes, indexes_of_the_target
from memadmin.transfer.by_origin.model import Copy, SourceMemory, SourceView, Synced, TargetView
from memadmin.transfer.by_origin.old_copies import old_copy_finder
from memadmin.transfer.by_origin.placing import Placer
from memadmin.transfer.by_origin.plan import SyncPlan, origin_of
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.by_origin.reading import SourceMemories, unchanged_origins
from memadmin.transfer.plan.model import Item, Link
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

    @cached_property
    def journal(self) -> Mapping[str, Synced]:
        saved = self._ports.job.synced.load()
        if self._ports.target.exists:
            return saved
        # Nobody has deleted the copies one by one. The whole store has gone, so start again.
        return {origin: synced._replace(fingerprint=None) for origin, synced in saved.items()}

    @cached_property
    def placer(self) -> Placer:
        source, target = self._ports.source, self._ports.target
        theirs = self._state.target.links if target.format.ids_are_paths else ()
        return Placer(
            source.site,
            target.site,
            spellings=Spellings(ours=self._state.source.records, theirs=theirs),
            own_indexes=indexes_of_the_target(self._state, self._ports, self.journal),
            source_assigns_ids=source.traits.assigns_ids,
            target_assigns_ids=target.traits.assigns_ids,
        )

    def plan(self, selection: Selection) -> SyncPlan:
        state, policy = self._state, self._policy
        opposite = two_way.OppositeSync(
            self._ports.job.synced.load_opposite(), self.journal, self.placer
        )
        holdings = Holdings(state.target, self.journal)
        source = self._read_source(holdings, also=opposite.overtaken)
        self.ready_made = source.placed
        indexes = SyncIndexes(state, self._ports, self.placer, policy)
        indexes.leave_out_those_of_the_source(source, self.journal)
        if opposite.exists:
            self.journal = opposite.brought_up_to_date(source)
            holdings = Holdings(state.target, self.journal)
        journal, unknown = self.journal, holdings.unknown()
        unmatched = recognising.without_a_copy(source, journal, holdings)
        to_read = recognising.records_to_read(
            source, journal, holdings, unmatched, state.target.traits, policy
        )
        target = recognising.view_of_target(
            self._read(self._ports.target, to_read), self.placer.target
        )
        counterparts = recognising.counterparts(unmatched, target, holdings)
        edited = recognising.edited_originals(source, journal, counterparts, target, holdings)
        for origin, target_id in edited.items():
            self._aim_at_original(source.read[origin], target_id)
        decider = Decider(
            journal,
            holdings,
            target,
            policy,
            counterparts=counterparts,
            earlier_copies=self._earlier_copies(unknown),
        )
        untouched, decisions = decider.decide(source, selection)
        plan = SyncPlan(
            journal,
            untouched=untouched,
            decisions=decisions,
            source_has_memories=bool(source.read or source.unchanged)
            or self._has_unselected(selection),
            lost_fields=sorted(source.lost_fields),
        )
        plan.opposite_origins = opposite.origins_there(plan.decisions)
        if not journal:  # a first run, so every memory has a decision
            # A record does not call for --merge if the source has an unselected one of its name.
            unselected = state.source.overview.held_back if self.placer.same_format else set()
            unknown = [link for link in unknown if link.target_id not in unselected]
            plan.unrelated = recognising.unrelated(unknown, plan.decisions, counterparts, target)
            if plan.unrelated and self._has_unselected(selection):
                explained = set(self._copies_of_the_unselected(target, holdings))
                plan.unrelated = [each for each in plan.unrelated if each not in explained]
        if policy.only_creates:
            copy_only.limit(plan, policy)
        state.source.notes = [*source.notes, *decider.notes, *plan.left_as_they_are]
        plan.rebuilds_any = any(
            each.way and each.origin in source.rebuilt for each in plan.decisions
        )
        self._claim_vacant_places(plan, target)
        self.ready_made |= indexes.plan_changes(plan, source)
        plan.advice = indexes.advice(plan, source, holdings)
        return plan

    def copies_of_what_the_source_has(self) -> set[bytes]:
        """Return the fingerprints of the copies whose memory the source has, in any version."""
        source = self._read_source(Holdings(self._state.target, self.journal), also=set())
        origins = source.read.keys() | source.unchanged | source.held_back
        ways = [self.journal[origin].copies for origin in origins if origin in self.journal]
        ways += (memory.old_copies for memory in source.read.values())
        return {copy.fingerprint for way in ways for copy in way}

    def _read_source(self, holdings: Holdings, *, also: Set[str]) -> SourceView:
        """Read the records that have changed since the last sync, and `also` those origins'."""
        state, ports, journal = self._state, self._ports, self.journal
        records = state.source.records
        unchanged: set[str] = set()
        if self._policy.verify != "full":
            lacking = journal.values() if self._policy.recreate else ()
            but_not = {each.origin for each in lacking if not holdings.has_all(each.copies)}
            if self._policy.on_conflict == "source":
                but_not |= {each.origin for each in journal.values() if each.is_in_dispute}
            unchanged = unchanged_origins(journal, records, but_not=but_not.union(also))
        # Walking the journal in its own order is quicker than looking up each of `unchanged`.
        covered = {
            record.id
            for origin, synced in journal.items()
            if origin in unchanged
            for record in synced.records
        }
        ids = [record_id for record_id in records if record_id not in covered]
        memories = SourceMemories(
            self.placer,
            self._policy,
            journal,
            records,
            unchanged=unchanged,
            find_old_copy=old_copy_finder(ports, holdings) if ids else None,
            fingerprint=ports.job.fingerprint,
            obstacle=self._obstacle,
            now=datetime.fromtimestamp(state.now, UTC),
        )
        with closing(ports.pool.read_each(ports.source, ids)) as reading:
            for record_id, record in ports.pool.watch(reading, len(ids)):
                if record is None:
                    memories.add_missing(record_id)
                    continue
                fingerprint = ports.job.fingerprint(ports.source.content_hash(record))
                records[record_id] = Item(record_id, records[record_id].version, fingerprint)
                memories.add(record)
        state.source_was_read = bool(ids)
        overview = state.source.overview
        return memories.view(overview.held_back, {each.name for each in overview.left_out})

    def _has_unselected(self, selection: Selection) -> bool:
        held_back = self._state.source.overview.held_back
        return not selection.is_everything and not all(map(is_tool_file, held_back))

    def _copies_of_the_unselected(self, target: TargetView, holdings: Holdings) -> Iterator[str]:
        """Read the records that were held back, and yield the ids of their copies."""
        source, origins = self._ports.source, set[str]()
        find_old_copy = old_copy_finder(self._ports, holdings)
        for record in self._read(source, list(self._state.source.overview.held_back)):
            origins.update(memory.first_origin for memory in self.placer.source.memories(record))
            for old in source.site.old_texts(record) if find_old_copy else ():
                if find_old_copy and (copy := find_old_copy(old)):
                    yield from (link.target_id for link in holdings.records_of(copy))
        for memory in target.memories:
            if memory.first_origin in origins:
                yield from memory.target_ids

    def _aim_at_original(self, memory: SourceMemory, target_id: str) -> None:
        """Have an edited copy change only the text of its original, if the target allows it."""
        ports = self._ports
        records = list(self._read(ports.source, [each.id for each in memory.records]))
        for original in self._read(ports.target, [target_id]):
            if edited := self.placer.original_with_text_of(original, records, memory.origin):
                place = "" if ports.target.traits.assigns_ids else edited.id
                fingerprint = ports.job.fingerprint(bytes.fromhex(edited.version))
                memory.ways = [(Copy(place, fingerprint),)]
                self.ready_made[fingerprint] = edited

    def _obstacle(self, record: Record) -> str | None:
        is_new = record.id not in self._state.target.links
        obstacle = self._ports.target.obstacle
        return obstacle(record) if obstacle and is_new else None

    def _read(self, store: Source, ids: Sequence[str]) -> Iterator[Record]:
        with closing(self._ports.pool.read(store, ids)) as records:
            yield from self._ports.pool.watch(records, len(ids))

    def _earlier_copies(self, unknown: Iterable[Link]) -> dict[str, list[Link]]:
        indexes = self.placer.target_format.index_ids
        copies = [link for link in unknown if link.role == "copy" and link.target_id not in indexes]
        names = (
            self._ports.job.source_ids_of({each.fingerprint for each in copies}) if copies else {}
        )
        by_name: dict[str, list[Link]] = {}
        for link in copies:
            if name := names.get(link.fingerprint):
                by_name.setdefault(origin_of(name), []).append(link)
        return by_name

    def _claim_vacant_places(self, plan: SyncPlan, target: TargetView) -> None:
        """A place that was empty holds nothing of the owner's, so an undo may delete it."""
        for decision in plan.decisions if target.vacant else ():
            for link in decision.overwrite:
                if link.target_id in target.vacant:
                    link.role = "copy"
                    self._state.target.keep(link)
