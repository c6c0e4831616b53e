"""Turns the state of a run into its result, whether the run finished, failed or only planned."""

from collections.abc import Iterable, Sequence, Set

from memadmin.transfer.plan import pruning, supersession
from memadmin.transfer.plan.changes import altered_by_earlier_runs, unrelated_records
from memadmin.transfer.plan.model import Create, Item, Link, PutBack
from memadmin.transfer.plan.result import Result, TargetFaults
from memadmin.transfer.plan.state import State


def describe(state: State, *, unrelated: Sequence[str], finished: bool) -> Result:
    """Count what the run saw and did. `unrelated` is what the target held before any write."""
    source, target, progress = state.source, state.target, state.progress
    overwrites = [each.target_id for each in state.overwrites.values() if not each.is_index]
    copied = len(set(progress.copied)) + sum(each in progress.updated for each in overwrites)
    not_stored = state.lacking_fingerprints()
    fingerprints = source.fingerprints()
    order = supersession.judge(state)
    lacking = fingerprints
    if target.was_seen:  # until then, the journal's links are no evidence
        lacking = not_stored | fingerprints.intersection(order.wrongly_hidden)
    unread = len(source.unread())  # each counts as distinct, and as still to copy
    # A copy that this run made and someone deleted is both copied and lacking, and counts once.
    not_there_before = copied + len(lacking.difference(progress.copied)) + unread
    wrongly_hidden = order.wrongly_hidden.values()
    return Result(
        source_count=len(source.items),
        unique_count=len(fingerprints) + unread,
        already_present=len(source.items) - not_there_before,
        to_copy=len(lacking) + unread,
        copied=copied,
        rewritten=progress.rewritten.total(),
        unanswered=sum(each.run == progress.run for each in target.history.awaited.values()),
        saw_target=target.was_seen,
        began_writing=progress.run is not None,
        wrote=progress.wrote,
        notes=source.notes,
        source_changes=source.changes,
        target_faults=_faults(state, fingerprints, not_stored, finished=finished),
        unrelated=unrelated,
        rejected=progress.rejected,
        superseded=superseded(source.items.values(), target.links.values())
        if finished and state.policy.execute
        else {},
        wrongly_hidden=[each.source_id for each in wrongly_hidden if isinstance(each, Create)],
        own_superseded=order.own_superseded,
        own_hidden=_own_hidden(state, wrongly_hidden),
        pruned=list(progress.pruned),
        differing=[each for each in unrelated if each in source.records],
        to_overwrite=[each for each in overwrites if each not in progress.updated],
        overwritten=[each for each in overwrites if each in progress.updated],
        remarks=state.remarks,
    )


def superseded(items: Iterable[Item], links: Iterable[Link]) -> dict[str, str]:
    """Return each source id that has only hidden copies, with the id of the latest."""
    links = list(links)
    hidden_links = (link for link in links if link.status in ("hidden", "replaced"))
    hidden = {
        link.fingerprint: link.target_id
        for link in sorted(hidden_links, key=lambda link: link.round)
    }
    for link in links:
        if link.status == "active":
            hidden.pop(link.fingerprint, None)
    return {
        item.id: hidden[item.fingerprint]
        for item in items
        if item.fingerprint and item.fingerprint in hidden
    }


def _faults(
    state: State, fingerprints: Set[bytes], not_stored: Set[bytes], *, finished: bool
) -> TargetFaults:
    altered = dict.fromkeys(
        [*altered_by_earlier_runs(state, fingerprints), *state.progress.altered]
    )
    changed = tuple(altered)
    if not finished:
        return TargetFaults(changed=changed)
    stale = tuple(pruning.stale(state, fingerprints))
    doubled = tuple(
        link.target_id for duplicates in pruning.doubles(state, fingerprints) for link in duplicates
    )
    if not state.policy.execute:
        return TargetFaults(changed=changed, doubled=doubled, stale=stale)
    # Only a target that hides records reports deleted ones here. For others, `missing` says it.
    vanished = state.progress.vanished if state.target.traits.hides_older else []
    active = state.target.active_fingerprints() if vanished else set()
    return TargetFaults(
        added=()
        if state.goal.keeps_other_memories
        else tuple(unrelated_records(state, fingerprints)),
        removed=tuple(link.target_id for link in vanished if link.fingerprint not in active),
        changed=changed,
        doubled=doubled,
        stale=stale,
        missing=tuple(
            item.id
            for item in state.source.items.values()
            if item.fingerprint is None or item.fingerprint in not_stored
        ),
    )


def _own_hidden(state: State, wrongly_hidden: Iterable[Create | PutBack]) -> list[str]:
    """Return the target's own memories that are hidden, or that an unchecked write may hide."""
    ids = [action.target_id for action in wrongly_hidden if isinstance(action, PutBack)]
    if state.expects_other_memories and state.target.history.wrote_in_round:
        own = supersession.own_memories(state).values()
        ids += [link.target_id for link in own if link.status == "active" and link.can_hide]
    return ids
