"""Works out where a change stands that an earlier run began and did not finish."""

from collections.abc import Sequence, Set
from typing import NamedTuple

from memadmin.transfer.by_origin.holdings import Holdings
from memadmin.transfer.plan.agreement import Agreement, Held, UnderWay


class Resumed(NamedTuple):
    agreed: Agreement  # to decide by. Nothing is under way in it
    leftovers: Sequence[Held]  # records that memadmin wrote or meant to delete, and that are to go


def resume(
    begun: Agreement, under_way: UnderWay, holdings: Holdings, stored: Set[bytes]
) -> Resumed:
    """`stored` has the fingerprints of what that run is known to have written."""
    after, before = begun._replace(under_way=None), under_way.before
    if under_way.waits_for:
        if all(each.fingerprint in stored or holdings.has(each) for each in under_way.waits_for):
            return Resumed(after, ())
        if before or under_way.is_deletion:
            return Resumed(before or after, ())
        return Resumed(after.with_standing("target", "absent"), ())
    new = () if under_way.is_deletion else after.copies
    old = after.copies if under_way.is_deletion else before.copies if before else ()
    if new and all(each.fingerprint in stored or holdings.has(each) for each in new):
        # It was written. Whatever has happened to it since is the doing of the target's owner.
        return Resumed(after, _distinct(*old, *new, *under_way.leftovers))
    # What it was to replace may be another's version, which has to stay until it is written.
    ours = _distinct(*old, *new, *(under_way.leftovers if under_way.is_deletion else ()))
    if before and not any(map(holdings.has, new)):
        return Resumed(before, ours)
    # It is half written, half deleted or not there at all, and all of that is memadmin's doing.
    halfway = after if after.source.standing == "absent" else after.with_standing("source", "won")
    if present := tuple(filter(holdings.has, ours)):
        return Resumed(halfway._replace(target=after.target._replace(records=present)), ours)
    return Resumed(halfway.with_standing("target", "absent"), ours)


def _distinct(*records: Held) -> list[Held]:
    return list({(each.id, each.fingerprint): each for each in records}.values())
