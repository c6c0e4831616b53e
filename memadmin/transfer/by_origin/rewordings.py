"""Keeps a memory's old wording in the target for as long as its new one cannot be written there.

Where an edit changes a record's id, nothing says which new memory took which old one's place. So
their words decide. The other deletions go ahead, and may make the room that is needed.
"""

from collections.abc import Iterable, Mapping, Set
from typing import NamedTuple

from memadmin.model.format import Site
from memadmin.model.matching import words_of
from memadmin.model.record import Record
from memadmin.transfer.by_origin.model import SourceView
from memadmin.transfer.plan.agreement import Agreement
from memadmin.transfer.ports import Ports

_ALIKE = 0.5  # the share of the shorter text's words that the other has too


class _Wording(NamedTuple):
    words: Set[str]
    context: str | None  # a rewording stays in it

    def likeness(self, other: "_Wording") -> float:
        return len(self.words & other.words) / (min(len(self.words), len(other.words)) or 1)


def old_wordings(
    source: SourceView, journal: Mapping[str, Agreement], source_ids: Iterable[str], ports: Ports
) -> set[str]:
    """Return the origins of the departed memories that one which is held back may have replaced.

    Those are the ones that are like it. If it does not fit and none is, the most like it stays.
    """
    new = source.held_back - journal.keys()
    present = source.read.keys() | source.unchanged | source.held_back
    departed = {origin: journal[origin] for origin in journal.keys() - present} if new else {}
    if not departed:
        return set()
    old = _in_the_target(departed, ports)
    unfit = {note.name for note in source.notes if note.kind == "unfit"}
    site, staying = ports.source.site, set[str]()
    for record in ports.pool.read(ports.source, source_ids):
        if new.isdisjoint([record.id, *(each.origin for each in site.memories(record))]):
            continue
        wording = _Wording(_words([record], site), site.format.context_of(record))
        likeness = {
            origin: wording.likeness(each)
            for origin, each in sorted(old.items())
            if each.context in (None, wording.context)
        }
        alike = {origin for origin, share in likeness.items() if share >= _ALIKE}
        others = [origin for origin in likeness if origin not in staying]
        if others and not alike and site.format.label(record).name in unfit:
            alike = {max(others, key=likeness.__getitem__)}
        staying |= alike
    return staying


def _in_the_target(departed: Mapping[str, Agreement], ports: Ports) -> dict[str, _Wording]:
    site, found = ports.target.site, {}
    for origin, agreed in departed.items():
        ids = [each.id for each in agreed.copies if each.id]
        if records := list(ports.pool.read(ports.target, ids)):
            is_same_kind = site.format is ports.source.format
            context = site.format.context_of(records[0]) if is_same_kind else None
            found[origin] = _Wording(_words(records, site), context)
    return found


def _words(records: Iterable[Record], site: Site) -> set[str]:
    texts = (memory.first_text for record in records for memory in site.memories(record))
    return {word for text in texts for word in words_of(text)}
