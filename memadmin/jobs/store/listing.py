"""`store list`: a line for each memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from memadmin.base import times
from memadmin.jobs.session import Session
from memadmin.jobs.store import contents, places
from memadmin.jobs.store.contents import MemoryInStore
from memadmin.kinds.registry import Address
from memadmin.model import marks
from memadmin.model.excerpts import on_one_line, opening_of, opening_words
from memadmin.model.memory import LeftOut, Memory
from memadmin.model.owner import Owner
from memadmin.model.record import Record
from memadmin.model.secrets import redact_text
from memadmin.model.selection import Selection
from memadmin.transfer.filtered.source import FilteredSource
from memadmin.transfer.plan.refusals import empty_source


@dataclass(frozen=True)
class ListRequest:
    store: Address
    profile: str | None
    selection: Selection
    deep: bool  # whether to read the memories of a store whose listing has summaries


@dataclass(frozen=True, slots=True)
class ListedMemory:
    """Every secret that memadmin recognises has been taken out of its names and words."""

    id: str
    name: str
    owner: Owner | None
    session: str | None
    time: datetime | None
    size: int | None  # in bytes. None if it was not read, or cannot be
    opening: str = field(repr=False)  # its first words or its summary, or why it has none

    def to_json(self) -> dict[str, object]:
        return {
            "id": self.id,
            "name": self.name,
            "owner": self.owner and self.owner.name,
            "session": self.session,
            "time": self.time and times.iso(self.time),
            "size": self.size,
            "opening": self.opening,
        }


@dataclass(frozen=True, slots=True)
class WholeMemory:
    """A memory's line with all its words, which hold no secret that memadmin recognises."""

    store: str  # its identity
    profile: str | None
    line: ListedMemory
    text: str = field(repr=False)  # empty if the line's opening is all that there is

    @classmethod
    def of(cls, store: FilteredSource, held: MemoryInStore) -> "WholeMemory":
        line, memory, text = _listed(store, held), held.memory, ""
        if isinstance(memory, Memory) and memory.is_text:
            text = redact_text(memory.first_text.removeprefix("\ufeff"))
        has_more = on_one_line(text) != line.opening
        return cls(store.identity, store.profile, line, text if has_more else "")

    @classmethod
    def of_summary(cls, store: FilteredSource, record: Record) -> "WholeMemory":
        return cls(store.identity, store.profile, _summarised(store, record), "")


@dataclass(frozen=True)
class StoreList:
    store: str  # its identity
    profile: str | None  # its name among several stores
    memories: Sequence[ListedMemory]  # by owner, and then from the oldest to the newest
    left_out: Sequence[LeftOut]
    has_only_summaries: bool


def list_memories(request: ListRequest, session: Session) -> list[StoreList]:
    whole = session.opener.usable_sources(request.store, profile=request.profile)()
    places.require_stores(len(whole), request.store, request.profile)
    stores = contents.selected_stores(whole, request.selection, session)
    lists = [_list_store(store, session, deep=request.deep) for store in stores]
    total = sum(len(each.memories) for each in lists)
    contents.require_a_match(stores, total)
    if len(stores) == 1 and stores[0].traits.assigns_ids and not total:
        raise empty_source(stores[0].identity, stores[0].traits)  # it may not exist
    return lists


def _list_store(store: FilteredSource, session: Session, *, deep: bool) -> StoreList:
    left_out: Sequence[LeftOut] = ()
    has_only_summaries = bool(store.whole.summaries) and not deep
    if has_only_summaries:
        memories = [_summarised(store, record) for record in contents.summaries_of(store)]
    else:
        listing = store.list()
        records = session.pool.read_all(store, listing)
        memories = [_listed(store, held) for held in contents.memories_in(store, records)]
        left_out = listing.overview.left_out
    memories.sort(key=lambda each: (str(each.owner), each.time or marks.NO_TIME))
    return StoreList(store.identity, store.profile, memories, left_out, has_only_summaries)


def _summarised(store: FilteredSource, record: Record) -> ListedMemory:
    opening = opening_words(str(record.fields.get("summary") or ""))
    return _line(store, record, record.id, record.id, None, opening)


def _listed(store: FilteredSource, held: MemoryInStore) -> ListedMemory:
    memory, size = held.memory, None
    if isinstance(memory, Memory):
        size = len(memory.raw or memory.text.encode("utf-8", "replace"))
        opening = opening_of(memory) if memory.is_text else "(not text)"
    else:
        opening = f"(cannot be read: {memory.reason})"
    return _line(store, held.record, held.id, held.name, size, opening)


def _line(
    store: FilteredSource, record: Record, id: str, name: str, size: int | None, opening: str
) -> ListedMemory:
    label, owner = store.format.label(record), store.owner_of(record)
    time = marks.known(label.time)
    return ListedMemory(
        redact_text(id), redact_text(name), owner, label.session, time, size, opening
    )
