"""The real planners and runner, on stores that live in memory and a clock that never waits."""

import itertools
import re
from contextlib import closing
from copy import deepcopy
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from memadmin.base.halt import Halt
from memadmin.base.times import iso
from memadmin.kinds.agent_memory.format import AGENT_MEMORY
from memadmin.kinds.store import Hiding, Listed, Rejected, Store, Stored, Unanswered
from memadmin.model.overview import Overview
from memadmin.model.record import Record
from memadmin.model.selection import Selection
from memadmin.model.traits import Traits
from memadmin.transfer.by_content.planner import CopyPlanner, goal_of
from memadmin.transfer.by_origin.planner import SyncPlanner
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.journal.database import Journal
from memadmin.transfer.journal.jobs import open_job
from memadmin.transfer.plan.model import Attempt, Create, Item, Link
from memadmin.transfer.plan.policy import CopyPolicy
from memadmin.transfer.plan.source_state import SourceState
from memadmin.transfer.plan.state import State
from memadmin.transfer.plan.target_state import History, TargetState
from memadmin.transfer.ports import Ports
from memadmin.transfer.run import run
from memadmin.transfer.workers import Observer, Pool


class FakeClock:
    def __init__(self):
        self.time = 1_800_000_000.0
        self.waits = []

    def now(self):
        return self.time

    def sleep(self, seconds):
        self.waits.append(seconds)
        self.time += seconds


@dataclass
class Entry:
    id: str
    text: str
    landed_at: float
    topic: str | None
    seeded: bool = False  # it was there from the start, and hides nothing
    applied: bool = False
    hidden_at: float | None = None
    deleted_at: float | None = None


class Profile(Store):
    """Agent Memory. A text such as `x1` or `x2` is a fact on the topic `x`; `note` is an event.

    `faults` maps a text to what becomes of its next writes, in turn:

    - `slow` lands after the writes that follow it, as one of several concurrent writes can.
    - `lost` is not stored and gets no answer. `silent` is stored and gets no answer.
    - `late` gets no answer, and lands a minute later.
    - `rejected` is refused, and `altered` is stored with other text.
    - `event` is stored, but this time is not taken for a fact.
    """

    format = AGENT_MEMORY
    batch_size = 1
    traits = Traits(
        assigns_ids=True,
        safe_to_resend=False,
        listing_may_lag=True,
        hides_older=True,
    )

    def __init__(self, name, clock, texts=()):
        self.name = name
        self.clock = clock
        self.entries = {}
        self.faults = {}
        self.hiding = Hiding(self.can_hide, self.recall)
        self.time_step = 0.001  # times are rounded down to this, so a large step makes them tie
        self.hidden_time_offset = 0  # anything else makes a successor impossible to trace
        self.lag = 0
        self.unanswered_seconds = 0
        self.failing_deletes = 0
        self.calls = []
        self.before = lambda action, subject: None
        self._numbers = itertools.count(1)
        for text in texts:
            self.add(text, seeded=True)

    @property
    def identity(self):
        return self.name

    # For tests

    def add(self, text, *, seeded=False, delay=0, is_fact=True):
        self.clock.time += 0.01
        topic = re.fullmatch(r"([a-z]+)[0-9]+", text) if is_fact else None
        entry_id = f"{self.name}-{next(self._numbers):04}"
        entry = Entry(entry_id, text, self.clock.time + delay, topic and topic[1], seeded)
        self.entries[entry_id] = entry
        return entry

    def remove(self, text):
        for entry in self.active():
            if entry.text == text:
                entry.deleted_at = self.clock.time

    def active(self):
        self._land()
        return [
            entry
            for entry in self.entries.values()
            if entry.applied and entry.hidden_at is None and entry.deleted_at is None
        ]

    def texts(self):
        return sorted(entry.text for entry in self.active())

    def texts_of(self, ids):
        return sorted(self.entries[each].text for each in ids)

    def sent(self, action="write"):
        return [subject for each, subject in self.calls if each == action]

    # The store

    def _scan(self, options):
        self._call("list", None)
        self.clock.time += 1  # long enough for every slow write to have landed
        self._land()
        then = self.clock.time - self.lag
        yield from [
            Listed(entry.id, self._time(entry.landed_at))
            for entry in self.entries.values()
            if entry.applied
            and entry.hidden_at is None
            and (entry.seeded or entry.landed_at <= then)
            and (entry.deleted_at is None or entry.deleted_at > then)
        ]
        return Overview()

    def read(self, ids):
        return filter(None, (self.recall(each, tries=1) for each in ids))

    def recall(self, record_id, tries):
        entry = self.entries[record_id]
        if self._call("read", entry.text) == "fail" or entry.deleted_at is not None:
            return None
        self._land()
        return self._record(entry)

    def content_hash(self, record):
        return self.format.content_hash(record.id, record.fields)

    def can_hide(self, record):
        return record.fields["type"] == "fact"

    def prepare(self, layout):
        pass

    def replace(self, records, *, only_if):
        raise AssertionError("a store that assigns ids is never asked to replace a record")

    def write(self, records):
        for record in records:
            text = record.fields["content"]
            self._call("write", text)
            fault = self.faults[text].pop(0) if self.faults.get(text) else None
            if fault == "rejected":
                yield Rejected("HTTP 400")
                continue
            if fault != "lost":
                entry = self.add(
                    f"{text} altered" if fault == "altered" else text,
                    delay={"slow": 0.9, "late": 60}.get(fault, 0),
                    is_fact=fault != "event",
                )
            if fault in ("lost", "silent", "late"):
                self.clock.time += self.unanswered_seconds
                yield Unanswered("timed out")
            else:
                yield Stored(self._record(entry))

    def delete(self, ids, *, only_if):
        return (self.delete_one(each) for each in ids)

    def delete_one(self, record_id):
        entry = self.entries[record_id]
        answer = self._call("delete", entry.text)
        if self.failing_deletes or entry.deleted_at is not None:
            self.failing_deletes -= bool(self.failing_deletes)
            return False
        self._land()
        entry.deleted_at = self.clock.time
        return answer != "fail"

    def _call(self, action, subject):
        answer = self.before(action, subject)
        self.calls.append((action, subject))
        return answer

    def _land(self):
        due = [e for e in self.entries.values() if not e.applied and e.landed_at <= self.clock.time]
        for entry in sorted(due, key=lambda each: each.landed_at):
            for other in self.entries.values() if entry.topic and not entry.seeded else ():
                if other.applied and other.topic == entry.topic and other.hidden_at is None:
                    other.hidden_at = entry.landed_at + self.hidden_time_offset
            entry.applied = True

    def _record(self, entry):
        fields = {"content": entry.text, "type": "fact" if entry.topic else "event"}
        return Record(entry.id, self._time(entry.hidden_at or entry.landed_at), fields)

    def _time(self, seconds):
        return iso(datetime.fromtimestamp(seconds // self.time_step * self.time_step, UTC))


class World:
    """A source and a target, each given as texts with spaces between, oldest first."""

    def __init__(self, source, target=""):
        self.clock = FakeClock()
        self.source = Profile("source", self.clock, source.split())
        self.target = Profile("target", self.clock, target.split())
        self.halt = Halt()
        self._journals = {}

    def journal(self, machine="one"):
        if machine not in self._journals:
            self._journals[machine] = Journal(Path("no-such-folder"), scratch=True)
        return self._journals[machine]

    def copy(self, *, machine="one", execute=True, **policy):
        return self._run(CopyPlanner, machine, CopyPolicy(execute=execute, **policy))

    def sync(self, **policy):
        planner = partial(SyncPlanner, selection=Selection())
        return self._run(planner, "one", SyncPolicy(execute=True, **policy))

    def _run(self, planner, machine, policy):
        with (
            open_job(self.journal(machine), "copy", source="source", target="target") as job,
            closing(Pool(1, self.halt, Observer())) as pool,
        ):
            result = run(planner(Ports(self.source, self.target, job, pool, self.clock), policy))
        assert not result.error or result.error.code != "internal-error", result.error.message
        return result

    def on(self, action, effect, *, after=0, times=1, store=None):
        """Call `effect` before some of a store's calls. It may return "fail", or raise."""
        store = store or self.target
        seen, earlier = itertools.count(), store.before

        def before(each, subject):
            answer = earlier(each, subject)
            return effect() if each == action and after <= next(seen) < after + times else answer

        store.before = before

    def calm(self):
        for store in (self.source, self.target):
            store.before, store.faults, store.calls = lambda *_: None, {}, []
        self.clock.waits.clear()
        self.halt.clear()


def ending(result):
    return result.error.code if result.error else result.outcome


# For rules that a whole run seldom reaches: a state that is written down, and not played out.


def at(seconds):
    return iso(datetime.fromtimestamp(seconds, UTC))


def link(text, *, made=0, hidden=None, **fields):
    """A copy of `text`, with that as its id and fingerprint. A twin's id is such as `x1/twin`.

    `made` and `hidden` are times in seconds. By default it all happened in round 1.
    """
    usual = {"role": "copy", "can_hide": True, "round": 1}
    if hidden is not None:
        usual |= {"status": "hidden", "hidden_at": at(hidden), "left_in_round": 1}
    return Link(text, at(made), text.partition("/")[0].encode(), **usual | fields)


def attempt(text, *, sent_at=0, round=1, run=1):
    return Attempt(1, Create(text, "missing"), text.encode(), sent_at, round, run)


def state_of(source="", links=(), *, traits=Profile.traits, history=(), **policy):
    """Run 1 in round 1. Each word of `source` is the id and the fingerprint of an item."""
    items = {text: Item(text, at(0), text.encode()) for text in source.split()}
    known = History({each.target_id: replace(each) for each in links}, round=1)
    policy = CopyPolicy(**{"execute": True} | policy)
    state = State(
        policy,
        SourceState("source", traits, items, items),
        TargetState("target", traits, replace(known, **deepcopy(dict(history)))),
        goal_of(policy),
    )
    state.begin_run(1)
    return state
