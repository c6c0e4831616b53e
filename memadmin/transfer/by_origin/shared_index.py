"""Decides about an index, such as MEMORY.md, that belongs to two stores which are synced both ways.

The lines that its owners wrote are one list, which is merged. The lines that memadmin adds for its
copies are no part of that, and each store has its own.
"""

from collections.abc import Sequence
from typing import NamedTuple

from memadmin.model.lists import Fingerprint, Lists
from memadmin.transfer.by_origin import conflicts
from memadmin.transfer.by_origin.conflicts import Cause, Now
from memadmin.transfer.by_origin.model import Decision, Dispute, SourceMemory, Verdict
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.plan.agreement import Agreement, Held, fingerprints_of
from memadmin.transfer.plan.model import Link


class SharedIndex(NamedTuple):
    origin: str
    agreed: Agreement | None
    memory: SourceMemory | None  # None if it has left the source
    ours: str  # the owners' lines in the source
    theirs: str  # and in the target
    link: Link | None  # the target's record


def as_one(versions: Sequence[str], lists: Lists, fingerprint: Fingerprint) -> str:
    """Join the source's versions. It has several if two machines have written at once.

    Neither writer need have seen the other's lines, so a line that only one has is not deleted.
    """
    text = versions[0] if versions else ""
    for other in versions[1:]:
        text = lists.merge((), other, text, fingerprint).text
    return text


def decide(
    index: SharedIndex, policy: SyncPolicy, lists: Lists, fingerprint: Fingerprint
) -> tuple[Decision, str]:
    """Return the owners' lines that the target is to have. `finish` completes the decision."""
    origin, agreed, memory, ours, theirs, link = index
    base = _base(index, policy, lists, fingerprint)
    text, clashes = lists.merge(base, ours, theirs, fingerprint)
    if lists.entries(ours, fingerprint) == base:
        text = theirs
    elif lists.entries(theirs, fingerprint) == base:
        text = ours
    if memory is None:
        assert agreed
        return _of_departed(index, agreed, text if policy.delete else theirs)
    decision = Decision("update" if theirs else "create", origin, memory.label, agreed)
    if clashes and policy.on_conflict != "both":
        records = [link] if link else []
        now = memory.now(), Now(frozenset(each.fingerprint for each in records))
        winner = conflicts.settle(policy.on_conflict, *now)
        decision.dispute = Dispute(Cause("edited", "edited"), records, *now, winner, memory.records)
        text = ours if winner == "source" else theirs
        if winner is None:
            decision.verdict = "conflict"
            return decision, text
    if text == theirs:
        verdict: Verdict = "unchanged" if agreed else "adopt"
        decision.verdict = verdict if ours == theirs else "stands"
    decision.is_merge = text not in (ours, theirs) or bool(memory.twins)
    return decision, text


def finish(decision: Decision, index: SharedIndex, record: Held, text: str) -> None:
    """Add the agreement, given the target's index as the run leaves it and its owners' lines."""
    if index.link is None or record.fingerprint != index.link.fingerprint:
        decision.waits_for = (record,)
    if index.memory and text and decision.verdict != "conflict":
        after = index.memory.agreement(index.agreed, (record,), is_copy=False)
        is_agreed = text == index.ours and not index.memory.twins
        decision.after = after.with_standing("target", "agreed" if is_agreed else "won")


def _base(
    index: SharedIndex, policy: SyncPolicy, lists: Lists, fingerprint: Fingerprint
) -> tuple[bytes, ...]:
    """Return the entries that both stores are known to have had."""
    agreed, memory = index.agreed, index.memory
    if agreed is None or "absent" in (agreed.source.standing, agreed.target.standing):
        return ()
    if policy.recreate and not index.theirs:
        return ()
    if agreed.entries is not None:
        return agreed.entries
    # A journal of version 2 has no entries. But a side that has not changed still has them.
    if index.link and fingerprints_of(agreed.target.records) == {index.link.fingerprint}:
        return lists.entries(index.theirs, fingerprint)
    is_same = memory and conflicts.change_of(agreed.source, memory.now()) == "same"
    return lists.entries(index.ours, fingerprint) if is_same else ()


def _of_departed(index: SharedIndex, agreed: Agreement, text: str) -> tuple[Decision, str]:
    """The file stays in the target, since it may have other lines."""
    origin, label = index.origin, agreed.source.label
    if not index.theirs:
        return Decision("forget", origin, label, None), text
    if text == index.theirs:
        verdict: Verdict = "held-back" if agreed.source.standing == "absent" else "orphan"
        return Decision(verdict, origin, label, agreed), text
    only_in_target = agreed.with_standing("source", "absent")._replace(entries=None)
    return Decision("update", origin, label, only_in_target if text else None), text
