"""How `store search` and `store erase` say where a memory is, and from when."""

from datetime import datetime

from memadmin.base import times
from memadmin.jobs.store.places import Place


def heading_of(place: Place) -> str:
    if not place.archive:
        return place.store
    what = "an unfinished backup" if place.is_draft else "a backup"
    made = minute_of(times.parse_time(place.archived_at))
    return f"{place.store}, {what} of {place.origin} from {made}"


def minute_of(moment: datetime | None) -> str:
    """`2026-03-01T09:15Z`, which --after and --before accept."""
    return f"{times.iso(moment)[:16]}Z" if moment else "no time"
