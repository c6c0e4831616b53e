"""A test's view of the sandbox: what profiles hold, what was asked, and faults on cue."""

import itertools
import threading
from datetime import UTC, datetime, timedelta

from memadmin.base.profiles import current_name
from memadmin.base.times import iso
from memadmin.sandbox.database import Profile
from tests.support.stores import sqlite

SOURCE = "team"
TARGET = current_name("ada", "team")
PLAN = ("migrate", "legacy-scope", "--owner-sub", "ada", "--logical-scope", "team", "--json")
QUICK = ("--settle", "0.05", "--timeout", "1", "--rate-limit", "off")
MIGRATE = (*PLAN, "--execute", "--confirm-exclusive-owner", "ada", *QUICK)


def notes(count, start=0):
    return [f"private note {number}" for number in range(start, start + count)]


class Service:
    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.behaviour = sandbox.behaviour
        self.calls = []
        self.hook_failures = []  # the server would swallow them, so the fixture raises them
        self._hooks = []
        self._lock = threading.Lock()
        self._seconds = itertools.count()
        self._in_flight = self.most_in_flight = 0
        self._answer, sandbox.answer = sandbox.answer, self._answer_counting
        sandbox.intercept = self._intercept

    def seed(self, profile, memories, *, times=None):
        """Each is content, or (content, session). They are a second apart, and all active."""
        pairs = [(each, None) if isinstance(each, str) else each for each in memories]
        start = datetime(2025, 1, 1, tzinfo=UTC)
        times = times or [iso(start + timedelta(seconds=next(self._seconds))) for _ in pairs]
        rows = [(*pair, time) for pair, time in zip(pairs, times, strict=True)]
        return self.sandbox.database.seed(Profile("memory", profile), rows)

    def remember(self, profile, content):
        """As a user would, so that it can supersede."""
        return self.sandbox.database.remember(Profile("memory", profile), content, None)["id"]

    def delete(self, profile, memory_id):
        assert self.sandbox.database.delete(Profile("memory", profile), memory_id)

    def edit(self, memory_id, content):
        """Behind the listing's back: `updatedAt` stays."""
        sqlite(
            self.sandbox.path, "UPDATE memories SET content = ? WHERE id = ?", content, memory_id
        )

    def memories(self, profile):
        database, place = self.sandbox.database, Profile("memory", profile)
        return [database.get(place, entry["id"]) for entry in database.active(place)]

    def contents(self, profile):
        return sorted(memory["content"] for memory in self.memories(profile))

    def id_of(self, profile, content):
        return next(m["id"] for m in self.memories(profile) if m["content"] == content)

    def count(self, action, profile=""):
        return sum(call.action == action and profile in call.path for call in self.calls)

    def on(self, action, effect, *, profile="", after=0, times=1):
        """`effect` is a fault's name, or a function of the call that may return an answer."""
        seen = itertools.count()

        def hook(call):
            matches = call.action == action and profile in call.path
            return effect if matches and after <= next(seen) < after + times else None

        self._hooks.append(hook)

    def calm(self):
        self._hooks.clear()
        self.calls.clear()

    def _answer_counting(self, call):
        with self._lock:
            self._in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self._in_flight)
        try:
            return self._answer(call)
        finally:
            with self._lock:
                self._in_flight -= 1

    def _intercept(self, call):
        with self._lock:
            self.calls.append(call)
            effects = [effect for hook in self._hooks if (effect := hook(call))]
        for effect in effects:
            if isinstance(effect, str):
                call.fault = effect
                continue
            try:
                answer = effect(call)
            except Exception as failure:
                self.hook_failures.append(failure)
                raise
            if hasattr(answer, "status"):
                return answer
        return None
