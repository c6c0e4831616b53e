"""Decides what becomes of a source's own index, such as a MEMORY.md that only links to files.

Both programs add lines to their index all the time, so as a memory it would always conflict. It is
left out, and the target's index gets a line for each copy. If the target has no index of its own,
the source's is its beginning, and later edits of the source's arrive too. Otherwise, an index that
also holds notes is a memory like any other.
"""

from collections.abc import Iterable

from memadmin.model.memory import Memory, Unfit
from memadmin.model.record import Record
from memadmin.transfer.by_origin.model import SourceMemory, SourceView
from memadmin.transfer.by_origin.placing import Placer
from memadmin.transfer.plan.agreement import Agreement
from memadmin.transfer.plan.model import Link, Note


def as_target_index(index_id: str, records: Iterable[Record], placer: Placer) -> Record | None:
    """Return the source's index in the target's format, or None if it cannot be the index there."""
    for record in records:
        for part in placer.source.read(record):
            if isinstance(part, Memory) and part.origin == index_id and not part.piece:
                way = next(placer.ways(part))
                return way[0] if not isinstance(way, Unfit) and way[0].id == index_id else None
    return None


def stays_a_memory(
    memory: SourceMemory, agreed: Agreement | None, in_target: Link | None, *, same_format: bool
) -> bool:
    """Whether an index is synced like any other file after all."""
    copies = agreed.copies if agreed else ()
    if any(copy.id != memory.origin for copy in copies):
        return True  # it once held more, and its copy under another name has to follow it
    # Between two stores of one kind it is synced as a file, until the target's agent changes it.
    expected = {copy.fingerprint for copy in (*copies, *memory.ways[0])}
    return same_format and (in_target is None or in_target.fingerprint in expected)


def leave_out(index_id: str, source: SourceView, *, is_followed: bool) -> None:
    del source.read[index_id]
    source.held_back.add(index_id)
    if not is_followed:
        reason = "an index; the target keeps an index of its own"
        source.notes.append(Note("leftOut", index_id, reason))
