"""Undoing a job: deleting the copies that it made, and nothing else."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from memadmin.base.errors import MemadminError, NotVerified, Refused
from memadmin.base.words import count, some
from memadmin.planning import looking, sequence, supersession
from memadmin.planning.model import Action, Delete, Link, PutBack
from memadmin.planning.state import State
from memadmin.planning.steps import ConvertSource, DeleteCopies, ListSource, ReadSource, Step


@dataclass(frozen=True)
class UndoResult:
    to_delete: Sequence[str] = ()  # target ids that are still there
    hidden: Sequence[str] = ()  # those of them that are hidden
    last_copies: Sequence[str] = ()  # those of them whose memory the source no longer has
    deleted: Sequence[str] = ()
    kept: int = 0  # listed records that are not this job's copies
    put_back: int = 0
    own_hidden: Sequence[str] = ()  # the target's own memories that a copy still hides
    untraced_writes: int = 0  # they got no answer, and may be stored but hidden
    undone: bool = False
    error: MemadminError | None = None

    def to_json(self) -> dict[str, object]:
        return {
            "outcome": "undone" if self.undone else None,
            "toDelete": self.to_delete,
            "hidden": self.hidden,
            "lastCopies": self.last_copies,
            "deleted": self.deleted,
            "kept": self.kept,
            "putBack": self.put_back,
            "ownHidden": self.own_hidden,
            "untracedWrites": self.untraced_writes,
        }


def observe(state: State) -> Iterator[Step]:
    yield ListSource()
    yield from looking.look(state, check_hidden=True)
    yield ConvertSource()
    # The journal knows every item that was copied, unless the source has changed since.
    if (unread := state.source.unread()) and last_copies(state):
        yield ReadSource(unread)


def actions(state: State) -> list[Action]:
    """Return everything that is left to do, in order."""
    return [*_put_backs(state), *(Delete(link.target_id, "undo") for link in _copies(state))]


def refuse_if_unsafe(state: State) -> None:
    if (last := last_copies(state)) and not state.policy.delete_last_copies:
        raise Refused(
            f"the source no longer has the memory in {count(len(last), 'copy')}, so deleting them "
            f"could lose it for good: {some(last)}; nothing was deleted",
            code="last-copies",
            hint="Save them with `memadmin store backup` of the target if they are still wanted, "
            "then add --delete-last-copies.",
        )


def apply(state: State) -> Iterator[Step]:
    yield from sequence.rounds(state, _next_change)


def describe(state: State) -> UndoResult:
    if not state.target.was_seen:
        return UndoResult()
    copies, history = _copies(state), state.target.history
    may_hide = {link.fingerprint for link in state.target.links.values() if link.can_hide}
    return UndoResult(
        to_delete=[link.target_id for link in copies],
        hidden=[link.target_id for link in copies if link.status != "active"],
        last_copies=last_copies(state),
        deleted=list(state.progress.pruned),
        kept=sum(link.role != "copy" for link in state.target.with_status("active")),
        put_back=state.progress.rewritten.total(),
        own_hidden=[action.target_id for action in _put_backs(state)],
        untraced_writes=sum(attempt.fingerprint in may_hide for attempt in history.lost.values()),
    )


def verify(result: UndoResult) -> None:
    if result.own_hidden:
        raise NotVerified(
            f"a copy hides the target's own {some(result.own_hidden)}, which could not be put back",
            code="wrongly-hidden",
            hint="Run this again, with the same state folder.",
        )
    if result.to_delete:
        raise NotVerified(
            f"the target still holds {count(len(result.to_delete), 'copy')}: "
            + some(result.to_delete),
            code="target-mismatch",
            hint="Run this again. A saved plan deletes only what it lists, so save a new one.",
        )


def last_copies(state: State) -> list[str]:
    """Return the ids of the job's copies whose memory the source no longer has."""
    in_source, altered = state.source.fingerprints(), state.target.history.altered
    return [
        link.target_id
        for link in _copies(state)
        if altered.get(link.target_id, link.fingerprint) not in in_source
    ]


def _next_change(state: State) -> sequence.Change | None:
    """The owner's memories go back on top first, since deleting what hides one does not do that."""
    if _put_backs(state):
        return sequence.next_put_back(state)
    copies = _copies(state)
    # Hidden copies go first. Only a read can show that one is gone, and a read that fails means
    # that only while some other record can still be read.
    for status in ("hidden", "active"):
        deletes = [Delete(link.target_id, "undo") for link in copies if link.status == status]
        if allowed := sequence.deletions_to_try(state, deletes):
            return DeleteCopies(allowed)
    return None


def _copies(state: State) -> list[Link]:
    return [link for link in state.target.with_status("active", "hidden") if link.role == "copy"]


def _put_backs(state: State) -> list[PutBack]:
    wrongly_hidden = supersession.judge(state).wrongly_hidden.values()
    return [action for action in wrongly_hidden if isinstance(action, PutBack)]
