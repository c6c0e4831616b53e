"""Works out what a sync has to tell the target's indexes, such as MEMORY.md."""

from collections.abc import Container

from memadmin.model.format_parts import IndexLine
from memadmin.transfer.by_origin.model import SourceView
from memadmin.transfer.by_origin.plan import SyncPlan


def added_and_removed(
    plan: SyncPlan, source: SourceView, in_target: Container[str]
) -> tuple[list[IndexLine], list[str]]:
    """Return the copies that this run makes or finishes, and the ids of those that it removes."""
    added: list[IndexLine] = []
    removed: list[str] = []
    for decision in plan.decisions:
        was_begun = plan.was_begun_earlier(decision)
        copies = decision.after.copies if decision.after else ()
        memory = source.read.get(decision.origin)
        if memory and copies and (decision.way or (was_begun and decision.verdict != "stands")):
            added.append(IndexLine(copies[0].target_id, memory.name, memory.summary))
        removed += (link.target_id for link in decision.delete)
        if was_begun:
            removed += (
                copy.target_id
                for copy in plan.journal[decision.origin].copies
                if copy.target_id not in in_target and copy not in copies
            )
    return added, removed
