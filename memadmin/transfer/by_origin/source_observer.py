"""Finds out what has become of each agreed memory in the source, and which are new there."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import closing
from datetime import UTC, datetime
from functools import cache, cached_property

from memadmin.kinds.store import Store
from memadmin.model.format_parts import TableOfContents
from memadmin.model.record import Record
from memadmin.model.spellings import Spellings
from memadmin.transfer.by_origin import matching, resuming, rewordings
from memadmin.transfer.by_origin.holdings import Holdings
from memadmin.transfer.by_origin.index_reader import (
    indexes_of_the_target,
    origin_of_index,
)
from memadmin.transfer.by_origin.model import SourceView
from memadmin.transfer.by_origin.old_copies import old_copy_finder
from memadmin.transfer.by_origin.placing import Placer
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.by_origin.reading import SourceMemories, unchanged_origins
from memadmin.transfer.filtered.source import FilteredSource
from memadmin.transfer.plan.agreement import AHEAD, Agreement, Held, fingerprints_of
from memadmin.transfer.plan.model import Item, Note
from memadmin.transfer.plan.state import State
from memadmin.transfer.ports import Ports
from memadmin.transfer.source.index_lines import IndexLines


class SourceObserver:
    """Use it once both stores have been listed."""

    def __init__(self, state: State, ports: Ports, policy: SyncPolicy) -> None:
        self._state = state
        self._ports = ports
        self._policy = policy
        # `look` fills these.
        self.stored: Mapping[str, Agreement] = {}  # the journal's agreements, by origin
        self.journal: Mapping[str, Agreement] = {}  # the same, with what was under way resumed
        self._resumed: dict[int | None, Sequence[Held]] = {}  # leftovers, by the agreement's number

    @cached_property
    def goes_both_ways(self) -> bool:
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
            own_indexes=indexes_of_the_target(self._state, self._ports, self.journal)
            | self._shared_indexes().keys(),
            source_owner=source.owner if source.owner_is_certain else None,
            source_assigns_ids=source.traits.assigns_ids,
            target_assigns_ids=target.traits.assigns_ids,
        )

    def look(self) -> SourceView:
        """Load the agreements, read what has changed since, and match the two."""
        loaded = self._ports.job.agreements.load()
        self.journal = matching.by_origin(map(self._resuming(), loaded))
        holdings = Holdings(self._state.target, self.journal)
        source = self._read_source(holdings)
        if self._policy.delete and self._ports.source.format.edit_changes_id:
            source = self._keeping_old_wordings(source, holdings)
        self.journal = journal = matching.following_records(self.journal, source)
        matching.hold_back_unfinished(self.journal, source)
        for origin in self._changed_only_by_an_erasure(source):
            del source.read[origin]
            source.held_back.add(origin)
        if self._ports.source.traits.logs_versions:
            for origin in source.read.keys() & journal.keys():
                journal[origin] = journal[origin].forgetting_replaced_versions()
        if self._policy.delete and self._ports.source.traits.assigns_ids:
            source.held_back.update(self._only_out_of_sight(source))
        by_number = {each.number: each for each in loaded} if self._resumed else {}
        self.stored = {
            origin: by_number.get(each.number, each) for origin, each in self.journal.items()
        }
        return source

    def resumed(self) -> dict[str, Sequence[Held]]:
        """Return the memories that an earlier run began to change, with what it may have left."""
        return {
            origin: self._resumed[agreed.number]
            for origin, agreed in (self.journal.items() if self._resumed else ())
            if agreed.number in self._resumed
        }

    def copies_of_what_the_source_has(self) -> set[bytes]:
        """Return the fingerprints of the copies whose memory the source has, in any version."""
        source, journal = self.look(), self.journal
        origins = source.read.keys() | source.unchanged | source.held_back
        agreed = [journal[origin] for origin in origins if origin in journal]
        ways = [(*each.copies, *self._resumed.get(each.number, ())) for each in agreed]
        ways += (memory.old_copies for memory in source.read.values())
        return {copy.fingerprint for way in ways for copy in way}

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

    def _changed_only_by_an_erasure(self, source: SourceView) -> list[str]:
        """Return the memories that seem edited only because this run leaves erased entries out.

        The source still has those entries. If the stores now agreed on the memory without them,
        the sync in the other direction would never take them out.
        """
        store, fingerprint = self._ports.source, self._ports.job.fingerprint
        if not (isinstance(store, FilteredSource) and store.erased_part.trimmed):
            return []
        records = store.whole.read(list(store.erased_part.trimmed)) if self.goes_both_ways else ()
        as_stored = {fingerprint(store.whole.content_hash(each)) for each in records}
        return [
            origin
            for origin in source.read.keys() & self.journal.keys()
            if (agreed := self.journal[origin]).source.standing not in AHEAD
            and agreed.target.standing != "absent"
            and not as_stored.isdisjoint(fingerprints_of(agreed.source.records))
        ]

    def _keeping_old_wordings(self, source: SourceView, holdings: Holdings) -> SourceView:
        ports, staying = self._ports, set[str]()
        ids = self._state.source.records
        while more := rewordings.old_wordings(source, self.journal, ids, ports) - staying:
            staying |= more
            if not ports.target.count_as_deleted:
                break
            # Their room was counted as free, so less may fit now. A listing starts that count anew.
            list(ports.target.list())
            source = self._read_source(holdings, staying)
        source.held_back |= staying
        source.is_complete &= not staying
        reason = "it stays in the target, until what may be its new wording can be written there"
        names = sorted(self.journal[origin].source.label.name for origin in staying)
        source.notes += (Note("leftOut", name, reason) for name in names)
        return source

    def _read_source(self, holdings: Holdings, staying: Set[str] = frozenset()) -> SourceView:
        """Read the records that have changed since the last sync.

        `staying` has the origins that have left the source, and whose copies are not to be deleted.
        """
        state, ports, journal = self._state, self._ports, self.journal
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
            ports.target.count_as_deleted(self._copies_of_departed_records(staying))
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
        index_lines = IndexLines(state, ports, self._policy)
        indexes = [each for each in index_lines.ids if each not in covered]
        # The indexes come last, when it is known which of their notes are left out.
        self._read_into(memories, [each for each in ids if each not in indexes])
        for index_id in indexes:
            self._trim(index_lines, index_id, memories.held_ids, holdings)
        self._read_into(memories, indexes)
        overview = state.source.overview
        view = memories.view(overview.held_back, {each.name for each in overview.left_out})
        if self._policy.only_creates:
            new = view.read.keys() - journal.keys()
            view.completed_indexes = {
                each
                for each in journal.keys() & indexes
                if index_lines.is_completed(each, new, self._index_in_target(each, holdings))
            }
        return view

    def _read_into(self, memories: SourceMemories, ids: Sequence[str]) -> None:
        ports, records = self._ports, self._state.source.records
        withholds = self._policy.secrets == "withhold"
        while ids:
            with closing(ports.pool.read_each(ports.source, ids)) as reading:
                for record_id, record in ports.pool.watch(reading, len(ids)):
                    if record is None:
                        memories.add_missing(record_id)
                        continue
                    fingerprint = ports.job.fingerprint(ports.source.content_hash(record))
                    records[record_id] = Item(record_id, records[record_id].version, fingerprint)
                    memories.add(record, ports.secrets_in(record) if withholds else ())
            ids = memories.claimed_again()

    def _trim(self, lines: IndexLines, index_id: str, held: Set[str], holdings: Holdings) -> None:
        in_target, agreed = self._index_in_target(index_id, holdings), self.journal.get(index_id)
        lists = self._ports.source.format.lists or self._ports.target.format.lists
        if not (in_target and lists and agreed and agreed.entries is not None):
            lines.trim(index_id, held, in_target=in_target)
            return
        entries, fingerprint = set(agreed.entries), self._ports.job.fingerprint

        def was_agreed(line: str) -> bool:
            return entries.issuperset(lists.entries(line, fingerprint))

        lines.trim(index_id, held, in_target=in_target, was_agreed=was_agreed)

    def _index_in_target(self, index_id: str, holdings: Holdings) -> list[str]:
        """Return the ids of the target's records that were made of the source's index."""
        if agreed := self.journal.get(index_id):
            intact, edited, _ = holdings.copies_now(agreed)
            return [link.target_id for link in (*intact, *edited)]
        link = holdings.links.get(index_id)
        return [index_id] if link and link.role == "copy" else []

    def _to_read_anyway(self, holdings: Holdings) -> Iterator[str]:
        """Yield the origins that may have to be written although the source has not changed."""
        policy, indexes = self._policy, self._shared_indexes().values()
        keeps_both = policy.keeps_both_in_both_stores
        for origin, agreed in self.journal.items():
            if (
                agreed.number in self._resumed
                or (policy.on_conflict == "source" and agreed.target.standing == "won")
                or (keeps_both and holdings.has_gone_back(agreed))
                or ((policy.recreate or origin in indexes) and not holdings.has_all(agreed.copies))
            ):
                yield origin

    def _copies_of_departed_records(self, staying: Set[str]) -> Iterator[str]:
        source = self._state.source
        present = source.records.keys() | source.held_back
        for origin, agreed in self.journal.items():
            has_left = present.isdisjoint(record.id for record in agreed.source.records)
            if has_left and agreed.source.standing != "absent" and origin not in staying:
                yield from (copy.id for copy in agreed.copies)

    def _shared_indexes(self) -> dict[str, str]:
        """Return the origin of each index that belongs to both stores, by its id in the target."""
        index = self._ports.target.format.index
        ids = [index.main_id] if self.goes_both_ways and isinstance(index, TableOfContents) else ()
        origins = {each: origin_of_index(each, self.journal) for each in ids}
        return {
            each: origin or each
            for each, origin in origins.items()
            if origin or self._policy.two_way
        }

    def _only_out_of_sight(self, source: SourceView) -> Iterator[str]:
        """Yield the origins of the copies that Agent Memory no longer lists, and nobody deleted.

        A later memory may hide such a copy. Or it was edited, and its new record is held back.
        """
        store = self._ports.source
        present = source.read.keys() | source.unchanged | source.held_back
        departed = {
            origin: agreed.source.records
            for origin, agreed in self.journal.items()
            if origin not in present
            and agreed.source.is_copy
            and agreed.source.standing != "absent"
        }
        if not (departed and isinstance(store, FilteredSource)):
            return
        held_back = self._ports.pool.read_watched(store.whole, list(store.held_back))
        edited = {
            each.origin for record in held_back for each in self.placer.source.memories(record)
        }
        hiding = store.whole.hiding if isinstance(store.whole, Store) else None
        for origin, records in departed.items():
            if origin in edited or (
                hiding and any(hiding.recall(e.id, 1) for e in records if e.id)
            ):
                yield origin

    def _obstacle(self, record: Record, source_ids: Sequence[str]) -> str | None:
        if count_as_deleted := self._ports.target.count_as_deleted:  # its earlier version goes
            count_as_deleted(
                copy.id
                for agreed in self.journal.values()
                if any(each.id in source_ids for each in agreed.source.records)
                and not agreed.source.is_shared
                for copy in agreed.copies
                if copy.id != record.id
            )
        return self._ports.obstacle(record, is_new=record.id not in self._state.target.links)
