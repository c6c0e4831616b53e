"""Works out what a sync has to tell the target's indexes, such as MEMORY.md."""

from collections.abc import Callable, Collection, Container, Iterable

from memadmin.model.format_parts import IndexLine
from memadmin.transfer.by_origin.model import SourceView
from memadmin.transfer.by_origin.plan import SyncPlan


def added_and_removed(
    plan: SyncPlan,
    source: SourceView,
    in_target: Container[str],
    linked_among: Callable[[Collection[str]], Iterable[str]],
) -> tuple[list[IndexLine], list[str]]:
    """Return the copies that this run makes or finishes, and the ids of those that it removes.

    Its owner indexes an original. But another machine's sync may have given it a line, which quotes
    its text. So an original that the index links to counts too, and that line is kept up to date.
    """
    added: list[IndexLine] = []
    removed: list[str] = []
    originals: dict[str, IndexLine] = {}
    for decision in plan.decisions:
        was_begun = decision.origin in plan.resumed
        copies = decision.after.copies if decision.after else ()
        is_original = decision.after and decision.after.target_has_the_original
        memory = source.read.get(decision.origin)
        # A version that a conflict keeps under another name is not in the source yet.
        is_set_aside = decision.after and decision.after.source.standing == "absent"
        is_written = decision.way or (was_begun and decision.verdict != "stands")
        if memory and copies and is_written:
            line = IndexLine(copies[0].id, memory.name, memory.summary)
            if is_original:
                originals[line.target_id] = line
            else:
                added.append(line)
        elif is_set_aside and copies and (decision.way or was_begun):
            added.append(IndexLine(copies[0].id, decision.label.name, summary=""))
        removed += (link.target_id for link in decision.delete)
        if was_begun:
            removed += (
                copy.id
                for copy in plan.resumed[decision.origin]
                if copy.id not in in_target and copy.id not in {each.id for each in copies}
            )
    if originals:
        added += (originals[each] for each in dict.fromkeys(linked_among(originals.keys())))
    return added, removed
