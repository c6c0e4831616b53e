"""Reads the indexes of both stores, such as MEMORY.md, and plans the change of the target's."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from memadmin.kinds.store import Source
from memadmin.model.format_parts import IndexOfEntries, TableOfContents
from memadmin.model.memory import Memory
from memadmin.model.record import Record
from memadmin.model.selection import Selection
from memadmin.model.tool_files import is_tool_file
from memadmin.transfer.by_origin import shared_index, source_indexes
from memadmin.transfer.by_origin.holdings import Holdings
from memadmin.transfer.by_origin.indexes import added_and_removed
from memadmin.transfer.by_origin.model import Decision, SourceView
from memadmin.transfer.by_origin.placing import Placer
from memadmin.transfer.by_origin.plan import IndexChange, SyncPlan
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.by_origin.shared_index import SharedIndex
from memadmin.transfer.by_origin.versions import Versions
from memadmin.transfer.plan.agreement import Agreement, Held, fingerprints_of
from memadmin.transfer.plan.model import Note, Overwrite
from memadmin.transfer.plan.state import State
from memadmin.transfer.ports import Ports


def indexes_of_the_target(state: State, ports: Ports, journal: Mapping[str, Agreement]) -> set[str]:
    """Return the ids of the target's indexes that are not copies of the source's."""
    found = set()
    for index_id in ports.target.format.index_ids:
        link = state.target.links.get(index_id)
        copies = journal[index_id].copies if index_id in journal else ()
        if link is None or any(copy.id == index_id for copy in copies):
            continue
        of_source = ports.pool.read(ports.source, state.source.records.keys() & {index_id})
        hashes = [ports.source.content_hash(record) for record in of_source]
        if link.fingerprint not in map(ports.job.fingerprint, hashes):
            found.add(index_id)
    return found


def origin_of_index(index_id: str, journal: Mapping[str, Agreement]) -> str | None:
    """Return the origin of the source's memory that the target has as this index, if any."""
    found = (
        key for key, each in journal.items() if index_id in (r.id for r in each.target.records)
    )
    return next(found, None)


class _Decided(NamedTuple):
    shared: SharedIndex
    decision: Decision
    owners_lines: str  # that the target is to have


class SyncIndexes:
    def __init__(self, state: State, ports: Ports, placer: Placer, policy: SyncPolicy) -> None:
        self._links = state.target.links
        self._ports = ports
        self._held_back = state.source.overview.held_back
        self._placer = placer
        self._ids = placer.target_format.index_ids
        index = placer.target_format.index
        self._contents = index if isinstance(index, TableOfContents) else None
        # The target's indexes, by id. `plan_changes` makes them what they will be after the run.
        self._indexes = self._read(ports.target, filter(self._links.__contains__, self._ids))
        self._is_sync = not policy.only_creates
        self._of_source: dict[str, Record] = {}  # the source's indexes that the target's follow
        self._lists: list[Record] = []  # the target's new lists, made of the source's memories
        self._policy = policy
        # The indexes that belong to both stores, by their id in the target, with their new lines.
        self._shared: dict[str, _Decided] = {}

    @property
    def shared_origins(self) -> set[str]:
        return {each.shared.origin for each in self._shared.values()}

    def decide_about_shared(
        self,
        source: SourceView,
        journal: Mapping[str, Agreement],
        selection: Selection,
        versions: Versions,
    ) -> list[Decision]:
        """Call this first, and only if the stores are synced both ways."""
        lists, contents = self._placer.target_format.lists, self._contents
        if not (lists and contents):
            return []
        index_id = contents.main_id
        origin = origin_of_index(index_id, journal) or self._new_origin(index_id, source, journal)
        if origin is None or origin in source.unchanged or origin in source.held_back:
            return []
        memory, agreed = source.read.get(origin), journal.get(origin)
        read = [versions.read(each) for each in (memory, *memory.twins)] if memory else []
        texts = [each.text for each in read if each and not each.raw]
        if len(texts) < len(read):
            del source.read[origin]
            source.held_back.add(origin)
            source.notes.append(Note("unfit", origin, "the index is not UTF-8 text"))
        elif memory or (agreed and selection.picks(agreed.source.label)):
            theirs = contents.owners_lines(self._indexes.get(index_id))
            link = self._links.get(index_id)
            ours = shared_index.as_one(texts, lists, self._ports.job.fingerprint)
            if memory:
                memory.entries = lists.entries(ours, self._ports.job.fingerprint)
            index = SharedIndex(origin, agreed, memory, ours, theirs, link)
            decision, text = shared_index.decide(
                index, self._policy, lists, self._ports.job.fingerprint
            )
            if decision.dispute and decision.dispute.winner == "source":
                # The source never got the lines of notes that the target holds back.
                copies = {copy.id for each in journal.values() for copy in each.copies}
                text = contents.keeping_lines_about(self._links.keys() - copies, theirs, text)
            self._shared[index_id] = _Decided(index, decision, text)
        return [each.decision for each in self._shared.values()]

    def _new_origin(
        self, index_id: str, source: SourceView, journal: Mapping[str, Agreement]
    ) -> str | None:
        """A two-way sync joins two indexes. Another program's own file of that name is not one."""
        memory = source.read.get(index_id)
        if not (self._policy.two_way and memory) or index_id in journal:
            return None
        is_own = any(self._placer.source_format.is_programs_own(each.id) for each in memory.records)
        return index_id if self._placer.same_format or not is_own else None

    def leave_out_those_of_the_source(
        self, source: SourceView, journal: Mapping[str, Agreement]
    ) -> None:
        placer = self._placer
        for index_id in filter(source.read.__contains__, self._ids):
            if index_id in self._shared or index_id in self.shared_origins:
                continue
            memory, agreed = source.read[index_id], journal.get(index_id)
            link = self._links.get(index_id)
            if source_indexes.stays_a_memory(memory, agreed, link, same_format=placer.same_format):
                continue
            records = self._read(self._ports.source, (each.id for each in memory.records))
            if self._contents and not any(map(placer.source.memories, records.values())):
                # It has only the lines that memadmin added.
                source_indexes.leave_out(index_id, source, is_followed=False)
                placer.own_indexes |= {index_id}
            elif index := source_indexes.as_target_index(index_id, records.values(), placer):
                # The target's index follows the source's, until someone else has edited it.
                follows = link is None or (link.role == "copy" and self._is_sync)
                has_a_copy = any(each.id in self._links for way in memory.ways[1:] for each in way)
                if (has_a_copy or not follows) and self._has_notes_to_bring(index):
                    continue
                source_indexes.leave_out(index_id, source, is_followed=follows)
                placer.own_indexes |= {index_id}
                if follows:
                    self._of_source[index_id] = index
        if self._contents and placer.same_format:
            self._leave_out_the_overflow(self._contents, source, journal)

    def gather_entries(
        self, source: SourceView, journal: Mapping[str, Agreement], versions: Versions
    ) -> None:
        """Put entries that come back to a new store into its lists. A later run adopts them."""
        index, kind = self._placer.target_format.index, self._placer.target_format.name
        if not isinstance(index, IndexOfEntries) or self._placer.same_format:
            return
        own = (name for name, link in self._links.items() if link.role != "copy")
        if not all(map(is_tool_file, own)):
            return
        by_list: dict[str, list[Memory]] = {}
        for origin, memory in list(source.read.items()):
            is_new = origin not in journal and not memory.twins
            if is_new and (memory.first_origin or "").startswith(f"{kind}:"):
                entry = versions.read(memory)
                if entry and (index_id := index.list_for(entry)) and index_id not in self._links:
                    by_list.setdefault(index_id, []).append(entry)
                    source_indexes.leave_out(origin, source, is_followed=True)
        self._lists = [index.made_of(*each) for each in by_list.items()]

    def _has_notes_to_bring(self, of_source: Record) -> bool:
        current = self._indexes.get(of_source.id)
        return bool(self._contents and self._contents.has_notes_beyond(of_source, current))

    def _leave_out_the_overflow(
        self, contents: TableOfContents, source: SourceView, journal: Mapping[str, Agreement]
    ) -> None:
        """The source's overflow is copied only for as long as its main index is."""
        link, agreed = self._links.get(contents.main_id), journal.get(contents.main_id)
        is_edited = link and agreed and link.fingerprint not in fingerprints_of(agreed.copies)
        if is_edited or contents.main_id in self._placer.own_indexes:
            source.read.pop(contents.overflow_id, None)
            source.unchanged.discard(contents.overflow_id)
            source.held_back.add(contents.overflow_id)

    def plan_changes(self, plan: SyncPlan, source: SourceView) -> dict[bytes, Record]:
        """Add the changes to the plan, and return the records to write, by fingerprint."""
        index = self._placer.target_format.index
        if not index:
            return {}
        if self._lists:  # the store is as it was, so it needs no notice of copies
            return self._add_changes(plan, self._lists)
        added, removed = added_and_removed(plan, source, self._links, self._linked_among)
        contents = self._contents
        main = contents and self._indexes.get(contents.main_id)
        is_too_long = self._is_sync and contents and main and contents.is_too_long(main)
        if not (added or removed or self._shared or self._of_source or is_too_long):
            return {}
        added = [each for each in added if each.target_id not in self._ids]
        changed: list[Record | None] = []
        for index_id in self._not_copied_from_the_source(plan):
            if contents and index_id == contents.overflow_id:
                continue  # it changes along with the main index
            old, of_source = self._indexes.get(index_id), self._of_source.get(index_id)
            start = old or of_source
            decided = self._shared.get(index_id)
            if decided and contents and decided.owners_lines != decided.shared.theirs:
                start = contents.with_owners_lines(old, decided.owners_lines)
            if of_source and not old:  # its entries may tell of memories that are not synced
                held_back = source.held_back.union(self._held_back)
                left_out = sorted(held_back.difference(self._links))
                start = index.updated(index_id, of_source, [], left_out) or of_source
            new = index.updated(index_id, start, added, removed) or start
            if old and new and of_source and contents:
                ids = (self._links.keys() - removed) | {each.target_id for each in added}
                new = contents.following(of_source, new, ids) or new
            if new and contents:
                overflow = self._indexes.get(contents.overflow_id)
                overflow = index.updated(contents.overflow_id, overflow, [], removed) or overflow
                new, overflow = contents.fitted(new, overflow)
                changed.append(overflow)  # first, so that an interrupted run loses no line
            changed.append(new)
            if decided and new and contents:
                record = self._change(None, new).new
                lines = contents.owners_lines(new)
                shared_index.finish(decided.decision, decided.shared, record, lines)
        return self._add_changes(plan, filter(None, changed))

    def _linked_among(self, ids: Collection[str]) -> Iterator[str]:
        if self._contents:
            for index in self._indexes.values():
                yield from self._contents.linked_among(index, ids)

    def _add_changes(self, plan: SyncPlan, indexes: Iterable[Record]) -> dict[bytes, Record]:
        to_write = {}
        for new in indexes:
            old = self._indexes.get(new.id)
            if not (old and new.version == old.version):
                change = self._change(old, new)
                plan.index_changes = [*plan.index_changes, change]
                self._indexes[new.id] = to_write[change.new.fingerprint] = new
        return to_write

    def advice(self, plan: SyncPlan, source: SourceView, holdings: Holdings) -> list[str]:
        """Say what the agent will see. Call this after `plan_changes`."""
        copied = set(self._ids).difference(self._not_copied_from_the_source(plan))
        indexes = self._indexes | self._read(self._ports.source, copied & source.read.keys())
        untouched = (each for each in plan.untouched.values() if not each.target_has_the_original)
        copies = [copy.id for agreed in untouched for copy in agreed.copies]
        copies += [
            copy.id
            for each in plan.decisions
            if each.after and each.verdict != "stands" and not each.after.target_has_the_original
            for copy in each.after.copies
            # A copy may have been erased. In a target that assigns ids, it has no id to look up.
            if each.way or copy.id in self._links or holdings.has(copy)
        ]
        target = self._placer.target
        advise = target.format.advice
        return list(advise(copies, list(indexes.values()), target)) if advise and copies else []

    def _not_copied_from_the_source(self, plan: SyncPlan) -> list[str]:
        """Within one kind the source's index is copied, unless the target has made it its own."""
        if not (self._placer.same_format and self._ids):
            return list(self._ids)
        edited = {each.origin for each in plan.decisions if each.verdict == "stands"}
        return [each for each in self._ids if each in self._placer.own_indexes or each in edited]

    def _change(self, old: Record | None, new: Record) -> IndexChange:
        fingerprint = self._ports.job.fingerprint
        written = Held(new.id, fingerprint(bytes.fromhex(new.version)))
        if old is None:
            return IndexChange(written, None)
        expected = fingerprint(self._ports.target.content_hash(old))
        overwrite = Overwrite(old.id, expected, is_index=True, loses_text=self._drops(old, new))
        return IndexChange(written, overwrite)

    def _drops(self, old: Record, new: Record) -> bool:
        """Whether the new index lacks a line that an owner wrote in the old one."""
        if not self._contents:
            return False
        before, after = (self._contents.owners_lines(each).splitlines() for each in (old, new))
        return not set(filter(str.strip, before)) <= set(after)

    def _read(self, store: Source, ids: Iterable[str]) -> dict[str, Record]:
        return {record.id: record for record in self._ports.pool.read(store, ids)}
