"""Reads what stores hold as whole memories, for the commands that show or compare them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from memadmin.base.words import count
from memadmin.jobs.owners import stores_of_user
from memadmin.jobs.session import Session
from memadmin.jobs.store.filtering import filtered
from memadmin.kinds.store import Source
from memadmin.model import duplicates
from memadmin.model.duplicates import Candidate
from memadmin.model.memory import Memory, Unfit
from memadmin.model.pieces import Pieces
from memadmin.model.record import Record
from memadmin.model.selection import Selection
from memadmin.model.tool_files import is_tool_file
from memadmin.transfer.filtered.rules import Filter
from memadmin.transfer.filtered.source import FilteredSource


class MemoryInStore(NamedTuple):
    """A memory, and where its store holds it."""

    id: str  # as `Site.named_parts` gives it
    name: str  # what `store show` and --include take. `#2` follows for a record's second memory
    record: Record  # of several, the first
    record_ids: tuple[str, ...]  # several if the text was too long for one record
    memory: Memory | Unfit
    shares_record: bool  # with other memories


def selected_stores(
    stores: Sequence[Source], selection: Selection, session: Session, *, tool_files: bool = False
) -> list[FilteredSource]:
    """Apply the selection to one address's stores. Call `require_a_match` after listing them."""
    rules = Filter(selection, without_tool_files=not tool_files, must_match=False)
    theirs = stores_of_user(stores, selection.user_id, session)
    return [filtered(each, rules, session) for each in theirs]


def require_a_match(stores: Sequence[FilteredSource], selected: int) -> None:
    """Refuse a selection that picked nothing in any store, since that is most often a typo."""
    if not selected and (passed_over := [each for each in stores if each.not_selected]):
        refusal = passed_over[0].nothing_selected()
        others = count(len(stores) - 1, "other store")
        raise refusal.adding(f"nothing matches in the {others} either") if stores[1:] else refusal


def summaries_of(store: FilteredSource) -> list[Record]:
    """Return the selected records without their text, from a store that has `summaries`."""
    assert store.whole.summaries
    every, picks = list(store.whole.summaries()), store.rules.selection.picks
    selected = [record for record in every if picks(store.format.label(record))]
    if every and not selected:
        list(store.list())  # only a listing can say why nothing was selected
    return selected


def memories_in(store: Source, records: Iterable[Record]) -> Iterator[MemoryInStore]:
    """Yield each memory once. One that lacks a part comes last, as unfit."""
    site, pieces = store.site, Pieces()
    parts_read: dict[str, MemoryInStore] = {}
    for record in records:
        name, parts = store.format.label(record).name, site.named_parts(record)
        is_shared = len(parts) > 1
        for number, (id, part) in enumerate(parts, start=1):
            if not isinstance(part, Memory | Unfit):
                continue
            own_name = f"{name}#{number}" if is_shared else name
            held = MemoryInStore(id, own_name, record, (record.id,), part, is_shared)
            if isinstance(part, Unfit) or not part.piece:
                yield held
                continue
            parts_read[record.id] = held
            if whole := pieces.add(part, record.id):
                first, *_ = [parts_read.pop(each) for each in whole.record_ids]
                yield first._replace(record_ids=whole.record_ids, memory=whole.memory)
    for whole, unfit in pieces.incomplete():
        yield parts_read[whole.record_ids[0]]._replace(record_ids=whole.record_ids, memory=unfit)


def candidates_in(
    store: Source,
    records: Iterable[Record],
    on_memory: Callable[[MemoryInStore], None] | None = None,
) -> list[Candidate]:
    """Return what is needed to find the duplicates among the records' memories."""
    format = store.format
    children: Counter[str | None] = Counter()

    def counting_children() -> Iterator[Record]:
        for record in records:
            if format.family:
                children[format.family.parent_of(record)] += 1
            if not (format.ids_are_paths and is_tool_file(record.id)):
                yield record

    def candidate(held: MemoryInStore) -> Candidate | None:
        record = held.record
        if on_memory:
            on_memory(held)
        if isinstance(held.memory, Unfit):
            return None
        return duplicates.candidate(
            held.memory,
            id=held.id,
            name=held.name,
            record_ids=held.record_ids,
            owner=store.owner_of(record),
            context=format.context_of(record),
            can_be_removed=not (held.shares_record or record.id in format.index_ids),
            is_sound=not format.has_vectors or bool(record.fields.get("vectors")),
        )

    found = list(filter(None, map(candidate, memories_in(store, counting_children()))))
    return [_with_children(each, children[each.record_ids[0]]) for each in found]


def _with_children(candidate: Candidate, children: int) -> Candidate:
    if not children:
        return candidate
    worth = candidate.worth._replace(extras=candidate.worth.extras + children)
    return replace(candidate, worth=worth)
