"""What must change in the rest of a store when some of its records are erased.

An erasure makes these changes. So does a later restore or copy that leaves those records out.
"""

from collections.abc import Collection, Iterable, Mapping

from memadmin.model.format import Format, Site
from memadmin.model.format_parts import TableOfContents
from memadmin.model.record import Record


def may_refer_to_others(record_id: str, format: Format) -> bool:
    """Whether the record is an index, such as MEMORY.md, or a summary that can have a parent."""
    family = format.family
    return record_id in format.index_ids or bool(family and family.may_outlive_parent(record_id))


def without_references(record: Record, erased: Collection[str], format: Format) -> Record | None:
    """Return such a record without what it says about the erased ones, or None if that is none."""
    index, family = format.index, format.family
    if index and record.id in index.ids:
        others = [each for each in erased if each != record.id]
        return index.updated(record.id, record, (), others) if others else None
    if family and record.id not in erased and family.parent_of(record) in erased:
        return family.without_parent(record)
    return None


def after_erasure(
    record: Record, erased: Collection[str], trimmed: Mapping[str, Record], site: Site
) -> Record | None:
    """Return it without references to erased records, or quotes of the entries that others lost.

    None means that it needs no change.
    """
    edited = with_summaries_of(trimmed, record, site)
    edited = without_references(edited, erased, site.format) or edited
    return None if edited is record else edited


def with_summaries_of(
    notes: Mapping[str, Record], record: Record, site: Site, *, blank_others: bool = False
) -> Record:
    """Have the lines that memadmin added to an index quote these versions of their notes.

    Its lines for other notes stay as they are, or with `blank_others`, quote nothing.
    """
    index = site.format.index
    if not (isinstance(index, TableOfContents) and record.id in index.ids):
        return record
    summaries = {
        note_id: "".join(map(index.summary, site.memories(notes[note_id])))
        for note_id in index.linked_among(record, notes.keys())
    }
    return index.with_summaries(record, summaries, blank_others=blank_others)


def folders_above(paths: Iterable[str]) -> set[str]:
    """Return every folder that holds one of these paths, at any depth."""
    folders = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in folders:
            folders.add(path)
    return folders
