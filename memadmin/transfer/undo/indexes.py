"""What an undo has to do besides deleting, if the job's copies were placed by a sync."""

from contextlib import closing

from memadmin.base.errors import Temporary
from memadmin.kinds.store import Stored
from memadmin.model.format_parts import TableOfContents
from memadmin.model.record import Record
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.by_origin.source_observer import SourceObserver
from memadmin.transfer.plan.agreement import Agreement, UnderWay, fingerprints_of
from memadmin.transfer.plan.state import State
from memadmin.transfer.ports import Ports
from memadmin.transfer.source.index_lines import IndexLines

_EVERY_MEMORY = SyncPolicy(private="include", include_expired=True)


class SyncUndo:
    def __init__(self, state: State, ports: Ports) -> None:
        self._state = state
        self._ports = ports
        self._journal = ports.job.agreements.load()
        self._undone: dict[str, Agreement] = {}  # the agreements to forget, by their numbers

    def copies_that_the_source_backs(self) -> set[bytes]:
        """Return the fingerprints of the copies whose memory the source has, in any version."""
        if not self._journal and self._ports.source.format is self._ports.target.format:
            lines = IndexLines(self._state, self._ports, _EVERY_MEMORY)
            return {each.fingerprint for each in lines.copies_to_complete().values()}
        observer = SourceObserver(self._state, self._ports, _EVERY_MEMORY)
        links = self._state.target.links
        indexes = (links[each] for each in self._index_ids() if links[each].role == "copy")
        return observer.copies_of_what_the_source_has() | {link.fingerprint for link in indexes}

    def begin(self, run: int) -> None:
        """Call this before the first deletion.

        If the undo is killed, a later sync must not take its deletions for the owner's.
        """
        agreements, links = self._ports.job.agreements, self._state.target.links.values()
        spared = self._state.goal.spared
        deleted = {e.fingerprint for e in links if e.role == "copy" and e.target_id not in spared}
        goes_back = agreements.are_synced_back()  # and that sync still needs the other agreements
        self._undone = {
            str(each.number): each
            for each in self._journal
            if not (goes_back or spared)
            or (each.under_way and each.under_way.towards == "target")
            or not deleted.isdisjoint(fingerprints_of(each.copies))
        }
        deletion = UnderWay(run, "target", None, is_deletion=True)
        begun = {key: each._replace(under_way=deletion) for key, each in self._undone.items()}
        agreements.save(begun, self._undone)
        if self._journal:
            self._take_copies_out_of_indexes()

    def end(self) -> None:
        self._ports.job.agreements.save(dict.fromkeys(self._undone), self._undone)

    def _index_ids(self) -> list[str]:
        listed = self._state.target.links
        return [each for each in self._ports.target.format.index_ids if each in listed]

    def _take_copies_out_of_indexes(self) -> None:
        """An index that is itself one of the job's copies is deleted with the others."""
        target, links = self._ports.target, self._state.target.links
        spared = self._state.goal.spared
        copies = [id for id, link in links.items() if link.role == "copy" and id not in spared]
        ids = [each for each in self._index_ids() if links[each].role != "copy" or each in spared]
        with closing(self._ports.pool.read(target, ids)) as reading:
            indexes = list(reading)
        index = target.format.index
        for old in indexes if copies else ():
            if index and (new := index.updated(old.id, old, [], copies)):
                self._forget_entries_that_go(old, new)
                self._replace(old, new)

    def _forget_entries_that_go(self, old: Record, new: Record) -> None:
        """Otherwise a sync back would take them for lines that the index's owner has deleted."""
        job, format = self._ports.job, self._ports.target.format
        if not (format.lists and isinstance(index := format.index, TableOfContents)):
            return
        before, after = (
            set(format.lists.entries(index.owners_lines(each), job.fingerprint))
            for each in (old, new)
        )
        for agreed in self._journal if (going := before - after) else ():
            key = str(agreed.number)
            if key not in self._undone and any(e.id == old.id for e in agreed.target.records):
                entries = tuple(each for each in agreed.entries or () if each not in going)
                job.agreements.save({key: agreed._replace(entries=entries)}, {key: agreed})

    def _replace(self, old: Record, new: Record) -> None:
        target = self._ports.target
        expected = target.content_hash(old)
        outcomes = target.replace([new], only_if=lambda now: target.content_hash(now) == expected)
        if not all(isinstance(outcome, Stored) for outcome in list(outcomes)):
            raise Temporary(
                f"{old.id} changed while memadmin was taking the copies out of it",
                code="target-changed",
                hint="Run this again.",
            )
