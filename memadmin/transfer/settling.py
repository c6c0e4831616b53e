"""Keeps track of a target that assigns its own ids, and whose writes can go unanswered.

A write is not idempotent, so nothing is sent again until the first has had time to land and has
been looked for. Nor does a listing show everything: a record that it lacks may be hidden, late or
gone, and only reading it by id tells which.
"""

import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from itertools import compress, islice
from typing import Any

from memadmin.base.errors import Temporary
from memadmin.base.times import parse_time, roughly
from memadmin.base.words import count, some
from memadmin.stores.base import HidingStore
from memadmin.transfer.job import Copy
from memadmin.transfer.sender import Sender
from memadmin.transfer.source import Write
from memadmin.transfer.target import TargetView, same_store

_MAX_FRUITLESS_ROUNDS = 8
_MAX_FRUITLESS_SECONDS = 45  # and two settle times
_LATEST_LANDING_SECONDS = 600  # no write is this late, and no listing lags this long


class SettlingTarget(TargetView):
    store: HidingStore

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.copies = self._job.copies()
        self._sender = Sender(self.store, self.copies, self._job, self._pool, self._report)
        self._deleted: set[str] = set()  # by this run; a lagging listing may still show them
        self._round_began = time.monotonic()
        self._fruitless_rounds = 0

    def survey(self) -> None:
        if not self.copies and not self._job.last_write_time():
            listing = {stub.id: stub.version for stub in self.store.glance()}
            if not listing:
                return
            if self._source.store.remote and listing.items() & self._source.versions.items():
                raise same_store(self._source.store.identity, self.store.identity)
            self._settle("The target has memories and no journal, so writes may be in flight")
        self.look()
        # What was lost before this run is simply copied again.
        self._report.target.removed.clear()
        self._sender.given_up.clear()
        if not self._options.prune:  # sending these again would only add another altered copy
            for _, source_id, pair, target_id in self._job.writes("altered"):
                if target_id in self.copies and self._source.fingerprints.get(source_id) == pair:
                    self._sender.given_up.add(pair)
                    self._report.target.changed.append(target_id)

    def held(self) -> set[bytes]:
        return super().held() | self._sender.given_up

    def prepare(self) -> None:
        self._source.save()  # the journal maps old ids to new ones by way of their fingerprints

    def write(self, writes: Iterable[Write]) -> None:
        if self._sender.silence is None:
            self._sender.stored_at = time.monotonic()  # the survey's time does not count
        self._sender.send(writes, "copy")

    def look(self) -> None:
        if unanswered := self._job.writes("sent", "unanswered"):
            self._settle(f"{count(len(unanswered), 'write')} went unanswered")
        late, gone = self._probe(self._list())
        if late or (gone and time.time() < self._job.last_write_time() + self._options.settle):
            self._settle("The listing lacks a copy, and may be lagging")
            late, gone = self._probe(self._list())
        self._accept_ties(late)
        for target_id in gone:
            copy = self._forget(target_id)
            self._report.target.removed.append(target_id)
            if copy.ours:
                self._sender.given_up.add(copy.fingerprint)
        if unanswered:
            self._sender.unanswered_copies.clear()
            self._job.end_writes(
                (n, "lost", None) for n, *_ in self._job.writes("sent", "unanswered")
            )

    def has_writes_to_resend(self) -> bool:
        """Asked after each round of writing and looking. It gives up on a lasting outage."""
        now, landed = time.monotonic(), self._sender.stored_at
        fruitful, self._round_began = landed > self._round_began, now
        if self._sender.silence is None or fruitful:
            self._fruitless_rounds = 0
            return self._sender.silence is not None
        self._fruitless_rounds += 1
        too_long = now - landed > _MAX_FRUITLESS_SECONDS + 2 * self._options.settle
        if too_long or self._fruitless_rounds >= _MAX_FRUITLESS_ROUNDS:
            raise Temporary(
                f"writes keep going unanswered: {self._sender.silence}",
                code="unavailable",
                hint="Check the service's status, then run this again to resume.",
            )
        return True

    def _settle(self, why: str) -> None:
        if self._options.execute and self._options.settle:
            self._pool.observer.note(f"{why}; looking again in {roughly(self._options.settle)}.")
            self._pool.halt.sleep(self._options.settle)

    def _list(self) -> list[str]:
        """Read whatever is new in the listing. Returns the known ids that it no longer has."""
        unlisted = dict.fromkeys(e for e, copy in self.copies.items() if copy.state == "active")
        unknown = {}
        for each, version, _ in self.store.glance():
            unlisted.pop(each, None)
            if (copy := self.copies.get(each)) and copy.version == version:
                copy.state = "active"
            elif self._source.versions.get(each) == version and each in self._source.fingerprints:
                # A profile that is restored from its own backup has the very records of the source.
                self._learn(each, Copy(version, self._source.fingerprints[each]), [])
            elif each not in self._deleted:
                unknown[each] = version
        self._read(unknown)
        return list(unlisted)

    def _read(self, versions: Mapping[str, str]) -> set[str]:
        """Read these listed records. Returns the ids that could not be read, being gone."""
        unread = set(versions)
        if not unread:
            return unread
        unanswered = self._job.unanswered_writes()
        with closing(self._pool.read(self.store, versions)) as records:
            for record in self._pool.watch(records, len(versions)):
                pair = self._source.fingerprint(record)
                self._learn(record.id, Copy(versions[record.id], pair), unanswered.get(pair, []))
                unread.remove(record.id)
        return unread

    def _learn(self, target_id: str, copy: Copy, unanswered: list[tuple[float, int]]) -> None:
        """A new record that matches an unanswered write, and is of its time, is that write."""
        number = None
        made = parse_time(copy.version)
        if before := self.copies.get(target_id):
            copy.ours = before.ours and before.fingerprint == copy.fingerprint
            if before.ours and not copy.ours:
                self._report.target.changed.append(target_id)
        elif unanswered and made and made.timestamp() < unanswered[-1][0] + _LATEST_LANDING_SECONDS:
            _, number = unanswered.pop()
            copy.ours = True
            self._report.copied += number in self._sender.unanswered_copies
            self._sender.stored_at = time.monotonic()
        self._job.save_copy(target_id, copy, write=(number, "stored") if number else None)
        self.copies[target_id] = copy

    def _probe(self, unlisted: list[str]) -> tuple[dict[str, bool], list[str]]:
        """Mark the hidden. Returns the unmoved, with whether each can be hidden, and the gone."""
        if unlisted and not self._job.get("unrepaired"):
            # No write of ours can have hidden these: their owner replaced or deleted them.
            for each in [each for each in unlisted if not self.copies[each].ours]:
                self._forget(each)
        unmoved: dict[str, bool] = {}

        def unreadable(each: str, tries: int | None) -> bool:
            record = self.store.recall(each, tries=tries)
            if record and record.version == self.copies[each].version:
                unmoved[each] = self.store.can_be_hidden(record)
            elif record:  # hiding a record moves its updatedAt to its successor's createdAt
                self.copies[each].state = "hidden"
            return record is None

        gone = self._those([e for e in unlisted if e in self.copies], lambda e: unreadable(e, 1))
        if gone:
            # A failing service answers as it does for what is gone, so wait for one that works.
            active = {e for e, copy in self.copies.items() if copy.state == "active"}
            self.store.read(list(islice(active.difference(unlisted), 1)))
            # Our own copy can be made again. The owner's memory cannot, so it gets every chance.
            gone = self._those(gone, lambda e: unreadable(e, 2 if self.copies[e].ours else None))
        return unmoved, gone

    def _those(self, ids: list[str], test: Callable[[str], bool]) -> list[str]:
        with closing(self._pool.map(test, ids, parallel=True)) as answers:
            return list(compress(ids, answers))

    def _accept_ties(self, unmoved: Mapping[str, bool]) -> None:
        """A successor from the same instant hides a record without moving its updatedAt."""
        if not unmoved:
            return
        instants = {copy.version for each, copy in self.copies.items() if each not in unmoved}
        unseen_successor = (
            self._job.unanswered_writes()
            or time.time() > self._job.last_write_time() + _LATEST_LANDING_SECONDS
        )
        if late := [
            each
            for each, can_be_hidden in unmoved.items()
            if not (can_be_hidden and (unseen_successor or self.copies[each].version in instants))
        ]:
            raise Temporary(
                f"the target's listing still lacks {some(late)}, which nothing has hidden",
                code="listing-lags",
                hint="Run this again, with a longer --settle or in ten minutes.",
            )
        for each in unmoved:
            self.copies[each].state = "hidden"

    def _forget(self, target_id: str, *, pruned: bool = False) -> Copy:
        self._job.forget_copy(target_id, pruned=pruned)
        return self.copies.pop(target_id)
