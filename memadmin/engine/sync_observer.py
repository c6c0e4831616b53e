"""Reads what a sync needs to know from both stores, and has the planner decide."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import closing
from datetime import UTC, datetime
from functools import cached_property

from memadmin.engine.ports import Ports
from memadmin.formats.base import Record
from memadmin.formats.spellings import Spellings
from memadmin.formats.tool_files import is_tool_file
from memadmin.planning.model import Item, Link, Overwrite
from memadmin.planning.policy import Policy
from memadmin.planning.selection import Selection
from memadmin.planning.state import State
from memadmin.planning.sync import copy_only, recognising, source_indexes, two_way
from memadmin.planning.sync.deciding import Decider
from memadmin.planning.sync.holdings import Holdings
from memadmin.planning.sync.indexes import added_and_removed
from memadmin.planning.sync.model import Copy, SourceMemory, SourceView, Synced, TargetView
from memadmin.planning.sync.placing import Placer
from memadmin.planning.sync.plan import IndexChange, SyncPlan, origin_of
from memadmin.planning.sync.reading import SourceMemories, unchanged_origins
from memadmin.stores.base import Source


class SyncObserver:
    """Use it once both stores have been listed."""

    def __init__(self, state: State, ports: Ports, policy: Policy) -> None:
        self._state = state
        self._ports = ports
        self._policy = policy
        # The indexes and the edited originals to write, by the id of the item for each.
        self.ready_made: dict[str, Record] = {}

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
        placement = target.placement()
        theirs = self._state.target.links if target.format.ids_are_paths else ()
        return Placer(
            (source.format, source.placement()),
            (target.format, placement),
            spellings=Spellings(ours=self._state.source.records, theirs=theirs),
            own_indexes=set(filter(self._is_targets_own, placement.index_ids)),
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
        source_indexes_by_id = self._leave_out_indexes(source)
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
        plan = SyncPlan(
            journal,
            decider.decide(source, selection),
            source_has_memories=bool(source.read or source.unchanged)
            or self._has_unselected(selection),
            lost_fields=sorted(source.lost_fields),
        )
        if not journal:
            plan.unrelated = recognising.unrelated(unknown, plan.decisions, counterparts, target)
        if not policy.syncing:
            copy_only.limit(plan, policy)
        state.source.notes = [*source.notes, *decider.notes, *plan.left_as_they_are]
        self._claim_vacant_places(plan, target)
        self._plan_indexes(plan, source, source_indexes_by_id)
        return plan

    def origins_in_source(self) -> set[str]:
        source = self._read_source(Holdings(self._state.target, self.journal), also=set())
        return source.read.keys() | source.unchanged | source.held_back

    def _read_source(self, holdings: Holdings, *, also: Set[str]) -> SourceView:
        """Read the records that have changed since the last sync, and `also` those origins'."""
        state, ports, journal = self._state, self._ports, self.journal
        records = state.source.records
        unchanged: set[str] = set()
        if self._policy.verify != "full":
            lacking = journal.values() if self._policy.recreate else ()
            but_not = {each.origin for each in lacking if not holdings.has_all(each.copies)}
            unchanged = unchanged_origins(journal, records, but_not=but_not.union(also))
        covered = {record.id for each in unchanged for record in journal[each].records}
        memories = SourceMemories(
            self.placer,
            self._policy,
            journal,
            records,
            unchanged=unchanged,
            find_copies=not ports.target.format.copy_places_as_sync and bool(holdings.unknown()),
            fingerprint=ports.job.fingerprint,
            obstacle=self._obstacle,
            now=datetime.fromtimestamp(state.now, UTC),
        )
        ids = [record_id for record_id in records if record_id not in covered]
        with closing(ports.pool.read_each(ports.source, ids)) as reading:
            for record_id, record in ports.pool.watch(reading, len(ids)):
                if record is None:
                    memories.add_missing(record_id)
                    continue
                fingerprint = ports.job.fingerprint(ports.source.content_hash(record))
                records[record_id] = Item(record_id, records[record_id].version, fingerprint)
                memories.add(record)
        state.source_was_read = bool(ids)
        return memories.view(
            ports.source.passed_over, {each.name for each in ports.source.left_out}
        )

    def _has_unselected(self, selection: Selection) -> bool:
        passed_over = self._ports.source.passed_over
        return not selection.is_everything and not all(map(is_tool_file, passed_over))

    def _aim_at_original(self, memory: SourceMemory, target_id: str) -> None:
        """Have an edited copy change only the text of its original, if the target allows it."""
        ports = self._ports
        records = list(self._read(ports.source, [each.id for each in memory.records]))
        for original in self._read(ports.target, [target_id]):
            if edited := self.placer.original_with_text_of(original, records, memory.origin):
                place = "" if ports.target.traits.assigns_ids else edited.id
                memory.ways = [(Copy(place, ports.job.fingerprint(bytes.fromhex(edited.version))),)]
                self.ready_made[memory.origin] = edited

    def _obstacle(self, record: Record) -> str | None:
        is_new = record.id not in self._state.target.links
        return self._ports.target.obstacle(record) if is_new else None

    def _read(self, store: Source, ids: Sequence[str]) -> Iterator[Record]:
        with closing(self._ports.pool.read(store, ids)) as records:
            yield from self._ports.pool.watch(records, len(ids))

    def _earlier_copies(self, unknown: Iterable[Link]) -> dict[str, list[Link]]:
        indexes = self.placer.target.index_ids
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

    def _is_targets_own(self, index_id: str) -> bool:
        """Whether the target has this index, and it is not a copy of the source's."""
        link, source = self._state.target.links.get(index_id), self._ports.source
        copies = self.journal[index_id].copies if index_id in self.journal else ()
        if link is None or any(copy.target_id == index_id for copy in copies):
            return False
        ids = [index_id] if index_id in self._state.source.records else []
        hashes = (source.content_hash(record) for record in self._read(source, ids))
        return link.fingerprint not in map(self._ports.job.fingerprint, hashes)

    def _leave_out_indexes(self, source: SourceView) -> dict[str, Record]:
        """Leave out the source's indexes, and return each as the beginning of the target's."""
        placer, source_indexes_by_id = self.placer, {}
        for index_id in filter(source.read.__contains__, placer.target.index_ids):
            memory, link = source.read[index_id], self._state.target.links.get(index_id)
            synced = self.journal.get(index_id)
            if source_indexes.stays_a_memory(memory, synced, link, same_format=placer.same_format):
                continue
            records = list(self._read(self._ports.source, [each.id for each in memory.records]))
            if index := source_indexes.as_target_index(index_id, records, placer):
                source_indexes.leave_out(index_id, source)
                placer.own_indexes |= {index_id}
                source_indexes_by_id[index_id] = index
        return source_indexes_by_id

    def _plan_indexes(
        self, plan: SyncPlan, source: SourceView, source_indexes_by_id: Mapping[str, Record]
    ) -> None:
        placer, links, target = self.placer, self._state.target.links, self._ports.target
        ids = placer.target.index_ids
        indexes = {each.id: each for each in self._read(target, [i for i in ids if i in links])}
        added, removed = added_and_removed(plan, source, links) if ids else ([], [])
        edited = {each.origin for each in plan.decisions if each.verdict == "stands"}
        changes = []
        for index_id in ids if added or removed else ():
            # Within one kind the source's own index travels, unless the target has made its own.
            if placer.same_format and index_id not in placer.own_indexes | edited:
                continue
            old = indexes.get(index_id)
            listed = [each for each in added if each.target_id not in ids]
            of_source = None if old else source_indexes_by_id.get(index_id)
            new = placer.target.update_index(index_id, old or of_source, listed, removed)
            if new := new or of_source:
                fingerprint = self._ports.job.fingerprint
                change = IndexChange(
                    Copy(index_id, fingerprint(bytes.fromhex(new.version))),
                    Overwrite(index_id, fingerprint(target.content_hash(old)), is_index=True)
                    if old
                    else None,
                )
                changes.append(change)
                indexes[index_id] = self.ready_made[change.item_id] = new
        plan.index_changes = changes
        if placer.same_format:  # then an index that travels is the source's
            travelling = [each for each in ids if each in source.read and each not in edited]
            indexes |= {each.id: each for each in self._read(self._ports.source, travelling)}
        copies = [
            copy.target_id
            for each in plan.decisions
            if each.after and (each.verdict != "stands")
            for copy in each.after.copies
        ]
        plan.advice = list(placer.target.advice(copies, list(indexes.values()))) if copies else []
