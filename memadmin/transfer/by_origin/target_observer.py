"""Reads the records of the target whose meaning matters to a sync, and says what they are."""

from collections.abc import Iterable, Mapping, Sequence

from memadmin.model.tool_files import is_tool_file
from memadmin.transfer.by_origin import recognising
from memadmin.transfer.by_origin.holdings import Holdings
from memadmin.transfer.by_origin.model import SourceView, TargetMemory, TargetView
from memadmin.transfer.by_origin.plan import SyncPlan, origin_of
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.by_origin.versions import Versions
from memadmin.transfer.plan.agreement import Agreement, Held, fingerprints_of
from memadmin.transfer.plan.model import Link
from memadmin.transfer.plan.state import State
from memadmin.transfer.ports import Ports


class TargetObserver:
    def __init__(
        self, state: State, ports: Ports, policy: SyncPolicy, journal: Mapping[str, Agreement]
    ) -> None:
        self._state = state
        self._ports = ports
        self._policy = policy
        self._journal = journal

    def look(
        self, source: SourceView, holdings: Holdings
    ) -> tuple[TargetView, dict[str, TargetMemory]]:
        """Read the records whose meaning matters, and find the counterparts of new memories."""
        journal, traits = self._journal, self._state.target.traits
        unmatched = recognising.without_a_copy(source, journal, holdings)
        unknown = [link for link in holdings.unknown() if not is_tool_file(link.target_id)]
        to_read = recognising.unknown_to_read(
            unmatched, unknown, traits, self._origin_key, is_first_run=not journal
        )
        lacking = []  # the agreements whose copy may be in another record now
        if unknown and not self._state.target.ids_are_paths:
            lacking = [each for each in journal.values() if not holdings.has_all(each.copies)]
            to_read += [link for link in unknown if link.origin is None] if lacking else ()
        holdings.elsewhere = self._by_origin(unknown, lacking)
        to_read += recognising.copies_to_read(source, journal, holdings, self._policy)
        records = self._ports.pool.read_watched(
            self._ports.target, list({link.target_id: None for link in to_read})
        )
        target = recognising.view_of_target(
            records, self._ports.target.site, self._ports.job.fingerprint
        )
        for link in to_read if not self._state.target.ids_are_paths else ():
            if link.origin is None:
                link.origin = self._origin_key(target.origins.get(link.target_id, ""))
                self._state.target.keep(link)
        holdings.vacant, holdings.elsewhere = target.vacant, self._by_origin(unknown, lacking)
        return target, recognising.counterparts(unmatched, target, holdings)

    def aim_at_originals(
        self,
        source: SourceView,
        target: TargetView,
        counterparts: Mapping[str, TargetMemory],
        holdings: Holdings,
        versions: Versions,
    ) -> None:
        """Have each edit that goes back land in its original."""
        if not self._state.target.ids_are_paths:
            rows = recognising.edited_originals(
                source, self._journal, counterparts, target, holdings
            )
            for origin, target_id in rows.items():
                versions.aim_at_row(source.read[origin], target_id)
            return
        for origin, memory in source.read.items():
            side = self._journal[origin].target if origin in self._journal else None
            if side and len(side.records) == 1 and not (side.is_copy or side.is_shared):
                place = side.records[0].id
                is_usual = any(copy.id == place for way in memory.ways for copy in way)
                if not is_usual and place not in self._ports.target.format.index_ids:
                    versions.aim_at_file(memory, place)

    def earlier_copies(
        self, unknown: Iterable[Link], resumed: Mapping[str, Sequence[Held]], holdings: Holdings
    ) -> dict[str, list[Link]]:
        indexes = self._ports.target.format.index_ids
        copies = [link for link in unknown if link.role == "copy" and link.target_id not in indexes]
        names = (
            self._ports.job.source_ids_of({each.fingerprint for each in copies}) if copies else {}
        )
        by_name: dict[str, list[Link]] = {}
        for link in copies:
            if name := names.get(link.fingerprint):
                by_name.setdefault(origin_of(name), []).append(link)
        for origin, leftovers in resumed.items():
            wanted = fingerprints_of(self._journal[origin].copies)
            for held in (each for each in leftovers if each.fingerprint not in wanted):
                if links := holdings.records_of(held):
                    by_name.setdefault(origin, []).extend(links)
        return by_name

    def claim_vacant_places(self, plan: SyncPlan, target: TargetView) -> None:
        """A place that was empty holds nothing of the owner's, so an undo may delete it."""
        for decision in plan.decisions if target.vacant else ():
            for link in decision.overwrite:
                if link.target_id in target.vacant:
                    link.role = "copy"
                    self._state.target.keep(link)

    def _by_origin(
        self, unknown: Iterable[Link], wanted: Iterable[Agreement]
    ) -> dict[str, list[Link]]:
        origins = (side.origin for each in wanted for side in (each.source, each.target))
        by_key: dict[bytes | None, str] = {self._origin_key(origin): origin for origin in origins}
        found: dict[str, list[Link]] = {}
        for link in unknown:
            if link.origin in by_key:
                found.setdefault(by_key[link.origin], []).append(link)
        return found

    def _origin_key(self, origin: str) -> bytes:
        return self._ports.job.fingerprint(origin.encode("utf-8", "surrogatepass"))
