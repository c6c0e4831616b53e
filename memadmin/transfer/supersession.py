"""Puts a target in which one record can hide another in order: pruning and supersession."""

from collections import Counter
from collections.abc import Mapping, Set

from memadmin.base.errors import Temporary
from memadmin.base.times import now, parse_time
from memadmin.base.words import count
from memadmin.formats.base import Record
from memadmin.transfer.job import Copy
from memadmin.transfer.sender import Purpose
from memadmin.transfer.settling import SettlingTarget
from memadmin.transfer.source import SourceView, Write

_DELETE_TRIES = 3


class HidingTarget(SettlingTarget):
    def tidy(self) -> None:
        pairs = self._source.pairs()
        if self.strangers(pairs) and not self._options.merge:
            return  # a rewrite could hide the stranger's memory, and with it the evidence
        if self._options.prune:
            self._prune(pairs)
        self._put_newest_on_top()

    def find_faults(self, pairs: Set[bytes]) -> None:
        if self._options.verify == "full":
            self._read_again()
        super().find_faults(pairs)
        self._report.superseded = superseded(self._source, self.copies)

    def find_surplus(self, pairs: Set[bytes]) -> None:
        self._report.target.stale = self._stale(pairs)
        self._report.target.doubled = [each for twins in self._doubles(pairs) for each in twins]

    def present(self) -> set[bytes]:
        return self._active() if self._needs_repair() else super().present()

    def _active(self) -> set[bytes]:
        return {copy.fingerprint for copy in self.copies.values() if copy.state == "active"}

    def _read_again(self) -> None:
        listed = {each: c.version for each, c in self.copies.items() if c.state == "active"}
        unread = self._read(listed)
        for each in unread:
            self._forget(each)
        self._report.target.removed += sorted(unread)

    # Pruning

    def _stale(self, pairs: Set[bytes]) -> list[str]:
        return [
            each
            for each, copy in self.copies.items()
            if copy.ours and copy.state == "active" and copy.fingerprint not in pairs
        ]

    def _doubles(self, pairs: Set[bytes]) -> list[list[str]]:
        """The ids of each pair that is active too often, those that are not ours first."""
        active = Counter(c.fingerprint for c in self.copies.values() if c.state == "active")
        twins: dict[bytes, list[str]] = {}
        for each, copy in self.copies.items():
            if (
                copy.state == "active"
                and active[copy.fingerprint] > 1
                and copy.fingerprint in pairs
            ):
                twins.setdefault(copy.fingerprint, []).append(each)
        in_source = Counter(pair for pair in self._source.fingerprints.values() if pair in twins)
        return [
            sorted(ids, key=lambda each: self.copies[each].ours)
            for pair, ids in twins.items()
            # People do repeat themselves: in their own profile, or in the one that was backed up.
            if any(self.copies[each].ours for each in ids)
            or not (self._options.merge or len(ids) <= in_source[pair])
        ]

    def _prune(self, pairs: Set[bytes]) -> None:
        """The only deletion in memadmin, and only of records that the journal shows it wrote."""
        spare = [
            each for twins in self._doubles(pairs) for each in twins[1:] if self.copies[each].ours
        ]
        doomed = self._stale(pairs) + spare
        for tries_left in reversed(range(_DELETE_TRIES)):
            self._report.wrote |= bool(doomed)
            # A failed delete and a repeated one get the same answer, so list to tell.
            remaining = set(self._those(doomed, lambda each: not self.store.delete(each)))
            if remaining:
                remaining.intersection_update(stub.id for stub in self.store.glance())
            for each in doomed:
                if each not in remaining:
                    self._deleted.add(each)
                    self._forget(each, pruned=True)
                    self._report.pruned.append(each)
            doomed = [each for each in doomed if each in remaining]
            if doomed and tries_left:
                self._settle(f"{count(len(doomed), 'delete')} failed")

    # Supersession

    def _put_newest_on_top(self) -> None:
        """Go through the pairs oldest first, rewriting each that is hidden at its turn, once.

        Whichever of two colliding memories is newer is thus written last. Tracing successors by
        their times would take fewer writes, but fails when times tie.
        """
        if self._needs_repair():
            active, own = self._active(), self._own_memories()
            for pair, source_id in self._oldest_first().items():
                if pair not in active and pair not in own:
                    self._rewrite(next(self._source.read([source_id]), None), "rewrite")
                    active = self._active()
            for pair, target_id in own.items():
                if pair not in active:
                    self._rewrite((self._hidden_record(target_id), pair), "reinstate")
                    active = self._active()
            self._report.own_superseded = [each for pair, each in own.items() if pair not in active]
        for each, copy in self.copies.items():
            if copy.state == "hidden":
                copy.state = "excused"
                self._job.save_copy(each, copy)
        self._job.set(verdict_basis=self._source.basis(), unrepaired=False)

    def _needs_repair(self) -> bool:
        """Whether a pair is hidden that has not been judged, or whose verdict has lapsed."""
        active = self._active()
        hidden = {c.state for c in self.copies.values() if c.fingerprint not in active}
        return "hidden" in hidden or bool(
            hidden and self._job.get("verdict_basis") != self._source.basis()
        )

    def _hidden_record(self, target_id: str) -> Record:
        if record := self.store.recall(target_id, tries=None):
            return record
        raise Temporary(
            f"a copy hides the target's own {target_id}, which cannot be read to put it back",
            code="unavailable",
            hint="Run this again, with the same journal.",
        )

    def _oldest_first(self) -> dict[bytes, str]:
        """Each copied pair, at the place of its newest memory in the source."""
        copied = self._fingerprints()
        order: dict[bytes, str] = {}
        for each in self._source.versions:
            if (pair := self._source.fingerprints.get(each)) in copied:
                order.pop(pair, None)
                order[pair] = each
        return order

    def _own_memories(self) -> dict[bytes, str]:
        """With --merge, what the target holds of its own counts as newer than all the source."""
        own: dict[bytes, str] = {}
        theirs = (e for e, copy in self.copies.items() if self._options.merge and not copy.ours)
        for each in sorted(theirs, key=lambda e: parse_time(self.copies[e].version) or now()):
            if self.copies[each].state != "excused":
                own.setdefault(self.copies[each].fingerprint, each)
        return own

    def _rewrite(self, write: Write | None, purpose: Purpose) -> None:
        """Write once more, and look. An unanswered write is sent again only if it is not there."""
        if write is None or write[1] in self._sender.given_up:
            return
        before = set(self.copies)
        while not any(
            self.copies[each].fingerprint == write[1] for each in self.copies.keys() - before
        ):
            self._sender.send([write], purpose)
            self.look()
            if not self.has_writes_to_resend():
                break
        self._report.rewritten += 1


def superseded(source: SourceView, copies: Mapping[str, Copy]) -> dict[str, str]:
    """Each source id whose pair is in the target but not active, with its latest hidden copy."""
    hidden = {copy.fingerprint: each for each, copy in copies.items() if copy.state != "active"}
    for copy in copies.values():
        if copy.state == "active":
            hidden.pop(copy.fingerprint, None)
    return {each: hidden[pair] for each, pair in source.fingerprints.items() if pair in hidden}
