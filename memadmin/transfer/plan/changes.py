"""What must still change in the target to reach the goal, given what is known of both sides.

A run asks before it writes, and again after each round, until nothing is left to do.
"""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass

from memadmin.model.tool_files import is_tool_file
from memadmin.transfer.plan import pruning, supersession
from memadmin.transfer.plan.model import Action, Create, Delete, Link, PutBack, Update
from memadmin.transfer.plan.state import State


@dataclass(frozen=True)
class Remaining:
    missing: Sequence[str]  # source ids; as `Create` actions they would take eight times the memory
    rewrites: Sequence[Create | PutBack]
    deletes: Sequence[Delete]


def remaining(state: State) -> Remaining:
    missing = _missing(state)
    source_fingerprints = state.source.fingerprints()
    if not state.goal.keeps_other_memories and unrelated_records(state, source_fingerprints):
        # Someone else is using the target. A rewrite could hide their memory, and with it the
        # evidence that they were there.
        return Remaining(missing, (), ())
    order = supersession.judge(state)
    deletes: Sequence[Delete] = ()
    if state.goal.deletes_copies:
        all_is_copied = not order.wrongly_hidden and _all_copied(state)
        deletes = (
            pruning.deletions(state, source_fingerprints)
            if all_is_copied or state.target.traits.has_limited_room
            else pruning.repeated_alterations(state)
        )
    return Remaining(missing, order.rewrites, deletes)


def _missing(state: State) -> list[str]:
    to_copy = state.lacking_fingerprints()
    to_copy.difference_update(_not_to_send_again(state, to_copy))
    return [
        item.id
        for item in state.source.items.values()
        if (item.fingerprint is None or item.fingerprint in to_copy)
        and item.id not in state.source.unreadable
    ]


def all_actions(state: State) -> list[Action]:
    """Return everything that the run will do if its writes succeed, for a person to approve."""
    planned, prunes = remaining(state), state.goal.deletes_copies
    deletes = pruning.deletions(state, state.source.fingerprints()) if prunes else ()
    return [*(write_of(state, each) for each in planned.missing), *planned.rewrites, *deletes]


def records_at_risk(state: State) -> dict[str, bytes]:
    """Return the listed records that the run will overwrite or delete, with their fingerprints."""
    prunes, links = state.goal.deletes_copies, state.target.links
    deletes = pruning.deletions(state, state.source.fingerprints()) if prunes else ()
    doomed = (links[each.target_id] for each in deletes)
    overwritten = (each for each in state.overwrites.values() if each.loses_text)
    return {each.target_id: each.fingerprint for each in overwritten} | {
        link.target_id: link.fingerprint for link in doomed if link.status == "active"
    }


def write_of(state: State, source_id: str) -> Create | Update:
    """Return the action that brings a missing item to the target."""
    if overwrite := state.overwrites.get(source_id):
        return Update(source_id, "index" if overwrite.is_index else "changed")
    return Create(source_id, "missing")


def fingerprints_not_to_copy(state: State, source_fingerprints: Set[bytes]) -> set[bytes]:
    """Return the fingerprints that this run must not copy, or must not copy a second time."""
    fingerprints = state.target.stored_fingerprints()
    fingerprints.update(_not_to_send_again(state, source_fingerprints))
    return fingerprints


def _not_to_send_again(state: State, source_fingerprints: Set[bytes]) -> list[bytes]:
    return [
        *state.progress.copied,  # some may have been deleted since
        *state.progress.given_up,
        *altered_by_earlier_runs(state, source_fingerprints).values(),
    ]


def altered_by_earlier_runs(state: State, source_fingerprints: Set[bytes]) -> Mapping[str, bytes]:
    """Return the copies that the target altered in earlier runs, with what was sent for each.

    The result maps a copy's id to the fingerprint that was sent. Sending that memory again would
    only add another altered copy, so the run does not, unless --prune asks for a new try.
    """
    if state.goal.deletes_copies:
        return {}
    return {
        target_id: fingerprint
        for target_id, fingerprint in state.target.history.altered.items()
        if fingerprint in source_fingerprints
        and (link := state.target.links.get(target_id))
        and link.status != "gone"
    }


def unrelated_records(state: State, source_fingerprints: Set[bytes]) -> list[str]:
    """Return the ids of the target's records that neither the source nor this job explains."""
    target = state.target
    to_overwrite = {each.target_id for each in state.overwrites.values()}

    def is_targets_own_tool_file(link: Link) -> bool:
        """A restore, or a rerun of a copy, must not pass over another version of its own file."""
        name = link.target_id
        may_be_kept = state.goal.keeps_tool_files and link.role != "copy"
        is_ours = name in state.source.records and not may_be_kept
        return target.ids_are_paths and is_tool_file(name) and not is_ours

    unmatched = [
        link
        for link in target.links.values()
        if link.fingerprint not in source_fingerprints
        and link.target_id not in to_overwrite
        and not (link.role == "copy" and target.traits.assigns_ids)
        and link.target_id not in state.held_back_copies
        and not is_targets_own_tool_file(link)
        and not (link.role == "put-back" and link.written_by_run == state.progress.run)
    ]
    own = supersession.own_memories(state) if unmatched and target.traits.hides_older else {}
    return [
        link.target_id
        for link in unmatched
        if link.status == "active"
        or (link.status == "hidden" and own.get(link.fingerprint) is link)
    ]


def _all_copied(state: State) -> bool:
    """Whether every write succeeded. If one did not, a stale copy may be all that is left of it."""
    if state.progress.rejected or state.progress.altered:
        return False
    stored = state.target.stored_fingerprints()
    return all(item.fingerprint in stored for item in state.source.items.values())
