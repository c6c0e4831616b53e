"""Decides what an undo deletes: the copies that the job made, and nothing else.

`backed` has the fingerprints of the copies that a sync made of memories which the source still has.
"""

from collections.abc import Iterator, Sequence, Set

from memadmin.base.errors import NotVerified, Refused
from memadmin.base.words import count, some
from memadmin.transfer.plan import looking, sequence, supersession
from memadmin.transfer.plan.model import Action, Delete, Link, PutBack
from memadmin.transfer.plan.state import State
from memadmin.transfer.plan.steps import (
    ConvertSource,
    DeleteCopies,
    FindRedactedForms,
    ListSource,
    ReadSource,
    RemoveDrafts,
    Step,
)
from memadmin.transfer.undo.result import UndoResult


def list_both_sides(state: State) -> Iterator[Step]:
    yield ListSource()
    yield from looking.look(state, check_hidden=True)


def read_source(state: State, backed: Set[bytes]) -> Iterator[Step]:
    """Read as much as it takes to tell which copies still have their original."""
    if backed and not last_copies(state, backed):
        return
    yield ConvertSource()
    # Only a record that matches none of the items read so far is a reason to read the others.
    if (unread := state.source.unread()) and (
        last_copies(state, backed) or len(_kept_matching_source(state, backed)) < len(_kept(state))
    ):
        yield ReadSource(unread)
    if last_copies(state, backed):
        yield FindRedactedForms()


def actions(state: State) -> list[Action]:
    """Return everything that is left to do, in order."""
    return [*_put_backs(state), *(Delete(link.target_id, "undo") for link in copies(state))]


def refusal_to_delete(last: Sequence[str], state: State) -> Refused | None:
    """Refuse to delete these last copies, if there are any."""
    if not last:
        return None
    return Refused(
        f"this would delete {count(len(last), 'copy')} whose original is no longer in the "
        f"source: {some(last)}; nothing was deleted",
        code="last-copies",
        hint=_how_to_save(last, state) + " To delete them anyway, add --delete-last-copies.",
    )


def _how_to_save(last: Sequence[str], state: State) -> str:
    hidden = [each for each in last if state.target.links[each].status != "active"]
    if not hidden:
        return "If those memories are still wanted, run `memadmin store backup` on the target."
    if len(hidden) == len(last):
        return "Newer memories hide those copies, so no backup can save them."
    return (
        "`memadmin store backup` of the target saves those memories, except for the hidden ones, "
        f"which no backup can save: {some(hidden)}."
    )


def apply(state: State) -> Iterator[Step]:
    yield RemoveDrafts()
    yield from sequence.rounds(state, _next_change)


def describe(state: State, backed: Set[bytes]) -> UndoResult:
    if not state.target.was_seen:
        return UndoResult()
    ours, history = copies(state), state.target.history
    may_hide = {link.fingerprint for link in state.target.links.values() if link.can_hide}
    return UndoResult(
        to_delete=[link.target_id for link in ours],
        hidden=[link.target_id for link in ours if link.status != "active"],
        last_copies=last_copies(state, backed),
        deleted=list(state.progress.pruned),
        kept=sum(link.role != "copy" for link in state.target.with_status("active")),
        kept_matching_source=_kept_matching_source(state, backed),
        put_back=state.progress.rewritten.total(),
        own_hidden=[action.target_id for action in _put_backs(state)],
        untraced_writes=sum(attempt.fingerprint in may_hide for attempt in history.lost.values()),
    )


def verify(result: UndoResult, state: State) -> None:
    if result.own_hidden:
        raise NotVerified(
            f"a copy hides the target's own {some(result.own_hidden)}, which could not be put back",
            code="wrongly-hidden",
            hint="Run this again, with the same state folder.",
        )
    if result.to_delete:
        approved = state.approved_deletions
        beyond_the_plan = approved is not None and not set(result.to_delete) <= approved
        raise NotVerified(
            f"the target still holds {count(len(result.to_delete), 'copy')}: "
            + some(result.to_delete),
            code="target-mismatch",
            hint="A saved plan deletes only what it lists, so save a new one."
            if beyond_the_plan
            else "Run the same command again.",
        )


def last_copies(state: State, backed: Set[bytes]) -> list[str]:
    """Return the ids of the job's copies whose memory the source no longer has."""
    in_source, altered = _in_source(state, backed), state.target.history.altered
    return [
        link.target_id
        for link in copies(state)
        if altered.get(link.target_id, link.fingerprint) not in in_source
    ]


def _next_change(state: State) -> sequence.Change | None:
    """Return the next round's work.

    The owner's hidden memories are written again first, because deleting the copy that hides a
    memory does not unhide it.
    """
    if _put_backs(state):
        return sequence.next_put_back(state)
    ours = copies(state)
    # Hidden copies are deleted first. Only a failed read shows that a hidden copy is gone, and a
    # failed read proves that only if some listed record can still be read.
    for status in ("hidden", "active"):
        deletes = [Delete(link.target_id, "undo") for link in ours if link.status == status]
        if allowed := sequence.deletions_to_try(state, deletes):
            return DeleteCopies(allowed)
    return None


def copies(state: State) -> list[Link]:
    """Return the copies that are left to delete."""
    links = state.target.with_status("active", "hidden")
    return [
        each for each in links if each.role == "copy" and each.target_id not in state.goal.spared
    ]


def _kept(state: State) -> list[Link]:
    return [link for link in state.target.with_status("active", "hidden") if link.role != "copy"]


def _kept_matching_source(state: State, backed: Set[bytes]) -> list[str]:
    in_source = _in_source(state, backed)
    return [link.target_id for link in _kept(state) if link.fingerprint in in_source]


def _in_source(state: State, backed: Set[bytes]) -> set[bytes]:
    return state.source.fingerprints().union(backed, state.source.redacted_forms)


def _put_backs(state: State) -> list[PutBack]:
    wrongly_hidden = supersession.judge(state).wrongly_hidden.values()
    return [action for action in wrongly_hidden if isinstance(action, PutBack)]
