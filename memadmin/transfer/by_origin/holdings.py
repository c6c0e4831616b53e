"""Says what has become of a memory's copies in the target."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from memadmin.transfer.by_origin.model import Copy, Synced
from memadmin.transfer.plan.model import Link
from memadmin.transfer.plan.successors import Successors
from memadmin.transfer.plan.target_state import TargetState


class CopiesNow(NamedTuple):
    """What has become of one memory's copies."""

    intact: Sequence[Link] = ()  # copies that are as they were synced
    edited: Sequence[Link] = ()  # other records that are in a copy's place
    deleted: bool = False  # whether the target's owner has deleted a copy, or superseded it

    @property
    def was_changed(self) -> bool:
        return self.deleted or bool(self.edited)


class Holdings:
    def __init__(self, target: TargetState, journal: Mapping[str, Synced]) -> None:
        self._target = target
        self.links = {each: link for each, link in target.links.items() if link.status != "gone"}
        self._journal = journal
        self._by_fingerprint: dict[bytes, list[Link]] = {}
        for link in self.links.values() if target.traits.assigns_ids else ():
            self._by_fingerprint.setdefault(link.fingerprint, []).append(link)

    @cached_property
    def known(self) -> set[bytes]:
        """The fingerprints of the records that belong to a source memory."""
        return {copy.fingerprint for synced in self._journal.values() for copy in synced.copies}

    def records_of(self, copy: Copy) -> Sequence[Link]:
        """Return the records that are this copy. A target that assigns ids can have several."""
        if self._target.traits.assigns_ids:
            return self._by_fingerprint.get(copy.fingerprint, ())
        link = self.links.get(copy.target_id)
        return (link,) if link and link.fingerprint == copy.fingerprint else ()

    def has_all(self, copies: Iterable[Copy]) -> bool:
        return all(map(self.has, copies))

    def has(self, copy: Copy) -> bool:
        if not self._target.traits.assigns_ids:  # this runs for every record, so it is direct
            link = self.links.get(copy.target_id)
            return link is not None and link.fingerprint == copy.fingerprint
        return any(not self._was_superseded_by_owner(link) for link in self.records_of(copy))

    def count_as_known(self, copies: Iterable[Copy]) -> None:
        self.known.update(copy.fingerprint for copy in copies)

    def unknown(self) -> list[Link]:
        """Return the listed records that the journal does not give to any source memory."""
        return [
            link
            for link in self.links.values()
            if link.fingerprint not in self.known and link.status == "active"
        ]

    def copies_now(self, synced: Synced) -> CopiesNow:
        intact = {link.target_id: link for copy in synced.copies for link in self.records_of(copy)}
        edited = {
            link.target_id: link
            for copy in synced.copies
            if (link := self.links.get(copy.target_id)) and link.fingerprint not in self.known
        }
        # While a change is unfinished, a copy may be missing because memadmin has not written it
        # yet, or has deleted it already.
        deleted = not synced.is_unfinished and not self.has_all(synced.copies)
        return CopiesNow(list(intact.values()), list(edited.values()), deleted)

    def _was_superseded_by_owner(self, link: Link) -> bool:
        if link.status != "hidden":
            return link.status == "replaced"
        successors = list(self._successors.known(link))
        return bool(successors) and all(
            each.role == "found" and each.fingerprint not in self.known for each in successors
        )

    @cached_property
    def _successors(self) -> Successors:
        return Successors(self._target.history, {}, set())
