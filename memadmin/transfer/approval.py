"""Compares a saved plan with how things stand now."""

from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Literal, NamedTuple

from memadmin.base.words import some
from memadmin.transfer.plan.model import Action, Create, Delete, PutBack, Update
from memadmin.transfer.plan.source_state import compare
from memadmin.transfer.plan.state import State


@dataclass(frozen=True)
class Snapshot:
    """Both sides of a copy at one moment, and what would be done about them."""

    source: Mapping[str, str] = field(default_factory=dict)  # each record's version, by id
    target: Mapping[str, str] = field(default_factory=dict)
    actions: Sequence[Action] = ()

    def names(self) -> Iterator[str]:
        return chain(self.source, self.target, (action[0] for action in self.actions))

    def renamed(self, rename: Callable[[str], str]) -> "Snapshot":
        return replace(
            self,
            source={rename(name): version for name, version in self.source.items()},
            target={rename(name): version for name, version in self.target.items()},
            actions=[_renamed(each, rename(each[0])) for each in self.actions],
        )

    def deletions(self) -> set[str]:
        return {action.target_id for action in self.actions if isinstance(action, Delete)}


def _renamed(action: Action, name: str) -> Action:
    if isinstance(action, Create | Update):
        return action._replace(source_id=name)
    return action._replace(target_id=name)


@dataclass(frozen=True)
class EarlierProgress:
    """What earlier runs of the same saved plan did, according to the journal."""

    runs: Set[int]
    copied: Mapping[str, bytes]  # the fingerprint of each copy, by its source id


class Drift(NamedTuple):
    """One way in which things are not as a plan found them."""

    words: str
    cause: Literal["source grew", "source changed", "target or journal"] = "target or journal"

    def within(self, name: str) -> "Drift":
        return self._replace(words=f"in {name}, {self.words}")


def drift(
    approved: Snapshot, now: Snapshot, state: State, earlier: EarlierProgress, *, allow_new: bool
) -> list[Drift]:
    """Say what has changed since the plan was saved, apart from the plan's own work."""
    found = [
        *_source_drift(approved, now, allow_new=allow_new),
        *_in_words(_target_drift(approved, now, state, earlier, "the target", allow_new=False)),
    ]
    # A changed store would explain unlisted actions too.
    return found or _in_words(_unlisted_actions(approved, now, state, earlier, allow_new=allow_new))


def two_way_drift(
    approved: Snapshot,
    now: Snapshot,
    state: State,
    earlier: EarlierProgress,
    *,
    allow_new: bool,
    follows_own_changes: bool,
) -> list[Drift]:
    """The plan changes both stores, so each is checked only by the job that writes to it."""
    found = _target_drift(approved, now, state, earlier, state.target.identity, allow_new=allow_new)
    if not (any(found.values()) or follows_own_changes or earlier.runs):
        found = _unlisted_actions(approved, now, state, earlier, allow_new=allow_new)
    return _in_words(found)


def _in_words(found: Mapping[str, Sequence[str]]) -> list[Drift]:
    return [Drift(f"{what} {some(ids)}") for what, ids in found.items() if ids]


def _unlisted_actions(
    approved: Snapshot, now: Snapshot, state: State, earlier: EarlierProgress, *, allow_new: bool
) -> dict[str, Sequence[str]]:
    return {
        "the plan does not list the deletion of": sorted(now.deletions() - approved.deletions()),
        "the plan does not list, or has already made, the copy of": list(
            _unapproved_writes(approved, now, state, earlier, allow_new=allow_new)
        ),
    }


def _source_drift(approved: Snapshot, now: Snapshot, *, allow_new: bool) -> Iterator[Drift]:
    changes = compare(approved.source, now.source)
    if changes.added and not allow_new:
        yield Drift(f"the source has gained {some(changes.added)}", "source grew")
    if changes.removed:
        yield source_has_lost(changes.removed)
    if changes.changed:
        yield Drift(f"the source has changed {some(changes.changed)}", "source changed")


def source_has_lost(names: Sequence[str]) -> Drift:
    return Drift(f"the source has lost {some(names)}", "source changed")


def _target_drift(
    approved: Snapshot,
    now: Snapshot,
    state: State,
    earlier: EarlierProgress,
    name: str,
    *,
    allow_new: bool,
) -> dict[str, Sequence[str]]:
    changes, links = compare(approved.target, now.target), state.target.links
    deletions = approved.deletions()

    def written_by_this_plan(target_id: str) -> bool:
        return target_id in links and links[target_id].written_by_run in earlier.runs

    def left_by_this_plan(target_id: str) -> bool:
        is_hidden = target_id in links and links[target_id].status == "hidden"
        return bool(earlier.runs) and (is_hidden or target_id in deletions)

    not_ours = [
        each
        for each in sorted(deletions.difference(changes.changed, now.deletions()))
        if each in now.target and not (each in links and links[each].role == "copy")
    ]
    return {
        "this journal does not show as a copy what the plan would delete:": not_ours,
        f"{name} has gained": [
            e for e in changes.added if not (allow_new or written_by_this_plan(e))
        ],
        f"{name} has lost": [each for each in changes.removed if not left_by_this_plan(each)],
        f"{name} has changed": [e for e in changes.changed if not written_by_this_plan(e)],
    }


def _unapproved_writes(
    approved: Snapshot, now: Snapshot, state: State, earlier: EarlierProgress, *, allow_new: bool
) -> Iterator[str]:
    """Yield the writes that the plan does not approve, although neither store has changed.

    That happens if the journal differs from the one that the plan was made with, or if the owner
    has deleted a copy that this plan made.
    """
    listed = set(approved.actions)
    source_has_grown = allow_new and not now.source.keys() <= approved.source.keys()
    stored = state.target.stored_fingerprints()
    copied_but_gone = {name for name, copy in earlier.copied.items() if copy not in stored}
    for action in now.actions:
        if isinstance(action, Create) and action.reason == "missing":
            # An unread item may yet turn out to need no write. After a kill, even an item that has
            # been copied can be unread.
            is_read = state.source.items[action.source_id].fingerprint is not None
            is_new = source_has_grown and action.source_id not in approved.source
            if action.source_id in copied_but_gone or (
                is_read and not is_new and action not in listed
            ):
                yield action.source_id
        elif isinstance(action, Update):
            adds_lines_for_new = action.reason == "index" and (source_has_grown or earlier.runs)
            if action not in listed and not adds_lines_for_new:
                yield action.source_id
        elif isinstance(action, Create | PutBack) and not earlier.runs and action not in listed:
            yield action[0]  # once the plan has begun, putting the newest on top is part of it
