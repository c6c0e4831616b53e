"""Finds the copies that should not be in the target. The goal says whether they go."""

from collections import Counter
from collections.abc import Iterable, Set
from itertools import pairwise

from memadmin.base.times import parse_time
from memadmin.transfer.plan.model import Delete, Link
from memadmin.transfer.plan.state import State


def deletions(state: State, source_fingerprints: Set[bytes]) -> list[Delete]:
    """Return the stale and the doubled copies. A record of the target's owner is never one."""
    actions = [Delete(target_id, "stale") for target_id in stale(state, source_fingerprints)]
    for _survivor, *others in doubles(state, source_fingerprints):
        actions += [Delete(link.target_id, "doubled") for link in others if link.role == "copy"]
    return actions


def repeated_alterations(state: State) -> list[Delete]:
    """Return the altered copies that repeat an earlier one. Each new try would add another.

    These can go even when a write has failed, since a copy with the very same text stays.
    """
    altered = state.target.history.altered
    links = (link for link in state.target.with_status("active") if link.target_id in altered)
    seen: set[bytes] = set()
    repeats = []
    for link in sorted(links, key=_oldest_first):
        if link.fingerprint in seen and link.role == "copy":
            repeats.append(Delete(link.target_id, "doubled"))
        seen.add(link.fingerprint)
    return repeats


def stale(state: State, source_fingerprints: Set[bytes]) -> list[str]:
    """Return the ids of this job's copies of memories that the source no longer has."""
    if not state.goal.mirrors_source:
        return _named_by_the_planner(state)
    if not state.target.traits.assigns_ids:
        return []

    def counts(link: Link) -> bool:
        if link.target_id in state.held_back_copies:
            return False
        if link.status == "hidden" and state.goal.deletes_copies and state.progress.run is not None:
            # The plan named it for deletion, so it goes although a new copy has hidden it since.
            return (link.left_in_round or 0) >= state.progress.first_round
        return link.status == "active"

    return [
        link.target_id
        for link in state.target.links.values()
        if link.role == "copy" and link.fingerprint not in source_fingerprints and counts(link)
    ]


def doubles(state: State, source_fingerprints: Set[bytes]) -> list[list[Link]]:
    """Return each set of active records that hold the same memory, with the survivor first.

    The survivor is the oldest, and then the one with the lowest id. That depends on nothing in
    the journal, so runs on different machines agree on it, and none of them ever deletes it.
    """
    if not state.target.traits.assigns_ids:
        return []
    repeated = _repeated(link.fingerprint for link in state.target.with_status("active"))
    duplicates: dict[bytes, list[Link]] = {}
    for link in state.target.with_status("active"):
        if link.fingerprint in repeated and link.fingerprint in source_fingerprints:
            duplicates.setdefault(link.fingerprint, []).append(link)
    times_in_source = Counter(
        item.fingerprint for item in state.source.items.values() if item.fingerprint in duplicates
    )

    def is_fault(links: list[Link]) -> bool:
        # A duplicate is not always memadmin's doing: the owner may have stored a memory twice, in
        # the target or in the profile that was backed up.
        if state.expects_other_memories:
            return any(link.role == "copy" for link in links[1:])
        repeats_the_source = len(links) <= times_in_source[links[0].fingerprint]
        return any(link.role == "copy" for link in links) or not repeats_the_source

    return list(
        filter(is_fault, (sorted(links, key=_oldest_first) for links in duplicates.values()))
    )


def _named_by_the_planner(state: State) -> list[str]:
    """Return those that are still there. A record that was edited meanwhile is left alone."""
    links = state.target.links
    altered = (links[each] for each in state.target.history.altered if each in links)
    altered_copies = {link.target_id: link.fingerprint for link in altered if link.role == "copy"}
    return [
        target_id
        for target_id, fingerprint in (altered_copies | dict(state.goal.stale)).items()
        if (link := links.get(target_id))
        and link.fingerprint == fingerprint
        and link.status != "gone"
    ]


def _repeated(fingerprints: Iterable[bytes]) -> set[bytes]:
    """Return the fingerprints that occur more than once. Sorting uses less memory than counting."""
    return {one for one, other in pairwise(sorted(fingerprints)) if one == other}


def _oldest_first(link: Link) -> tuple[float, str]:
    made = parse_time(link.version)
    return made.timestamp() if made else 0, link.target_id
