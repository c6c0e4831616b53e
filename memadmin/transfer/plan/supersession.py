"""Decides which hidden memories must be written again, so that the newest ends on top.

In Agent Memory a new fact hides an older fact on the same topic. Copies land in no exact order, so
an older memory can end up hiding a newer one.

Each memory gets a *rank*: its place in the source, oldest first. With --merge, the target's own
memories rank above all of those. A memory is *rightly hidden* if the evidence shows that a memory
of higher rank shares its topic. Every other hidden memory is written again. When none is left,
the newest memory of each topic is on top, since it cannot be rightly hidden.

For example, the source has A, B and C on one topic, oldest first, and they land as B, C, A. The
times show that C hid B and that A hid C, so all three share a topic. B is rightly hidden, because C
outranks it. Nothing outranks C, so C is written again. That hides A, which C outranks too.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from memadmin.base.times import parse_time
from memadmin.transfer.plan.model import Create, Link, PutBack
from memadmin.transfer.plan.state import State
from memadmin.transfer.plan.successors import NO_RANK, Ranks, Successors

# The service may give a memory another topic each time, so rewriting could go on for ever.
MAX_REWRITES = 3


@dataclass(frozen=True)
class Order:
    """Which hidden memories of the target must be written again."""

    wrongly_hidden: Mapping[bytes, Create | PutBack]  # or in doubt; by fingerprint
    rewrites: Sequence[Create | PutBack]  # for the next round, the lowest rank first
    own_superseded: Sequence[str]  # own memories that a newer own memory rightly hides


def judge(state: State) -> Order:
    """Decide which hidden memories are rightly hidden, and which must be written again."""
    hidden = list(state.target.with_status("hidden", "replaced"))
    if not hidden:
        return Order({}, (), ())
    own = own_memories(state) if state.expects_other_memories else {}
    newest_items = {
        item.fingerprint: item.id for item in state.source.items.values() if item.fingerprint
    }
    ranks = _ranks(state, own)
    successors = Successors(state.target.history, ranks, newest_items.keys())
    outranked = _outranked(hidden, ranks, successors)
    active = state.target.active_fingerprints()

    def rewrite_of(fingerprint: bytes) -> Create | PutBack | None:
        if link := own.get(fingerprint):
            return PutBack(link.target_id)
        source_id = newest_items.get(fingerprint)
        return None if source_id is None else Create(source_id, "wrongly-hidden")

    unproven = [
        link
        for link in hidden
        if link.fingerprint not in active
        and link.fingerprint not in outranked
        and rewrite_of(link.fingerprint)
    ]
    wanted = {link.fingerprint for link in unproven}
    wanted |= _rivals_on_top(unproven, ranks, successors)
    actions = {
        fingerprint: action
        for fingerprint in sorted(wanted, key=ranks.__getitem__)
        if (action := rewrite_of(fingerprint))
    }
    return Order(
        wrongly_hidden={f: action for f, action in actions.items() if f not in active},
        rewrites=[action for f, action in actions.items() if _may_rewrite(state, f, action)],
        own_superseded=[
            link.target_id
            for fingerprint, link in own.items()
            if link.status == "hidden" and fingerprint in outranked and fingerprint not in active
        ],
    )


def own_memories(state: State) -> dict[bytes, Link]:
    """Return the current record of each memory that the target's owner wrote and still has.

    A memory has several records once it has been put back. The current one is the active one, or
    else the one that left the listing last. If the owner deleted or replaced that, the memory no
    longer counts: it is not put back, and it is no reason for a copy to stay hidden.

    The copy of a memory that is not selected counts too, so that a selection never hides one.
    """

    def recency(link: Link) -> tuple[bool, int, bool]:
        return link.status == "active", link.left_in_round or 0, link.status == "hidden"

    own = (
        link
        for link in state.target.links.values()
        if (link.role != "copy" and link.fingerprint not in state.goal.adopted)
        or link.target_id in state.unselected_copies
    )
    current = {link.fingerprint: link for link in sorted(own, key=recency)}
    return {each: link for each, link in current.items() if link.status in ("active", "hidden")}


def replaced_by_someone_else(state: State) -> list[Link]:
    """Return the target's own records that were hidden in this round, but not by this job.

    Their owner has replaced them, so they must not be put back.
    """
    history = state.target.history
    newly_hidden = [
        link
        for link in state.target.with_status("hidden")
        if link.role != "copy" and link.left_in_round == history.round
    ]
    if not newly_hidden:
        return []
    successors = Successors(history, {}, set())

    def was_replaced(link: Link) -> bool:
        roles = {successor.role for successor in successors.known(link)}
        if not roles:
            return not history.wrote_in_round
        return roles == {"found"} and not successors.unseen(link)

    return [link for link in newly_hidden if was_replaced(link)]


def _ranks(state: State, own: Mapping[bytes, Link]) -> Ranks:
    """Rank the source's memories, then the target's own. A repeated one counts as its newest."""
    ordered = [item.fingerprint for item in state.source.items.values()]
    roles = ("found", "copy") if state.source.has_selection else ("found",)
    originals = [
        link
        for link in state.target.links.values()
        if link.role in roles and link.fingerprint in own
    ]
    ordered += [link.fingerprint for link in sorted(originals, key=_written_at)]
    ranks = {fingerprint: rank for rank, fingerprint in enumerate(ordered) if fingerprint}
    # An own memory that the target altered while it was put back has no original.
    return dict.fromkeys(own, NO_RANK) | ranks


def _written_at(link: Link) -> tuple[float, int, str]:
    moment = parse_time(link.version)
    return moment.timestamp() if moment else 0, link.round, link.target_id


def _outranked(hidden: Sequence[Link], ranks: Ranks, successors: Successors) -> set[bytes]:
    """Return the hidden memories that are shown to share their topic with one of higher rank."""
    topics = _Topics()
    at_least: list[tuple[Link, int]] = []  # a record, and a rank that its topic certainly reaches
    for link in hidden:
        at_least.append((link, ranks.get(link.fingerprint, NO_RANK)))
        known = list(islice(successors.known(link), 2))
        if not known:
            continue
        unseen = successors.unseen(link)
        if len(known) == 1 and not unseen:
            topics.join(link, known[0])
        # Any one of the candidates may be the successor, so only the lowest rank is certain.
        candidates = [known[0].fingerprint, *(attempt.fingerprint for attempt in unseen)]
        at_least.append((link, min(ranks.get(each, NO_RANK) for each in candidates)))

    highest: dict[str, int] = {}
    for link, rank in at_least:
        topic = topics.of(link)
        highest[topic] = max(rank, highest.get(topic, NO_RANK))
    return {
        link.fingerprint
        for link in hidden
        if highest[topics.of(link)] > ranks.get(link.fingerprint, NO_RANK)
    }


def _rivals_on_top(unproven: Iterable[Link], ranks: Ranks, successors: Successors) -> set[bytes]:
    """Return the active memories that have to be written again after the unproven ones.

    This is for a target whose times tie even when writes go one at a time. Rewriting an unproven
    memory alone would hide its rival and leave that one unproven, without end. Rewriting both in
    the order of their ranks settles it, whichever of the candidates the rival is.
    """
    rivals: set[bytes] = set()
    handled: set[str] = set()  # each set of arrivals, by its first record
    for link in sorted(unproven, key=lambda link: ranks[link.fingerprint]):
        arrivals = successors.arrivals(link)
        if len(arrivals) > 1 and arrivals[0].target_id not in handled:
            handled.add(arrivals[0].target_id)
            rivals |= {
                rival.fingerprint
                for rival in arrivals
                if rival.status == "active"
                and rival.position is not None
                and ranks.get(rival.fingerprint, NO_RANK) > ranks[link.fingerprint]
            }
    return rivals


def _may_rewrite(state: State, fingerprint: bytes, action: Create | PutBack) -> bool:
    progress = state.progress
    if isinstance(action, Create) and action.source_id in state.source.unreadable:
        return False
    return fingerprint not in progress.given_up and progress.rewritten[fingerprint] < MAX_REWRITES


class _Topics:
    """Groups of records that are known to share a topic. Each is named after one member's id."""

    def __init__(self) -> None:
        self._joined_to: dict[str, str] = {}

    def join(self, one: Link, other: Link) -> None:
        if self.of(one) != self.of(other):
            self._joined_to[self.of(one)] = self.of(other)

    def of(self, link: Link) -> str:
        path = [link.target_id]
        while path[-1] in self._joined_to:
            path.append(self._joined_to[path[-1]])
        name = path.pop()
        self._joined_to |= dict.fromkeys(path, name)  # so that the next look-up takes one hop
        return name
