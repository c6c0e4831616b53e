"""Passes each event to the state, and saves what that changes in the journal."""

import threading

from memadmin.transfer.plan.events import Event
from memadmin.transfer.plan.state import State
from memadmin.transfer.plan.target_state import Unsaved
from memadmin.transfer.ports import Ports

_SECONDS_BETWEEN_SAVES = 1  # so that a long read that is killed loses little


class Recorder:
    """Safe to call from the pool's threads."""

    def __init__(self, state: State, ports: Ports) -> None:
        self._state = state
        self._job = ports.job
        self._clock = ports.clock
        self._lock = threading.Lock()
        self._saved_at = state.now = self._clock.now()
        self._saved_round = state.target.history.round

    def record(self, *events: Event) -> None:
        with self._lock:
            self._state.now = self._clock.now()
            for event in events:
                self._state.record(event)
        if abs(self._state.now - self._saved_at) > _SECONDS_BETWEEN_SAVES:
            self.save()

    def save(self) -> None:
        """Save everything that the journal does not have yet. A plan saves nothing."""
        source, target = self._state.source, self._state.target
        with self._lock:
            self._saved_at = self._state.now = self._clock.now()
            round = target.history.round
            has_news = source.unsaved or target.unsaved != Unsaved() or round != self._saved_round
            if has_news and self._state.policy.execute:
                self._job.save(source.unsaved, target.unsaved, round=round)
            source.unsaved, target.unsaved, self._saved_round = [], Unsaved(), round
