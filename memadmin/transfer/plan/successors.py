"""Works out which records may have hidden a hidden record.

Agent Memory never says which topic it gave a record, or what hid it. There are two clues:

- The round. A record that left the listing in some round shares its topic with a record that
  arrived in that round, and later than it did.
- The time. A hidden record's `updatedAt` is its successor's `createdAt`. That narrows the first
  clue down, unless times tie or the successor itself was never seen.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from datetime import datetime

from memadmin.base.times import parse_time
from memadmin.transfer.plan.model import LATEST_LANDING_SECONDS, Attempt, Link
from memadmin.transfer.plan.target_state import History

Ranks = Mapping[bytes, int]  # by fingerprint; the memory with the higher rank belongs on top
NO_RANK = -1  # for a record that is neither in the source nor the target's own


class Successors:
    def __init__(self, history: History, ranks: Ranks, source_fingerprints: Set[bytes]) -> None:
        self._by_round: defaultdict[int | None, list[Link]] = defaultdict(list)
        self._by_time: defaultdict[tuple[int | None, datetime | None], list[Link]] = defaultdict(
            list
        )
        self._rounds_with_another_copier: set[int] = set()
        self._instants_in_doubt: set[datetime | None] = set()
        can_hide = [link for link in history.links.values() if link.can_hide]
        for link in sorted(can_hide, key=lambda link: ranks.get(link.fingerprint, NO_RANK)):
            self._by_round[link.round].append(link)
            self._by_time[link.round, parse_time(link.version)].append(link)
            if link.role == "found" and link.fingerprint in source_fingerprints:
                self._rounds_with_another_copier.add(link.round)
            if link.presumed:  # it may really be another run's copy
                self._instants_in_doubt.add(parse_time(link.version))
        harmless = {link.fingerprint for link in history.links.values() if not link.can_hide}
        harmless -= {link.fingerprint for link in can_hide}
        self._lost_writes = [
            attempt for attempt in history.lost.values() if attempt.fingerprint not in harmless
        ]

    def known(self, hidden: Link) -> Iterator[Link]:
        """Yield the known records that may have hidden it, the lowest rank first."""
        return _later_than(hidden, self.arrivals(hidden))

    def arrivals(self, hidden: Link) -> Sequence[Link]:
        """Return the records that arrived at the time when it was hidden, or else in that round."""
        return self._same_instant(hidden) or self._by_round[hidden.left_in_round]

    def unseen(self, hidden: Link) -> list[Attempt]:
        """Return the lost writes that may have landed, hidden it, and been hidden in turn."""
        moment = parse_time(hidden.hidden_at)
        arrivals = self._same_instant(hidden)
        if moment is None or not arrivals:
            return []  # only the round is used as a clue, and unseen writes do not affect it
        # A write that was lost in an earlier round may land late, in the round that resends it. A
        # round of rewrites ignores that chance. Otherwise no rewrite could ever remove the doubt.
        is_round_of_copies = arrivals[0].position is None
        return [
            attempt
            for attempt in self._lost_writes
            if (
                attempt.round == arrivals[0].round
                or (attempt.round < arrivals[0].round and is_round_of_copies)
            )
            and abs(moment.timestamp() - attempt.sent_at) < LATEST_LANDING_SECONDS
        ]

    def _same_instant(self, hidden: Link) -> Sequence[Link]:
        """Return the records from the instant when it was hidden, if that clue can be used."""
        moment = parse_time(hidden.hidden_at)
        # Another run that copies the same source makes records that this one never sees.
        if moment is None or hidden.left_in_round in self._rounds_with_another_copier:
            return []
        if moment in self._instants_in_doubt:
            return []
        links = self._by_time[hidden.left_in_round, moment]
        return links if any(_later_than(hidden, links)) else []


def _later_than(hidden: Link, links: Sequence[Link]) -> Iterator[Link]:
    """Leave out the hidden record itself, and those known to have landed before it."""
    for link in links:
        landed_before = (
            link.round == hidden.round
            and link.position is not None
            and hidden.position is not None
            and link.position < hidden.position
        )
        if link is not hidden and not landed_before:
            yield link
