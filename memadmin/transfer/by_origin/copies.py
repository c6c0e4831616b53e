"""Chooses the records of the target that stand for a memory, and those that they replace."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from functools import cached_property
from typing import NamedTuple

from memadmin.transfer.by_origin.holdings import CopiesNow, Holdings
from memadmin.transfer.by_origin.model import (
    NEVER_A_COPY,
    SourceMemory,
    TargetMemory,
    TargetView,
    Way,
)
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.plan.agreement import Agreement, Held
from memadmin.transfer.plan.model import Link


class Writing(NamedTuple):
    """What it takes to put the source's version of a memory in the target."""

    way: Way
    overwrite: Sequence[Link] = ()
    delete: Sequence[Link] = ()
    kept: Sequence[Link] = ()  # outdated, but they may be the owner's originals
    strangers: Sequence[Link] = ()  # other versions, which no sync or copy left as they are
    replaces_a_version: bool = False


class CopyChooser:
    def __init__(
        self,
        journal: Mapping[str, Agreement],
        holdings: Holdings,
        target: TargetView,
        policy: SyncPolicy,
        *,
        counterparts: Mapping[str, TargetMemory],
        earlier: Mapping[str, Sequence[Link]],
        of_other_sources: Callable[[], Set[bytes]],
    ) -> None:
        """`earlier` has memadmin's own copies that `journal` lacks, by their source's name.

        Those are old copies, or come from an interrupted run, or from a write that landed long
        after it was given up. `of_other_sources` gives the fingerprints of the copies that other
        sources need.
        """
        self.earlier = earlier
        self._journal = journal
        self._holdings = holdings
        self._target = target
        self._policy = policy
        self._counterparts = counterparts
        self._load_of_other_sources = of_other_sources
        self._adopted: set[Held] = set()  # old copies that this run has given to a memory

    @cached_property
    def _places(self) -> dict[str, str]:
        """The origin that each target id is given to."""
        return {copy.id: key for key, agreed in self._journal.items() for copy in agreed.copies}

    @cached_property
    def _of_other_sources(self) -> Set[bytes]:
        return self._load_of_other_sources()

    def claim(self, memory: SourceMemory, way: Way) -> None:
        for copy in way:
            self._places[copy.id] = memory.origin

    def ways_open_to(self, memory: SourceMemory) -> list[Way]:
        """Return those of its ways that need no place which is given to another memory."""
        origin, places = memory.origin, self._places
        return [
            way
            for way in memory.ways
            if all(not copy.id or places.get(copy.id, origin) == origin for copy in way)
        ]

    def are_shared(self, links: Iterable[Link]) -> bool:
        return any(link.fingerprint in self._of_other_sources for link in links)

    def are_copies(self, memory: SourceMemory, way: Way) -> bool:
        """Whether memadmin made these records, as far as it can tell."""
        links = (link for copy in way for link in self._holdings.records_of(copy))
        return way == memory.old_copies or any(map(self._is_ours, links))

    def already_in_target(self, memory: SourceMemory, found: CopiesNow) -> Way | None:
        """Return the records in which the target has the memory as it is now, if it does."""
        if way := next(filter(self._holdings.has_all, memory.ways), None):
            return way
        contents = {self._target.contents.get(link.target_id) for link in found.edited}
        if contents == {memory.fingerprint}:  # the same edit, but made at another time
            return as_held(found.edited)
        counterpart = self._counterparts.get(memory.origin)
        if counterpart and counterpart.text_hash == memory.text_hash and not found.intact:
            return as_held(self._holdings.links[each] for each in counterpart.target_ids)
        old_copies = self._free_old_copies(memory)
        if memory.has_all_old_copies and old_copies == memory.old_copies:
            self._adopted.update(old_copies)
            return old_copies
        return None

    def adopt(
        self, memory: SourceMemory, present: Way, found: CopiesNow, *, is_known: bool
    ) -> tuple[list[Link], list[Link]]:
        """Give the memory these records, and split its other copies by permission."""
        self.claim(memory, present)
        earlier = self.earlier.get(memory.origin, ()) if is_known else ()
        outdated = _by_id([*found.intact, *earlier]).values()
        return self.split_by_permission(link for link in outdated if not _is_among(link, present))

    def writing(self, memory: SourceMemory, found: CopiesNow) -> Writing | None:
        """Return how to write the memory in place of its other versions, if it has a place."""
        links = self._holdings.links
        counterpart = None if found.intact else self._counterparts.get(memory.origin)
        names = {memory.origin, memory.old_name or memory.origin}
        earlier = [link for name in names for link in self.earlier.get(name, ())]
        for copy in self._free_old_copies(memory):  # it has gained an observation since, say
            earlier += self._holdings.records_of(copy)
        outdated = _by_id([*found.intact, *earlier])  # as the last sync or copy left them
        recognised = [links[each] for each in (counterpart.target_ids if counterpart else ())]
        # A record that holds other memories too is never replaced or deleted.
        replaceable = [each for each in recognised if each.target_id not in self._target.shared]
        to_replace = outdated | _by_id([*found.edited, *replaceable])
        if (way := self._best_way(memory, to_replace.keys())) is None:
            return None
        overwrite = [
            links[copy.id] for copy in way if copy.id in links and not self._holdings.has(copy)
        ]
        ids = {copy.id for copy in way}
        delete, kept = self.split_by_permission(
            link
            for link in to_replace.values()
            if link.target_id not in ids and not _is_among(link, way)
        )
        in_the_way = [each for each in overwrite if each.target_id not in self._target.vacant]
        others = [*found.edited, *in_the_way, *(replaceable if outdated else recognised)]
        strangers = [link for link in _by_id(others).values() if link.target_id not in outdated]
        return Writing(way, overwrite, delete, kept, strangers, bool(to_replace or in_the_way))

    def split_by_permission(self, links: Iterable[Link]) -> tuple[list[Link], list[Link]]:
        """Return the records that may be deleted, and those that must stay.

        What may be the owner's original goes only into a safety copy, and a hidden record cannot.
        """
        may_delete_originals = self._policy.overwrite or not self._policy.only_creates
        may_go: list[Link] = []
        must_stay: list[Link] = []
        for link in links:
            can_go = self._is_ours(link) or (may_delete_originals and link.status == "active")
            (may_go if can_go else must_stay).append(link)
        return may_go, must_stay

    def _is_ours(self, link: Link) -> bool:
        return link.role == "copy" or link.target_id in self._target.marked

    def _free_old_copies(self, memory: SourceMemory) -> Way:
        """Return the memory's old copies, unless the journal or another memory has them."""
        if memory.origin in self._journal:
            return ()
        return tuple(
            copy
            for copy in memory.old_copies
            if copy not in self._adopted
            and (copy.fingerprint == NEVER_A_COPY or copy.fingerprint not in self._holdings.known)
        )

    def _best_way(self, memory: SourceMemory, current: Set[str]) -> Way | None:
        """Prefer the memory's current place, then a free one, then one that the owner has taken."""
        links, vacant = self._holdings.links, self._target.vacant
        ways = self.ways_open_to(memory)
        for way in ways:
            if any(copy.id in current for copy in way):
                return way
        for way in ways:
            if all(copy.id not in links or copy.id in vacant for copy in way):
                return way
        return ways[-1] if ways else None


def as_held(links: Iterable[Link]) -> Way:
    return tuple(Held(link.target_id, link.fingerprint) for link in links)


def _by_id(links: Iterable[Link]) -> dict[str, Link]:
    return {link.target_id: link for link in links}


def _is_among(link: Link, copies: Iterable[Held]) -> bool:
    return any(copy.fingerprint == link.fingerprint for copy in copies)
