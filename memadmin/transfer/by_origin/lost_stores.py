"""Notices a store that is gone, unmounted or replaced: it has none of its agreed memories."""

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from memadmin.transfer.by_origin.holdings import Holdings
from memadmin.transfer.by_origin.model import SourceView
from memadmin.transfer.plan.agreement import Agreement, Role


class Lost(NamedTuple):
    role: Role
    memories: int  # that the other store still has


class WentBack(NamedTuple):
    """The signs that the source was put back from a backup."""

    back: Sequence[str]  # the names of memories that were deleted or replaced, and are back
    missing: Sequence[str]  # the origins of agreed memories that it lacks


def lost_store(
    journal: Mapping[str, Agreement],
    source: SourceView,
    holdings: Holdings,
    indexes: Container[str],
) -> Lost | None:
    """An index is no evidence, since a program makes one in any new store."""
    only_in: dict[Role, int] = {"source": 0, "target": 0}
    for origin, agreed in journal.items():
        sides = agreed.source, agreed.target
        if agreed.under_way or any(side.standing in ("deleted", "absent") for side in sides):
            continue
        in_source = (
            origin in source.unchanged or origin in source.read or origin in source.held_back
        )
        in_target = holdings.has_some_version(agreed)
        if in_source and in_target:
            if not any(each.id in indexes for side in sides for each in side.records):
                return None
        elif in_source or in_target:
            only_in["source" if in_source else "target"] += 1
    if only_in["source"] and only_in["target"]:
        return None  # each store has some of them, so their owners have been at work
    if only_in["source"]:
        return Lost("target", only_in["source"])
    return Lost("source", only_in["target"]) if only_in["target"] else None


def to_fill_again(journal: Mapping[str, Agreement], role: Role) -> dict[str, Agreement]:
    """Return the agreements as if that store had never had their memories."""
    return {
        origin: agreed
        if agreed.under_way or getattr(agreed, role).standing == "deleted"
        else agreed.with_standing(role, "absent")._replace(entries=None)
        for origin, agreed in journal.items()
    }
