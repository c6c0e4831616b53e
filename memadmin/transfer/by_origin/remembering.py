"""Says what the journal must have before a sync's first write, and after its last."""

from typing import NamedTuple

from memadmin.transfer.by_origin.copies import as_held
from memadmin.transfer.by_origin.holdings import Holdings
from memadmin.transfer.by_origin.plan import SyncPlan, is_done
from memadmin.transfer.plan.agreement import Agreement, Held, UnderWay
from memadmin.transfer.plan.state import State

Changes = dict[str, Agreement | None]  # by origin. None forgets the memory


def before_writing(plan: SyncPlan, state: State, run: int) -> Changes:
    """Return what needs no write, and each other change as under way. See `resuming`."""
    changes: Changes = {}
    holdings = Holdings(state.target, {})
    for decision in plan.decisions:
        before, after = plan.journal.get(decision.origin), decision.after
        if decision.changes_target and (begun := after or before):
            leftovers = (*as_held(decision.delete), *plan.resumed.get(decision.origin, ()))
            under_way = UnderWay(
                run, "target", after and before, after is None, leftovers, decision.waits_for
            )
            changes[decision.origin] = begun._replace(under_way=under_way)
        elif not (decision.changes_target or decision.origin in plan.resumed) and (
            _content(after) != _content(plan.stored.get(decision.origin))
        ):
            changes[decision.origin] = after and _with_ids(after, holdings, state)
    return changes


class Completed(NamedTuple):
    as_planned: list[str]  # the origins whose agreement `before_writing` has given already
    others: Changes


def after_writing(plan: SyncPlan, state: State) -> Completed:
    """Return the changes that are complete."""
    holdings, completed = Holdings(state.target, {}), Completed([], {})
    if not holdings.has_all(change.new for change in plan.index_changes):
        return completed  # the next run has to know which memories the index still lacks
    for each in plan.decisions:
        if (each.changes_target or each.origin in plan.resumed) and is_done(each, holdings):
            after = each.after and _with_ids(each.after, holdings, state)
            is_as_planned = after is not None and after == each.after and not after.under_way
            if each.changes_target and is_as_planned:
                completed.as_planned.append(each.origin)
            else:
                completed.others[each.origin] = after
    return completed


def _content(agreed: Agreement | None) -> Agreement | None:
    return agreed and agreed._replace(number=None)


def _with_ids(agreed: Agreement, holdings: Holdings, state: State) -> Agreement:
    """Add the ids and versions that the target has assigned, which spare the way back a read."""
    if not state.target.traits.assigns_ids or agreed.under_way:
        return agreed

    def as_stored(copy: Held) -> Held:
        links = sorted(holdings.records_of(copy), key=lambda link: link.status != "active")
        if not links or (copy.version and any(link.target_id == copy.id for link in links)):
            return copy
        return Held(links[0].target_id, copy.fingerprint, links[0].version)

    records = tuple(map(as_stored, agreed.target.records))
    return agreed._replace(target=agreed.target._replace(records=records))
