"""Says what the journal must have before a sync's first write, and after its last."""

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


def after_writing(plan: SyncPlan, state: State) -> Changes:
    """Return the agreement for each change that is complete."""
    holdings = Holdings(state.target, {})
    if not holdings.has_all(change.new for change in plan.index_changes):
        return {}  # the next run has to know which memories the index still lacks
    return {
        each.origin: each.after and _with_ids(each.after, holdings, state)
        for each in plan.decisions
        if (each.changes_target or each.origin in plan.resumed) and is_done(each, holdings)
    }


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
