"""What an undo has to do besides deleting, if the job's copies were placed by a sync."""

from contextlib import closing

from memadmin.base.errors import Temporary
from memadmin.kinds.store import Stored
from memadmin.model.record import Record
from memadmin.transfer.by_origin.observer import SyncObserver
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.plan.state import State
from memadmin.transfer.ports import Ports

_EVERY_MEMORY = SyncPolicy(private="include", include_expired=True)


class SyncUndo:
    def __init__(self, state: State, ports: Ports) -> None:
        self._state = state
        self._ports = ports
        self._journal = ports.job.synced.load()

    def copies_that_the_source_backs(self) -> set[bytes]:
        """Return the fingerprints of the copies whose memory the source has, in any version."""
        if not self._journal and self._ports.source.format is self._ports.target.format:
            return set()
        observer = SyncObserver(self._state, self._ports, _EVERY_MEMORY)
        links = self._state.target.links
        indexes = (links[each] for each in self._index_ids() if links[each].role == "copy")
        return observer.copies_of_what_the_source_has() | {link.fingerprint for link in indexes}

    def begin(self) -> None:
        """Call this before the first deletion.

        If the undo is killed, a later sync must not take its deletions for the owner's.
        """
        unfinished = {
            origin: each._replace(fingerprint=None) for origin, each in self._journal.items()
        }
        self._ports.job.synced.save(unfinished)
        if self._journal:
            self._take_copies_out_of_indexes()

    def end(self) -> None:
        self._ports.job.synced.save(dict.fromkeys(self._journal))

    def _index_ids(self) -> list[str]:
        listed = self._state.target.links
        return [each for each in self._ports.target.format.index_ids if each in listed]

    def _take_copies_out_of_indexes(self) -> None:
        """An index that is itself one of the job's copies is deleted with the others."""
        target, links = self._ports.target, self._state.target.links
        copies = [target_id for target_id, link in links.items() if link.role == "copy"]
        ids = [each for each in self._index_ids() if links[each].role != "copy"]
        with closing(self._ports.pool.read(target, ids)) as reading:
            indexes = list(reading)
        index = target.format.index
        for old in indexes if copies else ():
            if index and (new := index.updated(old.id, old, [], copies)):
                self._replace(old, new)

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
