"""What must change in the rest of a store when some of its records are erased.

An erasure makes these changes. So does a later restore or copy that leaves those records out.
"""

from collections.abc import Collection, Iterable

from memadmin.model.format import Format, Placement
from memadmin.model.record import Record


def may_refer_to_others(record_id: str, format: Format, placement: Placement) -> bool:
    """Whether the record is an index, such as MEMORY.md, or a summary that can have a parent."""
    return record_id in placement.index_ids or format.can_have_parent(record_id)


def without_references(
    record: Record, erased: Collection[str], format: Format, placement: Placement
) -> Record | None:
    """Return such a record without what it says about the erased ones, or None if that is none."""
    if record.id in placement.index_ids:
        others = [each for each in erased if each != record.id]
        return placement.update_index(record.id, record, (), others) if others else None
    has_lost_parent = record.id not in erased and format.needs(record) in erased
    return format.without_parent(record) if has_lost_parent else None


def folders_above(paths: Iterable[str]) -> set[str]:
    """Return every folder that holds one of these paths, at any depth."""
    folders = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders
