"""Reads a copy as if it had lost some entries, which `store erase` cannot take out of it."""

from dataclasses import replace

from memadmin.model.entries import Outline, body_of_copy
from memadmin.model.format import Site
from memadmin.model.memory import Unfit
from memadmin.model.record import Record


def with_body(copy: Record, rest: Outline, site: Site) -> Record | None:
    """Return the copy with only these entries, or None if that would not be the same memory.

    Take only its memory from the result. Other fields, such as a vector, are as they were.
    """
    (memory,) = memories = site.memories(copy)
    text = memory.text.removesuffix(body_of_copy(memories)) + rest.text()
    for way in site.format.places(replace(memory, text=text), site):
        if not isinstance(way, Unfit) and len(way) == 1:
            trimmed = site.format.record(copy.id, copy.fields | way[0].fields)
            if [(e.origin, e.text) for e in site.memories(trimmed)] == [(memory.origin, text)]:
                return trimmed
    return None
