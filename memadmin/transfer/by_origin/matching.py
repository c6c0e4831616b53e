"""Gives each of the journal's agreements the origin under which this run knows its memory.

A copy usually has the origin of its original, but not always: a row that became a file is known by
the file's path in the folder. So an agreement follows its records, and only then its origin.
"""

from collections.abc import Iterable, Iterator, Mapping

from memadmin.transfer.by_origin.model import SourceMemory, SourceView
from memadmin.transfer.plan.agreement import Agreement, Held


def by_origin(agreements: Iterable[Agreement]) -> dict[str, Agreement]:
    journal: dict[str, Agreement] = {}
    for each in agreements:
        _add(journal, each.source.origin, each)
    return journal


def following_records(journal: Mapping[str, Agreement], source: SourceView) -> dict[str, Agreement]:
    """Give each agreement the origin of the memory that has just been read from its records."""
    loose = {
        key: origin
        for origin, agreed in (journal.items() if source.read else ())
        if origin not in source.unchanged
        and not agreed.source.is_shared
        and not _is_in(source.read.get(origin), agreed)
        for key in _keys(agreed.source.records)
    }
    moved: dict[str, str] = {}
    for origin, memory in source.read.items() if loose else ():
        if not (memory.is_shared or (origin in journal and _is_in(memory, journal[origin]))):
            found = (loose[key] for key in _keys(memory.records) if key in loose)
            if (old := next((each for each in found if each not in moved), None)) is not None:
                moved[old] = origin
    followed = {origin: journal[old] for old, origin in moved.items()}
    for origin, agreed in journal.items():
        if origin not in moved:
            _add(followed, origin, agreed)
    return followed


def hold_back_unfinished(journal: Mapping[str, Agreement], source: SourceView) -> None:
    """Leave alone what a run in the other direction has begun to change, and not finished."""
    for origin, agreed in journal.items():
        if under_way := agreed.under_way:
            before = under_way.before.source.records if under_way.before else ()
            keys = set(_keys([*agreed.source.records, *before, *under_way.leftovers]))
            parts = [
                each.origin
                for each in source.read.values()
                if not (each.is_shared or keys.isdisjoint(_keys(each.records)))
            ]
            for each in (origin, *parts):
                source.read.pop(each, None)
                source.held_back.add(each)


def _add(journal: dict[str, Agreement], origin: str, agreed: Agreement) -> None:
    """Two agreements can expect one origin. No memory has the one that the second then gets."""
    journal[f"{origin}//{agreed.number}" if origin in journal else origin] = agreed


def _is_in(memory: SourceMemory | None, agreed: Agreement) -> bool:
    keys = set(_keys(agreed.source.records))
    return memory is not None and not keys.isdisjoint(_keys(memory.records))


def _keys(records: Iterable[Held]) -> Iterator[str | bytes]:
    for record in records:
        yield from filter(None, (record.id, record.fingerprint))
