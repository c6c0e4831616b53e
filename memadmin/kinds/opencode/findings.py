"""What `store inspect` says about OpenCode Memory's rows."""

import math
from collections.abc import Collection, Iterator
from datetime import datetime

from memadmin.kinds.opencode.rows import seconds
from memadmin.model.format import Problem
from memadmin.model.record import Record

_DAY = 86_400
_PERMANENT = ("profile", "preference", "decision")


def problems(record: Record, ids: Collection[str], now: datetime) -> Iterator[Problem]:
    """Apply the server's cleanup and review rules, with default settings and no row limit."""
    row, name, today = record.fields, str(record.fields.get("id")), now.timestamp()
    category = row["category"]
    created, updated = seconds(row["created_at"], 0), seconds(row["updated_at"], 0)
    expires = seconds(row.get("expires_at"), math.inf)
    accessed = seconds(row.get("last_accessed_at"), -math.inf)
    confirmed = seconds(row.get("last_confirmed_at"), -math.inf)

    stale = max(updated, accessed) < today - 30 * _DAY
    if expires < today or (category in ("note", "tool") and row["importance"] <= 2 and stale):
        remedy = (
            "memory_cleanup will delete these for good. To keep one, clear its expiry or "
            "raise its importance with memory_update."
        )
        yield Problem("cleanup-candidate", remedy, name, (row["importance"], updated))
    doubted = confirmed < today - 90 * _DAY or float(row["confidence"]) < 0.8
    if expires > today and category in (*_PERMANENT, "project") and doubted:
        remedy = "Check that each is still true, then call memory_confirm or memory_update."
        yield Problem("review-candidate", remedy, name, (confirmed, updated))
    # The server set the expiry when the row was last added, which was between its creation and
    # its last update. Five minutes are allowed for a difference between clocks.
    if category in _PERMANENT and created - 300 <= expires - 30 * _DAY <= updated + 300:
        remedy = (
            "These categories are documented as permanent, but the server gives them 30 days "
            "unless told otherwise. Set expires_at to null with memory_update."
        )
        yield Problem("permanent-with-expiry", remedy, name)
