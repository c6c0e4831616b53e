"""Sends one round of writes. Each is journaled before it is sent, and its outcome after."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

from memadmin.base.errors import MemadminError, Temporary
from memadmin.kinds.store import BATCH_BYTES, Rejected, Stored, Unanswered
from memadmin.model.record import Record
from memadmin.transfer.plan import events
from memadmin.transfer.plan.changes import fingerprints_not_to_copy, write_of
from memadmin.transfer.plan.model import Attempt, Create, PutBack, Update, Write
from memadmin.transfer.plan.state import State
from memadmin.transfer.plan.steps import Copy, Rewrite
from memadmin.transfer.ports import Ports
from memadmin.transfer.recorder import Recorder

# Takes the ids of items, and yields the id, record and fingerprint of each that can still be read.
ReadItems = Callable[[Sequence[str]], Generator[tuple[str, Record, bytes], None, None]]


class _Outgoing(NamedTuple):
    action: Write
    record: Record
    fingerprint: bytes


class Sender:
    def __init__(
        self, state: State, ports: Ports, read_items: ReadItems, recorder: Recorder
    ) -> None:
        self._state = state
        self._ports = ports
        self._read_items = read_items
        self._recorder = recorder

    def send(self, step: Copy | Rewrite) -> None:
        """Send the step's writes, or fewer if they keep failing."""
        target, pool = self._ports.target, self._ports.pool
        in_order = isinstance(step, Rewrite)
        send_batch = partial(self._send_batch, in_order=in_order)
        parallel = target.traits.parallel and not in_order
        reading = self._copies(step.ids) if isinstance(step, Copy) else self._rewrites(step.actions)
        with (
            closing(reading) as outgoing,
            closing(
                pool.map(send_batch, _batches(outgoing, target.batch_size), parallel=parallel)
            ) as sending,
        ):
            for _ in sending:
                if self._state.progress.writes_keep_failing:
                    break

    def _copies(self, ids: Sequence[str]) -> Generator[_Outgoing, None, None]:
        """Read each item just before its write, and skip it if its content is already copied."""
        done = fingerprints_not_to_copy(self._state, self._state.source.fingerprints())
        with closing(self._read_items(ids)) as items:
            for item_id, record, fingerprint in items:
                if fingerprint not in done:
                    done.add(fingerprint)
                    yield _Outgoing(write_of(self._state, item_id), record, fingerprint)

    def _rewrites(self, actions: Sequence[Create | PutBack]) -> Generator[_Outgoing, None, None]:
        """Yield the source's memories, then the target's own, which must end on top."""
        ids = [action.source_id for action in actions if isinstance(action, Create)]
        with closing(self._read_items(ids)) as items:
            for item_id, record, fingerprint in items:
                yield _Outgoing(Create(item_id, "wrongly-hidden"), record, fingerprint)
        for action in actions:
            if isinstance(action, PutBack):
                fingerprint = self._state.target.links[action.target_id].fingerprint
                yield _Outgoing(action, self._own_memory(action.target_id), fingerprint)

    def _own_memory(self, target_id: str) -> Record:
        if record := self._ports.recall(target_id, tries=None):
            return record
        raise Temporary(
            f"the target's own memory {target_id} cannot be read, so it cannot be put back on top",
            code="unavailable",
            hint="Check the service's status.",
        )

    def _send_batch(self, batch: Sequence[_Outgoing], *, in_order: bool) -> None:
        """Journal, send and record a batch. It runs in the pool, so Ctrl-C loses no outcome."""
        progress = self._state.progress
        if progress.writes_keep_failing:
            return
        self._ports.pool.halt.check()
        assert progress.run is not None
        attempts = self._ports.job.begin_writes(
            [(each.action, each.fingerprint) for each in batch],
            run=progress.run,
            round=self._state.target.history.round,
            now=self._ports.clock.now(),
        )
        outcomes: list[Stored | Rejected | Unanswered] = []
        not_sent: Sequence[Attempt] = ()
        try:
            for outcome in self._write(batch):
                outcomes.append(outcome)
        except (MemadminError, OSError):  # the store has given an outcome for whatever it sent
            not_sent = attempts[len(outcomes) :]
            raise
        finally:
            ended = map(partial(self._event, in_order=in_order), attempts, outcomes)
            self._recorder.record(*ended, *map(events.WriteNotSent, not_sent))
        self._recorder.save()

    def _write(self, batch: Sequence[_Outgoing]) -> Iterator[Stored | Rejected | Unanswered]:
        target, records = self._ports.target, [each.record for each in batch]
        if not isinstance(batch[0].action, Update):
            return target.write(records)
        overwrites = (self._state.overwrites[each.action[0]] for each in batch)
        expected = {each.target_id: each.fingerprint for each in overwrites}

        def is_as_planned(old: Record) -> bool:
            return self._ports.job.fingerprint(target.content_hash(old)) == expected[old.id]

        return target.replace(records, only_if=is_as_planned)

    def _event(
        self, attempt: Attempt, outcome: Stored | Rejected | Unanswered, *, in_order: bool
    ) -> events.WriteEnded:
        if isinstance(outcome, Rejected):
            return events.WriteRejected(attempt, outcome.reason)
        if isinstance(outcome, Unanswered):
            return events.WriteUnanswered(attempt, outcome.reason)
        target, record = self._ports.target, outcome.record
        if target.traits.assigns_ids:  # it has echoed the record as it stored it
            fingerprint = self._ports.job.fingerprint(target.content_hash(record))
            stored = events.TargetRead(
                record.id, record.version, fingerprint, self._ports.can_hide(record)
            )
        else:  # leave the version empty, so that the next look reads the record back
            stored = events.TargetRead(record.id, "", attempt.fingerprint, can_hide=False)
        return events.WriteStored(attempt, stored, in_order)


def _batches(outgoing: Iterable[_Outgoing], most_records: int) -> Iterator[list[_Outgoing]]:
    """Group writes by their number and by their size, so that large records take little memory.

    A batch holds either only updates, or none.
    """
    batch: list[_Outgoing] = []
    size = 0
    for each in outgoing:
        if batch and isinstance(each.action, Update) != isinstance(batch[0].action, Update):
            yield batch
            batch, size = [], 0
        batch.append(each)
        size += each.record.size()
        if len(batch) >= most_records or size >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
