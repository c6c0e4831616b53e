"""Reads what a sync needs to know from both stores, and has the planner decide."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from datetime import UTC, datetime
from functools import cache, cached_property, partial

from memadmin.kinds.store import Source, Store
from memadmin.model.format_parts import TableOfContents
from memadmin.model.record import Record
from memadmin.model.selection import Selection
from memadmin.model.spellings import Spellings
from memadmin.model.tool_files import is_tool_file
from memadmin.transfer.by_origin import copy_only, lost_stores, matching, recognising, resuming
from memadmin.transfer.by_origin.copies import CopyChooser
from memadmin.transfer.by_origin.deciding import Decider
from memadmin.transfer.by_origin.holdings import Holdings
from memadmin.transfer.by_origin.index_reader import (
    SyncIndexes,
    indexes_of_the_target,
    origin_of_index,
)
from memadmin.transfer.by_origin.lost_stores import Lost
from memadmin.transfer.by_origin.model import SourceView, TargetMemory, TargetView
from memadmin.transfer.by_origin.old_copies import old_copy_finder
from memadmin.transfer.by_origin.placing import Placer
from memadmin.transfer.by_origin.plan import SyncPlan, origin_of
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.by_origin.reading import SourceMemories, unchanged_origins
from memadmin.transfer.by_origin.versions import Versions
from memadmin.transfer.filtered import FilteredSource
from memadmin.transfer.journal.pairs import copies_that_other_syncs_need
from memadmin.transfer.plan.agreement import Agreement, Held, fingerprints_of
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
        self._stored: Mapping[str, Agreement] = {}  # the journal's agreements, by origin
        self._journal: Mapping[str, Agreement] = {}  # the same, as this run decides by them
        self._resumed: dict[int | None, Sequence[Held]] = {}  # leftovers, by the agreement's number

    @cached_property
    def _goes_both_ways(self) -> bool:
        policy, agreements = self._policy, self._ports.job.agreements
        return policy.two_way or (not policy.only_creates and agreements.are_synced_back())

    @cached_property
    def placer(self) -> Placer:
        source, target = self._ports.source, self._ports.target
        theirs = self._state.target.links if target.format.ids_are_paths else ()
        return Placer(
            source.site,
            target.site,
            spellings=Spellings(ours=self._state.source.records, theirs=theirs),
            own_indexes=indexes_of_the_target(self._state, self._ports, self._journal)
            | self._shared_indexes().keys(),
            source_assigns_ids=source.traits.assigns_ids,
            target_assigns_ids=target.traits.assigns_ids,
        )

    def plan(self, selection: Selection) -> SyncPlan:
        state, policy = self._state, self._policy
        source = self._look_at_source()
        self.ready_made = source.placed
        versions = Versions(self._ports, self.placer, self.ready_made)
        holdings = Holdings(state.target, self._journal)
        holdings.count_as_known(held for each in self._resumed.values() for held in each)
        unknown = holdings.unknown()
        target, counterparts = self._look_at_target(source, holdings)
        lost = self._lost_store(source, holdings)
        journal = self._journal
        resumed = {
            origin: self._resumed[agreed.number]
            for origin, agreed in (journal.items() if self._resumed else ())
            if agreed.number in self._resumed
        }
        has_memories = bool(source.read or source.unchanged)  # before indexes take some of them
        indexes = SyncIndexes(state, self._ports, self.placer, policy)
        of_indexes = []
        if self._goes_both_ways:
            of_indexes = indexes.decide_about_shared(source, journal, selection, versions)
        indexes.leave_out_those_of_the_source(source, journal)
        indexes.gather_entries(source, journal, versions)
        self._aim_at_originals(source, target, counterparts, holdings, versions)
        copies = CopyChooser(
            journal,
            holdings,
            target,
            policy,
            counterparts=counterparts,
            earlier=self._earlier_copies(unknown, resumed, holdings),
            of_other_sources=partial(copies_that_other_syncs_need, self._ports.job),
        )
        decider = Decider(
            journal,
            holdings,
            target,
            policy,
            copies=copies,
            versions=versions,
            goes_both_ways=self._goes_both_ways,
        )
        untouched, decisions = decider.decide(source, selection, but_not=indexes.shared_origins)
        plan = SyncPlan(
            journal,
            self._stored,
            untouched=untouched,
            decisions=[*decisions, *of_indexes],
            source_has_memories=has_memories
            or any(note.kind == "withheld" for note in source.notes)
            or self._has_unselected(selection),
            resumed=resumed,
            lost=lost,
            lost_fields=sorted(source.lost_fields),
        )
        if not journal:  # a first run, so every memory has a decision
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
        source, journal = self._look_at_source(), self._journal
        origins = source.read.keys() | source.unchanged | source.held_back
        agreed = [journal[origin] for origin in origins if origin in journal]
        ways = [(*each.copies, *self._resumed.get(each.number, ())) for each in agreed]
        ways += (memory.old_copies for memory in source.read.values())
        return {copy.fingerprint for way in ways for copy in way}

    # The source

    def _look_at_source(self) -> SourceView:
        """Load the agreements, read what has changed since, and match the two."""
        loaded = self._ports.job.agreements.load()
        self._journal = matching.by_origin(map(self._resuming(), loaded))
        source = self._read_source(Holdings(self._state.target, self._journal))
        self._journal = matching.following_records(self._journal, source)
        matching.hold_back_unfinished(self._journal, source)
        if self._policy.delete and self._ports.source.traits.assigns_ids:
            source.held_back.update(self._only_out_of_sight(source))
        by_number = {each.number: each for each in loaded} if self._resumed else {}
        self._stored = {
            origin: by_number.get(each.number, each) for origin, each in self._journal.items()
        }
        return source

    def _resuming(self) -> Callable[[Agreement], Agreement]:
        holdings = Holdings(self._state.target, {})
        stored_by = cache(self._ports.job.agreements.stored_by)

        def resumed(agreed: Agreement) -> Agreement:
            under_way = agreed.under_way
            if under_way is None or under_way.towards == "source":
                return agreed
            agreed, self._resumed[agreed.number] = resuming.resume(
                agreed, under_way, holdings, stored_by(under_way.run)
            )
            return agreed

        return resumed

    def _read_source(self, holdings: Holdings) -> SourceView:
        """Read the records that have changed since the last sync."""
        state, ports, journal = self._state, self._ports, self._journal
        records = state.source.records
        unchanged: set[str] = set()
        if self._policy.verify != "full":
            unchanged = unchanged_origins(
                journal, records, but_not=set(self._to_read_anyway(holdings))
            )
        # Walking the journal in its own order is quicker than looking up each of `unchanged`.
        covered = {
            record.id
            for origin, agreed in journal.items()
            if origin in unchanged
            for record in agreed.source.records
        }
        ids = [record_id for record_id in records if record_id not in covered]
        if self._policy.delete and ports.target.count_as_deleted:
            ports.target.count_as_deleted(self._copies_of_departed_records())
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
        state.source_was_read = bool(ids)
        while ids:
            with closing(ports.pool.read_each(ports.source, ids)) as reading:
                for record_id, record in ports.pool.watch(reading, len(ids)):
                    if record is None:
                        memories.add_missing(record_id)
                        continue
                    fingerprint = ports.job.fingerprint(ports.source.content_hash(record))
                    records[record_id] = Item(record_id, records[record_id].version, fingerprint)
                    memories.add(record)
            ids = memories.claimed_again()
        overview = state.source.overview
        return memories.view(overview.held_back, {each.name for each in overview.left_out})

    def _to_read_anyway(self, holdings: Holdings) -> Iterator[str]:
        """Yield the origins that may have to be written although the source has not changed."""
        policy, indexes = self._policy, self._shared_indexes().values()
        for origin, agreed in self._journal.items():
            if (
                agreed.number in self._resumed
                or (policy.on_conflict == "source" and agreed.target.standing == "won")
                or ((policy.recreate or origin in indexes) and not holdings.has_all(agreed.copies))
            ):
                yield origin

    def _copies_of_departed_records(self) -> Iterator[str]:
        source = self._state.source
        present = source.records.keys() | source.held_back
        for agreed in self._journal.values():
            ids = {record.id for record in agreed.source.records}
            if agreed.source.standing != "absent" and ids.isdisjoint(present):
                yield from (copy.id for copy in agreed.copies)

    def _shared_indexes(self) -> dict[str, str]:
        """Return the origin of each index that belongs to both stores, by its id in the target."""
        index = self._ports.target.format.index
        ids = [index.main_id] if self._goes_both_ways and isinstance(index, TableOfContents) else ()
        origins = {each: origin_of_index(each, self._journal) for each in ids}
        return {
            each: origin or each
            for each, origin in origins.items()
            if origin or self._policy.two_way
        }

    def _only_out_of_sight(self, source: SourceView) -> Iterator[str]:
        """Yield the origins of the copies that Agent Memory no longer lists, and nobody deleted.

        A later memory may hide such a copy. Or it was edited, and its new record is held back.
        """
        store, present = (
            self._ports.source,
            source.read.keys() | source.unchanged | source.held_back,
        )
        departed = {
            origin: agreed.source.records
            for origin, agreed in self._journal.items()
            if origin not in present
            and agreed.source.is_copy
            and agreed.source.standing != "absent"
        }
        if not (departed and isinstance(store, FilteredSource)):
            return
        held_back = self._read(store.whole, list(store.held_back))
        edited = {
            each.origin for record in held_back for each in self.placer.source.memories(record)
        }
        hiding = store.whole.hiding if isinstance(store.whole, Store) else None
        for origin, records in departed.items():
            if origin in edited or (
                hiding and any(hiding.recall(e.id, 1) for e in records if e.id)
            ):
                yield origin

    # The target

    def _look_at_target(
        self, source: SourceView, holdings: Holdings
    ) -> tuple[TargetView, dict[str, TargetMemory]]:
        """Read the records whose meaning matters, and find the counterparts of new memories."""
        journal, traits = self._journal, self._state.target.traits
        unmatched = recognising.without_a_copy(source, journal, holdings)
        unknown = [link for link in holdings.unknown() if not is_tool_file(link.target_id)]
        to_read = recognising.unknown_to_read(
            unmatched, unknown, traits, self._origin_key, is_first_run=not journal
        )
        lacking = []  # the origins whose copy may be in another record now
        if unknown and not self._state.target.ids_are_paths:
            lacking = [each for each in journal.values() if not holdings.has_all(each.copies)]
            to_read += [link for link in unknown if link.origin is None] if lacking else ()
        holdings.elsewhere = self._by_origin(unknown, lacking)
        to_read += recognising.copies_to_read(source, journal, holdings, self._policy)
        records = self._read(self._ports.target, list({link.target_id: None for link in to_read}))
        target = recognising.view_of_target(
            records, self.placer.target, self._ports.job.fingerprint
        )
        for link in to_read if not self._state.target.ids_are_paths else ():
            if link.origin is None:
                link.origin = self._origin_key(target.origins.get(link.target_id, ""))
                self._state.target.keep(link)
        holdings.vacant, holdings.elsewhere = target.vacant, self._by_origin(unknown, lacking)
        return target, recognising.counterparts(unmatched, target, holdings)

    def _by_origin(
        self, unknown: Iterable[Link], wanted: Iterable[Agreement]
    ) -> dict[str, list[Link]]:
        origins = (side.origin for each in wanted for side in (each.source, each.target))
        by_key: dict[bytes | None, str] = {self._origin_key(origin): origin for origin in origins}
        found: dict[str, list[Link]] = {}
        for link in unknown:
            if link.origin in by_key:
                found.setdefault(by_key[link.origin], []).append(link)
        return found

    def _origin_key(self, origin: str) -> bytes:
        return self._ports.job.fingerprint(origin.encode("utf-8", "surrogatepass"))

    def _lost_store(self, source: SourceView, holdings: Holdings) -> Lost | None:
        """Return the store that is lost, unless this run is to fill it again."""
        policy, placer = self._policy, self.placer
        indexes = {*placer.source_format.index_ids, *placer.target_format.index_ids}
        lost = lost_stores.lost_store(self._journal, source, holdings, indexes)
        if lost and policy.recreate and (lost.role == "target" or policy.two_way):
            self._journal = lost_stores.to_fill_again(self._journal, lost.role)
            return None
        return None if policy.only_creates else lost

    def _aim_at_originals(
        self,
        source: SourceView,
        target: TargetView,
        counterparts: Mapping[str, TargetMemory],
        holdings: Holdings,
        versions: Versions,
    ) -> None:
        """Have each edit that goes back land in its original."""
        if not self._state.target.ids_are_paths:
            rows = recognising.edited_originals(
                source, self._journal, counterparts, target, holdings
            )
            for origin, target_id in rows.items():
                versions.aim_at_row(source.read[origin], target_id)
            return
        for origin, memory in source.read.items():
            side = self._journal[origin].target if origin in self._journal else None
            if side and len(side.records) == 1 and not (side.is_copy or side.is_shared):
                place = side.records[0].id
                is_usual = any(copy.id == place for way in memory.ways for copy in way)
                if not is_usual and place not in self.placer.target_format.index_ids:
                    versions.aim_at_file(memory, place)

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

    def _obstacle(self, record: Record, source_ids: Sequence[str]) -> str | None:
        if count_as_deleted := self._ports.target.count_as_deleted:  # its earlier version goes
            count_as_deleted(
                copy.id
                for agreed in self._journal.values()
                if any(each.id in source_ids for each in agreed.source.records)
                and not agreed.source.is_shared
                for copy in agreed.copies
                if copy.id != record.id
            )
        return self._ports.obstacle(record, is_new=record.id not in self._state.target.links)

    def _read(self, store: Source, ids: Sequence[str]) -> Iterator[Record]:
        with closing(self._ports.pool.read(store, ids)) as records:
            yield from self._ports.pool.watch(records, len(ids))

    def _earlier_copies(
        self, unknown: Iterable[Link], resumed: Mapping[str, Sequence[Held]], holdings: Holdings
    ) -> dict[str, list[Link]]:
        indexes = self.placer.target_format.index_ids
        copies = [link for link in unknown if link.role == "copy" and link.target_id not in indexes]
        names = (
            self._ports.job.source_ids_of({each.fingerprint for each in copies}) if copies else {}
        )
        by_name: dict[str, list[Link]] = {}
        for link in copies:
            if name := names.get(link.fingerprint):
                by_name.setdefault(origin_of(name), []).append(link)
        for origin, leftovers in resumed.items():
            wanted = fingerprints_of(self._journal[origin].copies)
            for held in (each for each in leftovers if each.fingerprint not in wanted):
                if links := holdings.records_of(held):
                    by_name.setdefault(origin, []).extend(links)
        return by_name

    def _claim_vacant_places(self, plan: SyncPlan, target: TargetView) -> None:
        """A place that was empty holds nothing of the owner's, so an undo may delete it."""
        for decision in plan.decisions if target.vacant else ():
            for link in decision.overwrite:
                if link.target_id in target.vacant:
                    link.role = "copy"
                    self._state.target.keep(link)
