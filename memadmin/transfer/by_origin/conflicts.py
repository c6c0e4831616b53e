"""Decides which way a memory has to go between two stores, or that it is a conflict.

`decide` treats the two stores alike. A one-way sync carries out the actions towards its target, and
a two-way sync carries out both.

| One side | The other | Action |
|---|---|---|
| same | same | rest |
| edited, or has won | same | write to the other |
| any version | absent | write to the other |
| has won | deleted | write to the other |
| deleted | same | delete in the other |
| deleted | deleted or absent | forget |
| changed | changed to the very same | agree |
| changed | changed or deleted | conflict |
| returned to a replaced version | anything | conflict |
| doubled | anything | conflict |
"""

from collections.abc import Set
from typing import Literal, NamedTuple

from memadmin.transfer.plan.agreement import (
    AHEAD,
    Agreement,
    Role,
    Side,
    fingerprints_of,
    other_than,
)

Change = Literal["same", "new", "edited", "won", "returned", "doubled", "deleted", "absent"]
OnConflict = Literal["source", "target", "both"]

# What can forbid a write that `decide` has asked for: it would destroy what is not the sync's own.
# Or, for "held-back", it would keep both versions although only one of them may travel.
Obstacle = Literal["original", "shared", "held-back"]

_LACKING = ("deleted", "absent")
_CARRIED_OVER = {("edited", "same"), ("won", "same"), ("won", "deleted")}
_IN_WORDS: dict[Change | Obstacle, str] = {
    "new": "is new",
    "edited": "has changed",
    "won": "has changed",
    "returned": "has gone back to an earlier version",
    "doubled": "has several versions",
    "deleted": "was deleted or superseded",
    "original": "may have its original",
    "shared": "shares its copy with another source",
    "held-back": "has a version that is held back",
}


class Now(NamedTuple):
    """One side of a memory as it is now."""

    fingerprints: Set[bytes] = frozenset()  # of its records; none if the store lacks the memory
    content: bytes | None = None  # the memory's own fingerprint, if it was read
    is_doubled: bool = False  # several records hold it, each in another version


class Cause(NamedTuple):
    """Why a memory is a conflict."""

    source: Change | Obstacle
    target: Change | Obstacle

    @property
    def has_two_versions(self) -> bool:
        """Whether each side simply has a version of its own."""
        is_refilled = set(self) == {"new", "same"}  # by a restore, with a version that is unknown
        return is_refilled or all(each in ("new", "edited", "won") for each in self)

    @property
    def has_one_version_each(self) -> bool:
        """The same, but a side may also have gone back to its version, or have kept it."""
        return all(each in ("new", "edited", "won", "returned", "same") for each in self)

    def __str__(self) -> str:
        if self == ("new", "new"):
            return "both stores have it, with different content"
        sides = zip(self, ("source", "target"), strict=True)
        facts = (f"{_IN_WORDS[each]} in the {role}" for each, role in sides if each in _IN_WORDS)
        return "it " + ", and ".join(facts)


class Action(NamedTuple):
    verb: Literal["rest", "agree", "write", "delete", "forget", "conflict"]
    towards: Role | None = None  # the side to write to, or to delete in
    cause: Cause | None = None


def decide(agreed: Agreement | None, source: Now, target: Now, *, alike: bool = False) -> Action:
    """`alike` says that both sides hold the same version, which fingerprints cannot show."""
    changes: dict[Role, Change] = {
        "source": change_of(agreed and agreed.source, source),
        "target": change_of(agreed and agreed.target, target),
    }
    both, conflict = (
        set(changes.values()),
        Action("conflict", cause=Cause(changes["source"], changes["target"])),
    )
    if both == {"same"}:
        return Action("rest")
    if both.issubset(_LACKING):
        return Action("forget")
    if "doubled" in both:
        return conflict
    if alike:
        return Action("agree")
    for role, ours in changes.items():
        theirs = changes[other_than(role)]
        if theirs == "absent" or (ours, theirs) in _CARRIED_OVER:
            return Action("write", towards=other_than(role))
        if (ours, theirs) == ("deleted", "same"):
            return Action("delete", towards=other_than(role))
    return conflict


def change_of(agreed: Side | None, now: Now) -> Change:
    """Say what has become of one side since the stores last agreed. Time plays no part."""
    if agreed is None or agreed.standing == "absent":
        return "doubled" if now.is_doubled else "new" if now.fingerprints else "absent"
    if not now.fingerprints:
        return "deleted"
    if agreed.standing not in AHEAD and now.fingerprints == fingerprints_of(agreed.records):
        return "same"
    if now.is_doubled:
        return "doubled"
    if agreed.standing in AHEAD:
        return "won"
    if now.content is not None and now.content == agreed.content:
        return "same"  # only something else in its record has changed
    return "edited" if now.fingerprints.isdisjoint(agreed.replaced) else "returned"


def settle(on_conflict: OnConflict | None, source: Now, target: Now) -> OnConflict | None:
    """Return what the operator's choice comes to for one conflict, or None if it cannot end it."""
    if on_conflict == "source" and source.is_doubled:
        return None  # nothing says which of its versions is meant
    if on_conflict == "both" and target.is_doubled:
        return None  # that is for the other direction, which sets each of those versions aside
    if on_conflict == "both" and not source.is_doubled:
        # Of an edit and a deletion, only the edit has something to keep.
        if not target.fingerprints:
            return "source"
        if not source.fingerprints:
            return "target"
    return on_conflict


def mirrored(choice: OnConflict | None) -> OnConflict | None:
    """Return the same choice for a sync in the other direction."""
    return other_than(choice) if choice in ("source", "target") else choice
