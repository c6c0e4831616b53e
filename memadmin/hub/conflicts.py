"""Ends the conflict of a file that two machines wrote before the carrier had brought either's."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from memadmin.hub.encoding import Encoding, entries_in, entry_hash
from memadmin.hub.history import Version, common_ancestor
from memadmin.model.format import Site
from memadmin.model.memory import Unfit
from memadmin.model.other_versions import place_other_version
from memadmin.model.record import Record

Choice = Literal["both", "ours", "theirs"]  # ours is the version that this machine wrote


class Rival(NamedTuple):
    version: Version
    record: Record


class Settlement(NamedTuple):
    record: Record
    set_aside: Sequence[Record] = ()  # the other versions, under names that say so
    choice: Choice | None = None  # None if nothing had to be chosen


def settle(
    rivals: Sequence[Rival], choice: Choice | None, encoding: Encoding, *, writer: str
) -> Settlement | None:
    """Return None if it takes a choice that was not made. The first rival is this machine's."""
    in_order = sorted(rivals, key=lambda each: each.version.hash)  # the same on every machine
    first, *others = (each.record for each in in_order)
    if all(each.version == first.version for each in others):  # they differ in a time, say
        return Settlement(first)
    if merged := _merged(in_order, encoding, keeps_clashes=choice == "both"):
        return Settlement(merged)
    if choice == "both":
        set_aside = [_under_another_name(each, encoding) for each in others]
        placed = [each for each in set_aside if each]
        return Settlement(first, placed, choice) if len(placed) == len(others) else None
    ours, theirs, *more = rivals
    if not choice or ours.version.clock.get(writer, 0) == theirs.version.clock.get(writer, 0):
        return None
    if choice == "ours":
        return Settlement(ours.record, choice=choice)
    return None if more else Settlement(theirs.record, choice=choice)


def _merged(rivals: Sequence[Rival], encoding: Encoding, *, keeps_clashes: bool) -> Record | None:
    as_lists = [each for rival in rivals if (each := encoding.as_list(rival.record))]
    if len(as_lists) != len(rivals):
        return None
    lists, text = as_lists[0]
    lineage = rivals[0].version.lineage
    for rival, (_, other_text) in zip(rivals[1:], as_lists[1:], strict=True):
        base = common_ancestor(lineage, rival.version.lineage)
        text, clashes = lists.merge(entries_in(base), other_text, text, entry_hash)
        if clashes and not keeps_clashes:
            return None
        lineage += rival.version.lineage
    return encoding.with_text(rivals[0].record, text)


def _under_another_name(record: Record, encoding: Encoding) -> Record | None:
    site = Site(encoding.format)
    match site.memories(record):
        case [memory]:
            placed = place_other_version(memory, site)
            return None if isinstance(placed, Unfit) else placed
    return None
