"""Sees at a glance that a sync has nothing to do, as is the case for most runs from cron.

Loading and matching every agreement would take as long again as listing both stores.
"""

from contextlib import closing

from memadmin.transfer.by_origin.plan import SyncPlan
from memadmin.transfer.plan.state import State
from memadmin.transfer.ports import Ports


def plan_if_idle(state: State, ports: Ports) -> SyncPlan | None:
    """Return the plan if the two listings show that every memory is untouched."""
    records, links, site = state.source.records, state.target.links, ports.target.site
    if state.policy.verify == "full" or state.target.traits.assigns_ids or site.format.index:
        return None
    copies = []
    with closing(ports.job.agreements.at_a_glance()) as glances:
        for each in glances:
            if each is None or each.source_id not in records or each.target_id not in links:
                return None
            if (
                records[each.source_id].version != each.source_version
                or links[each.target_id].fingerprint != each.target_fingerprint
            ):
                return None
            copies.append(each.target_id)
    others = links.keys() - copies
    if not copies or len(copies) != len(records) or any(links[e].role == "copy" for e in others):
        return None
    advice = list(site.format.advice(copies, [], site)) if site.format.advice else []
    return SyncPlan(seen_at_a_glance=len(copies), source_has_memories=True, advice=advice)
