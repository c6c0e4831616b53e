"""Recognises a sync that has nothing to do, which is the usual case when it runs from cron.

Loading and matching every agreement would take as long again as listing both stores.
"""

from contextlib import closing

from memadmin.model.format_parts import TableOfContents
from memadmin.transfer.by_origin.plan import SyncPlan
from memadmin.transfer.journal.agreements import Glance
from memadmin.transfer.plan.state import State
from memadmin.transfer.ports import Ports


def plan_if_idle(state: State, ports: Ports) -> SyncPlan | None:
    """Return the plan if the two listings show that every memory is untouched."""
    if state.policy.verify == "full" or state.target.traits.assigns_ids:
        return None
    if not (untouched := _agreements_if_all_are_untouched(state, ports)):
        return None
    site, format = ports.target.site, ports.target.format
    index_ids = [each for each in format.index_ids if each in state.target.links]
    indexes = list(ports.pool.read(ports.target, index_ids))
    if isinstance(contents := format.index, TableOfContents):
        # Only the full plan shortens an index, and knows when an overflow counts as a memory.
        is_too_long = any(e.id == contents.main_id and contents.is_too_long(e) for e in indexes)
        if is_too_long or contents.overflow_id in state.source.records:
            return None
    copies = [each.target_id for each in untouched if not each.target_has_the_original]
    advice = list(format.advice(copies, indexes, site)) if format.advice and copies else []
    return SyncPlan(seen_at_a_glance=len(untouched), source_has_memories=True, advice=advice)


def _agreements_if_all_are_untouched(state: State, ports: Ports) -> list[Glance] | None:
    records, links = state.source.records, state.target.links
    untouched = []
    with closing(ports.job.agreements.at_a_glance()) as glances:
        for each in glances:
            if each is None or each.source_id not in records or each.target_id not in links:
                return None
            if (
                records[each.source_id].version != each.source_version
                or links[each.target_id].fingerprint != each.target_fingerprint
            ):
                return None
            untouched.append(each)
    others = links.keys() - (each.target_id for each in untouched)
    if len(untouched) != len(records) or any(links[each].role == "copy" for each in others):
        return None
    return untouched
