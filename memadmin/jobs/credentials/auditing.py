"""`registry log`: picks from the history what an auditor asks for."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime

from memadmin.credentials.events import EntryChange, Event
from memadmin.credentials.history import History


@dataclass(frozen=True)
class LogRequest:
    """The filters. An event must match every filter that is given, by any one of its values."""

    entry_ids: Collection[str] = ()
    user_ids: Collection[str] = ()
    operators: Collection[str] = ()
    after: datetime | None = None
    before: datetime | None = None
    environment: str | None = None

    def wants(self, entry: EntryChange) -> bool:
        by_id = entry.id in self.entry_ids or entry.replaces in self.entry_ids
        return (by_id or not self.entry_ids) and (
            entry.user_id in self.user_ids or not self.user_ids
        )

    def covers(self, event: Event) -> bool:
        """Whether the event's time and environment match. One with no environment matches all."""
        return (
            (not self.after or self.after <= event.at)
            and (not self.before or event.at < self.before)
            and (not self.environment or event.environment in (None, self.environment))
        )


@dataclass(frozen=True)
class LogItem:
    event: Event
    follows_gap: bool  # true if the registry was edited without this history before this event


def select(history: History, request: LogRequest) -> list[LogItem]:
    """Return the matching events, oldest first, each with only its matching entries.

    Someone else's push is kept whichever entry or user is asked for, because it could have changed
    any of them.
    """
    items = []
    known: set[str | None] = {None}  # a new registry has no marker beforehand
    for event in sorted(history.events, key=lambda event: event.at):
        if event.action == "take-over":
            continue
        follows_gap = event.is_edit and event.before not in known
        if event.action != "other-push":
            known.add(event.after)
        entries = [entry for entry in event.entries if request.wants(entry)]
        by_operator = event.operator in request.operators or not request.operators
        if request.covers(event) and (event.action == "other-push" or (entries and by_operator)):
            items.append(LogItem(replace(event, entries=entries), follows_gap))
    return items
