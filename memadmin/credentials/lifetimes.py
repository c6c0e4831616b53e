"""Every credential that a registry ever had, and when each worked, as far as its history knows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from memadmin.credentials import timestamps
from memadmin.credentials.events import EntryChange, Event
from memadmin.credentials.history import History
from memadmin.credentials.registry import Entry, Registry


@dataclass(frozen=True, order=True)
class Period:
    start: datetime
    end: datetime
    began_earlier: bool = False  # true if it began with a push that the history lacks


@dataclass
class Lifetime:
    entry: Entry  # in its last form
    fingerprint: str | None  # None as long as only lines of version 1 have named it
    is_in_registry: bool = False
    periods: list[Period] = field(default_factory=list)

    def state(self, *, now: datetime) -> str:
        """The entry's state, or `removed` if it left the registry while it was still live."""
        is_cut_short = not self.is_in_registry and self.entry.is_live(now=now)
        return "removed" if is_cut_short else self.entry.state(now=now)


@dataclass(frozen=True)
class _Deployed:
    """What the Worker had from some time on."""

    event: Event
    credentials: Sequence[tuple[Lifetime, Entry]]


def of_all(registry: Registry, history: History) -> list[Lifetime]:
    """Return the credentials in the order in which the history first names them."""
    lifetimes: list[Lifetime] = []
    deployments: list[_Deployed] = []
    for event in sorted(history.events, key=lambda event: event.at):
        changes = [*event.found_entries, *event.entries]
        if event.action == "other-push" and (held := history.versions.get(event.after)):
            changes = [EntryChange.of(entry, "unchanged") for entry in held.entries]
        named = [(_find(lifetimes, c, is_edit=event.is_edit), c) for c in changes]
        if named and not event.is_edit and (event.confirmed or event.action == "emit"):
            kept = [(one, c.entry) for one, c in named if c.change != "removed"]
            if not deployments:
                _note_earlier_deployment(event, named)
            deployments.append(_Deployed(event, kept))
        for lifetime, change in named:
            # These show an entry as the Worker had it, which may be older than the last edit.
            if event.action != "other-push" and (event.is_edit or change.change != "removed"):
                lifetime.entry = change.entry
    for entry in registry.entries:
        lifetime = _find(lifetimes, EntryChange.of(entry, "unchanged"), is_edit=False)
        lifetime.entry, lifetime.is_in_registry = entry, True
    for on_one_script in _by_script(deployments):
        _note_periods(on_one_script)
    for lifetime in lifetimes:
        lifetime.periods = _joined(lifetime.periods)
    return lifetimes


def _find(lifetimes: list[Lifetime], change: EntryChange, *, is_edit: bool) -> Lifetime:
    """Return the credential that a change is about. An id may have had several secrets."""
    is_new = is_edit and change.change == "added"
    for lifetime in reversed(lifetimes):
        both_known = lifetime.fingerprint and change.fingerprint
        is_same = lifetime.fingerprint == change.fingerprint if both_known else not is_new
        if lifetime.entry.id == change.id and is_same:
            lifetime.fingerprint = lifetime.fingerprint or change.fingerprint
            return lifetime
    lifetimes.append(Lifetime(change.entry, change.fingerprint))
    return lifetimes[-1]


def _note_earlier_deployment(first: Event, named: Sequence[tuple[Lifetime, EntryChange]]) -> None:
    """Note that what the history's first push did not add was on the Worker already."""
    for lifetime, change in named:
        was_there = first.action == "push" and change.change != "added"
        if was_there and (change.change != "unchanged" or change.entry.is_live(now=first.at)):
            end = min(first.at, change.entry.expires)
            lifetime.periods.append(Period(end, end, began_earlier=True))


def _by_script(deployments: Sequence[_Deployed]) -> Iterator[list[_Deployed]]:
    """Yield each script's deployments. What Wrangler pushed may have gone to any of them."""
    scripts = {each.event.target for each in deployments if each.event.action != "emit"}
    for script in scripts or {""}:
        yield [d for d in deployments if d.event.action == "emit" or d.event.target == script]


def _note_periods(deployments: Sequence[_Deployed]) -> None:
    ends = [*(each.event.at for each in deployments[1:]), timestamps.NEVER]
    for deployed, replaced in zip(deployments, ends, strict=False):
        start, was_only_seen = deployed.event.at, deployed.event.action == "other-push"
        for lifetime, entry in deployed.credentials:
            if entry.is_live(now=start):
                lifetime.periods.append(Period(start, min(entry.ends, replaced), was_only_seen))


def _joined(periods: Sequence[Period]) -> list[Period]:
    joined: list[Period] = []
    for period in sorted(periods):
        if joined and period.start <= joined[-1].end:
            joined[-1] = replace(joined[-1], end=max(joined[-1].end, period.end))
        else:
            joined.append(period)
    return joined
