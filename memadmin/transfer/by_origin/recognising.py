"""Finds the copies, and the originals, that the target holds without the journal knowing of it."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence

from memadmin.model import old_copies
from memadmin.model.format import Site
from memadmin.model.lists import Fingerprint
from memadmin.model.memory import LeftOut, Memory, Vacant
from memadmin.model.pieces import Pieces, Whole
from memadmin.model.record import Record
from memadmin.model.tool_files import is_tool_file
from memadmin.model.traits import Traits
from memadmin.transfer.by_origin.conflicts import change_of
from memadmin.transfer.by_origin.holdings import Holdings
from memadmin.transfer.by_origin.model import (
    Decision,
    SourceMemory,
    SourceView,
    TargetMemory,
    TargetView,
)
from memadmin.transfer.by_origin.placing import content_hash_of, text_hash_of
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.plan.agreement import Agreement
from memadmin.transfer.plan.model import Link

Key = Callable[[SourceMemory | TargetMemory], Hashable]


def without_a_copy(
    source: SourceView, journal: Mapping[str, Agreement], holdings: Holdings
) -> list[SourceMemory]:
    """Return the memories that the journal knows no copy of, and that have no identical record.

    An identical record counts as known from here on, so that it is matched with nothing else.
    """
    found = []
    for memory in source.read.values():
        agreed = journal.get(memory.origin)
        has_copy = agreed and agreed.target.standing != "absent"
        if way := next(filter(holdings.has_all, memory.ways), None):
            holdings.count_as_known(way)
        elif not has_copy:
            found.append(memory)
    return found


def has_changed(memory: SourceMemory, agreed: Agreement) -> bool:
    return change_of(agreed.source, memory.now()) != "same"


def unknown_to_read(
    unmatched: Sequence[SourceMemory],
    unknown: Sequence[Link],
    traits: Traits,
    origin_key: Callable[[str], bytes],
    *,
    is_first_run: bool,
) -> list[Link]:
    """Return the unknown records that could be a copy or the original of an unmatched memory."""
    if not traits.remote:
        return list(unknown) if unmatched else []
    # Each read is a request. If only an origin can match, read each record once to learn that.
    with_clues = [memory for memory in unmatched if memory.text_hash]
    if any(is_first_run or memory.is_marked for memory in with_clues):
        return list(unknown)
    wanted = {None, *(origin_key(memory.origin) for memory in with_clues)}
    return [link for link in unknown if link.origin in wanted] if with_clues else []


def copies_to_read(
    source: SourceView, journal: Mapping[str, Agreement], holdings: Holdings, policy: SyncPolicy
) -> Iterator[Link]:
    """Yield the records in the places of copies whose meaning could change a decision."""
    none_is_intact = not any(holdings.has_all(each.copies) for each in journal.values())
    for origin, agreed in journal.items():
        if origin in source.unchanged and not none_is_intact:
            continue
        memory = source.read.get(origin)
        has_left = not (memory or origin in source.unchanged or origin in source.held_back)
        intact, edited, _ = holdings.copies_now(agreed)
        if (memory and has_changed(memory, agreed)) or (has_left and policy.delete):
            # An adopted record may be deleted only if it bears the mark.
            yield from (link for link in (*intact, *edited) if link.role != "copy")
        elif none_is_intact or policy.recreate:
            yield from edited  # it may have been cut to nothing


def view_of_target(records: Iterable[Record], site: Site, fingerprint: Fingerprint) -> TargetView:
    view, pieces = TargetView(), Pieces()
    for record in records:
        parts = list(site.read(record))
        memories = [part for part in parts if isinstance(part, Memory)]
        if any(isinstance(part, Vacant) for part in parts):
            view.vacant.add(record.id)
        if site.format.is_programs_own(record.id):
            view.programs_own.add(record.id)
        if all(isinstance(part, LeftOut) for part in parts):
            view.without_memories.add(record.id)
        if len(parts) > 1 or record.id in site.format.index_ids:
            view.shared.add(record.id)
        if old_copies.key_in(record.id) or any(memory.marked for memory in memories):
            view.marked.add(record.id)
        if len(memories) == 1:
            view.origins[record.id] = memories[0].origin
        for whole in filter(None, (pieces.add(memory, record.id) for memory in memories)):
            view.memories.append(_described(whole))
            if len(memories) == 1:
                content = fingerprint(content_hash_of(whole.memory))
                view.contents |= dict.fromkeys(whole.record_ids, content)
    return view


def counterparts(
    memories: Iterable[SourceMemory], target: TargetView, holdings: Holdings
) -> dict[str, TargetMemory]:
    """Pair each source memory with at most one of the target's, and return those by origin.

    The surest evidence is used first, so that of two files with one text, each gets its own copy.
    """
    pairs: dict[str, TargetMemory] = {}
    unpaired = [memory for memory in memories if memory.text_hash]
    unknown = {link.target_id for link in holdings.unknown()} if target.memories else set()
    free = dict.fromkeys(each for each in target.memories if unknown.issuperset(each.target_ids))

    def pair_by(key: Key, candidates: Iterable[SourceMemory]) -> None:
        waiting: dict[Hashable, list[TargetMemory]] = {}
        for theirs in reversed(free):
            waiting.setdefault(key(theirs), []).append(theirs)
        for ours in candidates:
            if ours.origin not in pairs and (found := waiting.get(key(ours))):
                pairs[ours.origin] = found.pop()
                del free[pairs[ours.origin]]

    pair_by(lambda memory: (memory.origin, memory.text_hash), unpaired)
    pair_by(lambda memory: (memory.first_origin, memory.text_hash), unpaired)
    # Every workspace has a MEMORY.md, for one. With another text, it is another memory.
    free = {each: None for each in free if target.programs_own.isdisjoint(each.target_ids)}
    pair_by(lambda memory: memory.origin, unpaired)
    pair_by(lambda memory: memory.first_origin, unpaired)
    # An old copy does not name its origin, and an original may have been given a new id by a
    # restore. Only its text can show that such a copy is coming back.
    pair_by(lambda memory: memory.text_hash, filter(_may_be_coming_back, unpaired))
    return pairs


def edited_originals(
    source: SourceView,
    journal: Mapping[str, Agreement],
    pairs: Mapping[str, TargetMemory],
    target: TargetView,
    holdings: Holdings,
) -> dict[str, str]:
    """Find the copies that were edited in the source, and whose original is in the target.

    Return the id of each original, by the origin of its copy.
    """
    found = {}
    for origin, memory in source.read.items():
        ids: Sequence[str] = ()
        if (agreed := journal.get(origin)) and has_changed(memory, agreed):
            intact, edited, _ = holdings.copies_now(agreed)
            ids = [link.target_id for link in (*intact, *edited)]
        if not ids and origin in pairs and pairs[origin].text_hash != memory.text_hash:
            ids = pairs[origin].target_ids
        if memory.is_marked and len(ids) == 1 and holdings.links[ids[0]].role != "copy":
            found[origin] = ids[0]
    return {
        origin: target_id
        for origin, target_id in found.items()
        if target_id not in target.marked and target_id not in target.shared
    }


def unrelated(
    unknown: Iterable[Link],
    decisions: Sequence[Decision],
    pairs: Mapping[str, TargetMemory],
    target: TargetView,
) -> list[str]:
    """Return the ids of the records that hold a memory which has nothing to do with the source."""
    unpaired = Counter(each for memory in target.memories for each in memory.target_ids)
    unpaired.subtract(each for memory in pairs.values() for each in memory.target_ids)
    explained = {target_id for target_id, number in unpaired.items() if not number}
    explained |= target.without_memories | target.vacant
    fingerprints: set[bytes] = set()
    for decision in decisions:
        copies = decision.after.copies if decision.after else ()
        disputed = decision.dispute.records if decision.dispute else ()
        explained.update(link.target_id for link in disputed)
        explained.update(copy.id for copy in copies)
        fingerprints.update(copy.fingerprint for copy in copies)
    return [
        link.target_id
        for link in unknown
        if link.role != "copy"
        and link.target_id not in explained
        and link.fingerprint not in fingerprints
        and not is_tool_file(link.target_id)
    ]


def _may_be_coming_back(memory: SourceMemory) -> bool:
    was_a_record = memory.is_marked and memory.first_origin != memory.origin
    return memory.may_be_unmarked_copy or was_a_record


def _described(whole: Whole) -> TargetMemory:
    memory = whole.memory
    return TargetMemory(memory.origin, memory.first_origin, text_hash_of(memory), whole.record_ids)
