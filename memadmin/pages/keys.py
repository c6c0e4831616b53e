"""The page of `token list`: a timeline of each key's life."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from memadmin.base.times import roughly
from memadmin.base.words import count
from memadmin.credentials import rotation, timestamps
from memadmin.credentials.history import History
from memadmin.credentials.lifecycle import PLACEHOLDER
from memadmin.credentials.lifetimes import Lifetime
from memadmin.credentials.policy import SOON
from memadmin.credentials.registry import Entry, Registry
from memadmin.pages.page import Attention, Facts, Page, Tone
from memadmin.pages.timeline import Timeline

_TONES: Mapping[str, Tone] = {"active": "good", "retiring": "busy"}


class Stretch(NamedTuple):
    """A part of a key's life. It is `unknown` where no push in the history made the key work."""

    kind: Literal["worked", "ahead", "unknown"]
    start: datetime
    end: datetime


class Overlap(NamedTuple):
    """The time in which a key and its successor both work."""

    successor: str
    start: datetime
    end: datetime

    @property
    def length(self) -> str:
        return roughly((self.end - self.start).total_seconds())


@dataclass(frozen=True)
class Key:
    entry: Entry
    state: str
    tone: Tone
    stretches: Sequence[Stretch]
    overlaps: Sequence[Overlap]
    life: str  # in words, what the timeline draws


def keys_page(
    lifetimes: Sequence[Lifetime],
    registry: Registry,
    history: History,
    facts: Facts,
    *,
    all_time: bool,
    now: datetime,
) -> Page:
    """Without `all_time`, a key that has left the registry shows only if it may still work."""
    shown = [
        one
        for one in lifetimes
        if one.entry.user_id != PLACEHOLDER.user_id or one.entry.id != PLACEHOLDER.id
        if all_time or one.is_in_registry or _works_on_the_worker(one, now)
    ]
    moments = [moment for one in shown for moment in _moments(one, history)]
    timeline = Timeline.around(moments, now=now)
    due, _ = rotation.due(registry, SOON, now=now)
    keys = [_key(one, shown, history, timeline, due, now) for one in _in_families(shown)]
    live = sum(key.state in ("active", "retiring") for key in keys)
    summary = f"{live:,} of {count(len(keys), 'key')} live." if keys else "No key matches."
    attention = list(_attention(shown, due, history, now))
    content = {"keys": keys, "timeline": timeline}
    return Page("keys.html", "token list", "Keys", summary, facts, attention, content)


def _in_families(lifetimes: Sequence[Lifetime]) -> list[Lifetime]:
    """Put each key right above its successor, as far as their ids show it."""
    return sorted(lifetimes, key=lambda one: (one.entry.user_id, rotation.name_of(one.entry)))


def _works_on_the_worker(one: Lifetime, now: datetime) -> bool:
    return any(period.end > now for period in one.periods)


def _start(one: Lifetime, history: History) -> datetime | None:
    """Return when the key was first pushed, or else when it was added, if the history knows."""
    if one.periods:
        return one.periods[0].start
    added = (
        event.at
        for event in history.events
        for change in event.entries
        if event.is_edit and change.change == "added" and change.id == one.entry.id
        if change.fingerprint in (None, one.fingerprint)
    )
    return max(added, default=None)


def _moments(one: Lifetime, history: History) -> list[datetime]:
    return [*filter(None, [_start(one, history)]), one.entry.ends]


def _key(
    one: Lifetime,
    everyone: Sequence[Lifetime],
    history: History,
    timeline: Timeline,
    due: Sequence[Entry],
    now: datetime,
) -> Key:
    entry, start = one.entry, _start(one, history)
    state = "removed" if one.state(now=now) == "removed" else entry.state_in_words(now=now)
    stretches = list(_stretches(one, start or timeline.start, timeline, now))
    overlaps = []
    for other in everyone:
        follows = rotation.successors(entry, [other.entry], history.rotations)
        if follows and stretches and (since := _start(other, history)):
            until = min(stretches[-1].end, other.entry.ends)
            if since < until < timestamps.NEVER:
                overlaps.append(Overlap(other.entry.id, since, until))
    tone = "warn" if state == "active" and entry in due else _TONES.get(state, "idle")
    life = f"{_beginning(one, start)} {_ending(entry, state, now)}"
    return Key(entry, state, tone, stretches, overlaps, life)


def _stretches(
    one: Lifetime, start: datetime, timeline: Timeline, now: datetime
) -> Iterator[Stretch]:
    if not one.periods:
        end = one.entry.ends if one.is_in_registry else min(one.entry.ends, now)
        yield Stretch("unknown", start, end)
    elif one.periods[0].began_earlier:
        yield Stretch("unknown", timeline.start, start)
    for period in one.periods:
        if period.start < now:
            yield Stretch("worked", period.start, min(period.end, now))
        if period.end > now:
            yield Stretch("ahead", max(period.start, now), period.end)


def _beginning(one: Lifetime, start: datetime | None) -> str:
    if not one.periods:
        return f"Added {start:%Y-%m-%d}, no push recorded." if start else "No push recorded."
    return f"Pushed {'before ' * one.periods[0].began_earlier}{start:%Y-%m-%d}."


def _ending(entry: Entry, state: str, now: datetime) -> str:
    if state == "removed":
        return "Removed from the registry."
    if entry.ends == timestamps.NEVER:
        return "Never expires."
    is_revoked = entry.disabled <= entry.expires
    if entry.ends <= now:
        return f"{'Revoked' if is_revoked else 'Expired'} {entry.ends:%Y-%m-%d}."
    left = roughly((entry.ends - now).total_seconds())
    return f"{'Revoked from' if is_revoked else 'Expires'} {entry.ends:%Y-%m-%d}, in {left}."


def _attention(
    shown: Sequence[Lifetime], due: Sequence[Entry], history: History, now: datetime
) -> Iterator[Attention]:
    by_end = sorted(shown, key=lambda one: one.entry.ends)
    live = [one for one in by_end if one.state(now=now) in ("active", "retiring")]
    ended = [one for one in by_end if one not in live]
    has_pushes = any(one.periods for one in shown)
    push = "`memadmin registry status` asks the Worker, and `memadmin registry push` updates it."
    groups: list[tuple[Tone, str, str, list[Lifetime]]] = [
        (
            "bad",
            "Ended here, but may still work",
            f"The history has no push since then. {push}",
            [one for one in ended if _works_on_the_worker(one, now)],
        ),
        (
            "bad",
            "Expired, with no successor",
            "Run `memadmin token rotate`, or revoke a key that is no longer needed.",
            [one for one in ended if one.entry in due],
        ),
        (
            "warn",
            f"Expiring within {count(SOON.days, 'day')}",
            "Run `memadmin token rotate`.",
            [one for one in live if one.entry in due],
        ),
        (
            "busy",
            "Retiring",
            "Give each one's clients a new secret before it stops.",
            [one for one in live if one.state(now=now) == "retiring"],
        ),
        (
            "busy",
            "Not pushed yet",
            f"The history has no push that makes these work. {push}",
            [one for one in live if has_pushes and not _works_on_the_worker(one, now)],
        ),
    ]
    for tone, title, advice, found in groups:
        if found:
            names = [
                f"{one.entry.id}: {_ending(one.entry, one.state(now=now), now)}" for one in found
            ]
            yield Attention(tone, f"{title}: {count(len(found), 'key')}", advice, names)
    if lines := history.unreadable_lines:
        title = f"{count(len(lines), 'line')} of the history cannot be read"
        advice = (
            "They may hide a revocation. If a later version wrote them, upgrade memadmin. "
            "Otherwise restore them, or delete them."
        )
        yield Attention("bad", title, advice)
