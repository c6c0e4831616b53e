"""Lists and reads the source, and gives each record as the target will have it."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime
from functools import cache

from memadmin.kinds.store import ListOptions
from memadmin.model import secrets
from memadmin.model.record import Layout, Record
from memadmin.model.tool_files import is_tool_file
from memadmin.transfer.filtered.rules import Excluded
from memadmin.transfer.filtered.source import FilteredSource
from memadmin.transfer.plan import events
from memadmin.transfer.plan.model import EMBEDDING_LEFT_OUT, Changes, Item, Note, Overwrite
from memadmin.transfer.plan.policy import CopyPolicy
from memadmin.transfer.plan.source_state import compare
from memadmin.transfer.plan.state import State
from memadmin.transfer.ports import Ports
from memadmin.transfer.recorder import Recorder
from memadmin.transfer.source import conversion
from memadmin.transfer.source.conversion import AlreadyThere, Converted, Converter, ToWrite
from memadmin.transfer.source.index_lines import IndexLines


class SourceReader:
    def __init__(self, state: State, ports: Ports, recorder: Recorder, policy: CopyPolicy) -> None:
        self._policy = policy
        self._state = state
        self._ports = ports
        self._store = ports.source
        self._recorder = recorder
        self._converter: Converter | None = None
        self._cleared: set[bytes] = set()  # the fingerprints with no reason to withhold them
        # For items that are not simply a source record: the id of the record that each is from.
        self._record_ids: dict[str, str] = {}

    def layout(self) -> Layout:
        """Return the source's folders or tables, if the target has the same format."""
        is_same_format = self._store.format is self._ports.target.format
        return self._state.source.overview.layout if is_same_format else {}

    def list(self, *, trust_journal: bool) -> None:
        fingerprint = self._ports.job.fingerprint
        listing = self._store.list()
        records = {
            record_id: Item(record_id, version, content_hash and fingerprint(content_hash))
            for record_id, version, content_hash, _ in listing
        }
        self._state.source.overview = listing.overview
        saved_count = unchanged_count = 0
        for saved in self._ports.job.items() if trust_journal else ():
            saved_count += 1
            listed = records.get(saved.id)
            if listed and listed.version == saved.version:
                unchanged_count += listed.fingerprint in (None, saved.fingerprint)
                if not listed.fingerprint:
                    records[listed.id] = Item(listed.id, listed.version, saved.fingerprint)
        same_as_journal = trust_journal and len(records) == unchanged_count == saved_count
        self._recorder.record(events.SourceListed(records, bool(self.layout()), same_as_journal))
        if isinstance(self._store, FilteredSource):
            self._report_filter(self._store, trust_journal=trust_journal)

    def _report_filter(self, store: FilteredSource, *, trust_journal: bool) -> None:
        has_selection = not store.rules.selection.is_everything
        if not (has_selection or store.rules.without_tool_files or store.held_back):
            return
        job = self._ports.job
        held_back = {
            record_id: Item(record_id, version, content_hash and job.fingerprint(content_hash))
            for record_id, version, content_hash, _ in store.held_back.values()
        }
        # The journal must not learn the names of erased records. It saves only items that have a
        # fingerprint, so these get none.
        for each in (each for each, why in store.excluded.items() if why is Excluded.ERASED):
            held_back[each] = Item(each, held_back[each].version, None)
        for saved in job.items() if trust_journal and held_back else ():
            if held_back.get(saved.id) == Item(saved.id, saved.version, None):
                held_back[saved.id] = saved
        self._recorder.record(events.SourceFiltered(held_back, has_selection))

    def read(self, ids: Sequence[str]) -> Generator[tuple[str, Record, bytes], None, None]:
        """Yield each item's id, record and fingerprint, in order, reading only a little ahead.

        An item that was deleted or edited since the listing is reported, and left out. So is one
        that must be withheld, unless the target has it already.
        """
        items, in_target = self._state.source.items, cache(self._state.target.stored_fingerprints)
        with closing(self._records(ids)) as records:
            for item_id, record in self._ports.pool.watch(records, len(ids)):
                known = items[item_id].fingerprint
                fingerprint = record and self._item_fingerprint(item_id, record)
                if not (record and fingerprint) or known not in (None, fingerprint):
                    self._recorder.record(events.SourceUnreadable(item_id))
                    continue
                is_cleared = fingerprint in self._cleared
                note = None if is_cleared else self._reason_to_withhold(item_id, record)
                if note and fingerprint not in in_target():
                    self._recorder.record(events.SourceWithheld(item_id, note))
                    continue
                if not note and self._policy.screens_one_kind:
                    self._cleared.add(fingerprint)
                if known is None:
                    self._recorder.record(events.SourceRead(item_id, fingerprint))
                yield item_id, record, fingerprint

    def _reason_to_withhold(self, item_id: str, record: Record) -> Note | None:
        policy, store, withheld = self._policy, self._store, self._state.source.withheld
        if withheld and store.site.derived_from(record) in withheld:
            return Note("leftOut", item_id, EMBEDDING_LEFT_OUT)
        if policy.secrets == "withhold" and (kinds := self._ports.secrets_in(record)):
            return Note("withheld", item_id, secrets.as_reason(kinds))
        if policy.refuses_private and any(
            memory.is_private for memory in store.site.memories(record)
        ):
            return Note("private", item_id, "it has a privacy marker")
        return None

    def _records(self, ids: Sequence[str]) -> Generator[tuple[str, Record | None], None, None]:
        """Read each source record once, even if it holds many of the items."""
        pool = self._ports.pool
        if not (self._converter and self._record_ids):
            yield from pool.read_each(self._store, ids)
            return
        wanted = set(ids)
        waiting: dict[str, Record] = {}  # converted already, but their turn has not come
        opened: set[str] = set()
        record_ids = dict.fromkeys(self._record_ids.get(each, each) for each in ids)
        with closing(pool.read_each(self._store, record_ids)) as records:
            for item_id in ids:
                if (record_id := self._record_ids.get(item_id, item_id)) not in opened:
                    opened.add(record_id)
                    _, record = next(records)
                    for part in self._converter.convert(record) if record else ():
                        if isinstance(part, ToWrite) and part.source_id in wanted:
                            waiting[part.source_id] = part.record
                yield item_id, waiting.pop(item_id, None)

    def _item_fingerprint(self, item_id: str, record: Record) -> bytes:
        if item_id in self._record_ids:  # a placed record's version is the hash of its content
            return self._ports.job.fingerprint(bytes.fromhex(record.version))
        return self._fingerprint(record)

    def _fingerprint(self, record: Record) -> bytes:
        return self._ports.job.fingerprint(self._store.content_hash(record))

    # Converting

    def convert(self) -> None:
        """Read each record that the target does not have as it is, and see what it becomes."""
        source, target = self._state.source, self._ports.target
        format, policy = target.format, self._policy
        if self._store.format is not format:  # an undo between kinds goes by origin
            return
        index_lines = IndexLines(self._state, self._ports, policy)
        index_lines.trim_for_a_copy()
        may_object = target.exists or target.takes_only_some
        if not conversion.is_needed(format, target.traits, policy, target_exists=may_object):
            return
        # A target that assigns its own ids has no name taken, and is costly to read.
        links = () if target.traits.assigns_ids else self._state.target.links.values()
        self._converter = converter = Converter(
            target.site,
            policy,
            source_ids=source.records.keys(),
            in_target={link.target_id: link.fingerprint for link in links},
            now=datetime.fromtimestamp(self._state.now, UTC),
        )
        found = _Conversions()
        found.overwrites = {} if policy.overwrite else index_lines.copies_to_complete()
        ids = [r.id for r in source.records.values() if not converter.is_unchanged_in_target(r)]
        if not ids:
            return
        if policy.exact:
            self._count_surplus_as_gone()
        with closing(self._ports.pool.read_each(self._store, ids)) as records:
            for record_id, record in self._ports.pool.watch(records, len(ids)):
                if record is None:
                    found.items[record_id] = []
                    continue
                listed = Item(
                    record_id, source.records[record_id].version, self._fingerprint(record)
                )
                source.records[record_id] = listed
                if record_id in found.overwrites:
                    continue
                parts = [self._unless_unfit(part) for part in self._decide(converter, record)]
                if policy.overwrite:
                    found.overwrites |= self._overwrites(converter, parts)
                if parts != [ToWrite(record_id, record)]:
                    found.add(record_id, parts, self._items_of(converter, listed, record, parts))
        self._report_conversions(converter, found)

    def _count_surplus_as_gone(self) -> None:
        """`restore --exact` deletes what the archive lacks before it writes anything."""
        source, target = self._state.source, self._ports.target
        surplus = self._state.target.links.keys() - source.records.keys()
        if target.count_as_deleted:
            target.count_as_deleted(surplus)
        if target.count_as_cleared:
            staying = {*source.held_back, *filter(is_tool_file, surplus)}
            target.count_as_cleared(surplus - staying)

    def _decide(self, converter: Converter, record: Record) -> Sequence[Converted]:
        fingerprint = self._fingerprint(record)
        if converter.needs_target_memories(record, fingerprint):
            converter.read_target(self._ports.pool.read(self._ports.target, converter.in_target))
        return converter.decide(record, fingerprint)

    def _overwrites(self, converter: Converter, parts: Iterable[Converted]) -> dict[str, Overwrite]:
        """Return the target's records that are in the way of these parts, by the item's id."""
        found = {}
        for part in parts:
            if isinstance(part, ToWrite) and (theirs := converter.in_target.get(part.record.id)):
                ours = self._ports.target.format.content_hash(part.record.id, part.record.fields)
                if theirs != self._ports.job.fingerprint(ours):
                    found[part.source_id] = Overwrite(part.record.id, theirs)
        return found

    def _unless_unfit(self, part: Converted) -> Converted:
        """Return the part, or an "unfit" note if the target cannot take it."""
        if not isinstance(part, ToWrite):
            return part
        why = self._ports.obstacle(
            part.record, is_new=part.record.id not in self._state.target.links
        )
        return Note("unfit", part.source_id, why) if why else part

    def _items_of(
        self, converter: Converter, listed: Item, record: Record, parts: Iterable[Converted]
    ) -> Sequence[Item]:
        items = []
        for part in parts:
            if isinstance(part, AlreadyThere):
                fingerprint = converter.in_target[part.target_id]
                items.append(Item(part.source_id, listed.version, fingerprint))
            elif isinstance(part, ToWrite) and part.record is record:
                items.append(listed)
            elif isinstance(part, ToWrite):
                fingerprint = self._ports.job.fingerprint(bytes.fromhex(part.record.version))
                items.append(Item(part.source_id, part.record.version, fingerprint))
        return items

    def _report_conversions(self, converter: Converter, found: "_Conversions") -> None:
        records = self._state.source.records
        self._record_ids = {item.id: each for each, items in found.items.items() for item in items}
        ordered = [item for each in records for item in found.items.get(each, (records[each],))]
        items = {item.id: item for item in ordered} if found.items else records
        self._recorder.record(
            events.SourceConverted(items, found.notes, converter.found_memory_in_target)
        )
        self._recorder.record(events.OverwritesFound(found.overwrites))

    # Checking

    def check(self, *, read_everything: bool) -> None:
        """List again, and report how the items differ from those that were copied."""
        records = self._state.source.records
        still_listed: list[str] = []
        changed: list[str] = []  # or added
        in_doubt: dict[str, str] = {}  # id to version, of the records to read again
        listing = self._store.list(ListOptions(in_order=False, looks_again=True))
        for record_id, version, _, _ in listing:
            if before := records.get(record_id):
                still_listed.append(before.id)
            if record_id in self._state.source.withheld:
                continue
            if not before or (before.version != version and self._store.traits.assigns_ids):
                changed.append(record_id)
            elif before.version != version or read_everything:
                in_doubt[record_id] = version  # a file's version also changes when it is touched
        self._state.source.overview = listing.overview
        removed, read_again = [], []
        if len(still_listed) < len(records):
            listed = set(still_listed)
            removed = [record_id for record_id in records if record_id not in listed]
        with closing(self._ports.pool.read_each(self._store, in_doubt)) as reading:
            for record_id, record in self._ports.pool.watch(reading, len(in_doubt)):
                if record is None:
                    removed.append(record_id)
                    continue
                item = Item(record_id, in_doubt[record_id], self._fingerprint(record))
                if item.fingerprint != records[record_id].fingerprint:
                    changed.append(record_id)
                if item != records[record_id] and self._is_copied_whole(record_id):
                    read_again.append(item)
        self._recorder.record(events.SourceChecked(self._changes(changed, removed), read_again))

    def _is_copied_whole(self, record_id: str) -> bool:
        return record_id in self._state.source.items and record_id not in self._record_ids

    def _changes(self, changed: Sequence[str], removed: Sequence[str]) -> Changes:
        """Turn changes of records into changes of items. What is not copied does not count."""
        source = self._state.source
        if not self._converter:
            return Changes(
                added=tuple(each for each in changed if each not in source.records),
                removed=tuple(removed),
                changed=tuple(each for each in changed if each in source.records),
            )
        affected = {*changed, *removed}
        before = {
            item.id: item.fingerprint
            for item in (source.items.values() if affected else ())
            if self._record_ids.get(item.id, item.id) in affected
        }
        after = {
            item.id: item.fingerprint for item in self._convert_again(self._converter, changed)
        }
        return compare(before, after)

    def _convert_again(self, converter: Converter, record_ids: Sequence[str]) -> Iterator[Item]:
        for record in self._ports.pool.read(self._store, record_ids):
            listed = Item(record.id, record.version, self._fingerprint(record))
            yield from self._items_of(converter, listed, record, self._decide(converter, record))


class _Conversions:
    """What became of the records that are not copied as they are."""

    def __init__(self) -> None:
        self.items: dict[str, Sequence[Item]] = {}  # by the id of the record
        self.notes: list[Note] = []
        self.overwrites: dict[str, Overwrite] = {}  # by the id of the item

    def add(self, record_id: str, parts: Iterable[Converted], items: Sequence[Item]) -> None:
        self.items[record_id] = items
        self.notes += (part for part in parts if isinstance(part, Note))
