"""What a registry's history tells: what each version held, how they are related, what is revoked.

Events name the versions of a registry by their markers. Nothing here needs them to be in the order
of time, so a file in which git has merged two people's lines reads the same either way round.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from memadmin.credentials import timestamps
from memadmin.credentials.events import EntryChange, Event, Revocations
from memadmin.credentials.registry import Entry, Registry


@dataclass(frozen=True)
class History:
    events: Sequence[Event] = ()
    unreadable_lines: Sequence[int] = ()

    @cached_property
    def versions(self) -> Mapping[str, Registry]:
        """What the registry held, for each marker of which that is known."""
        versions: dict[str, Registry] = {}
        for event in self.events:
            if event.found and event.before:
                versions[event.before] = event.found
            start = versions.get(event.before) if event.is_edit and event.before else Registry()
            if start and event.registry_version:
                versions[event.after] = Registry(event.registry_version, _changed(start, event))
        return versions

    @cached_property
    def revoked(self) -> Revocations:
        """Every secret that was ever revoked, unless --allow-revive has brought it back since.

        The end of a rotation's overlap counts only once it is pushed. Until then the rotation may
        be given up, as it is by someone who has to catch up with a colleague.
        """
        return earliest((key, since) for key, since, _ in self._revocations)

    @cached_property
    def revoked_at_once(self) -> set[str]:
        """The fingerprints of the secrets that were meant to stop at once, and not later."""
        return {key for key, since, event in self._revocations if since <= event.at}

    @cached_property
    def rotated_out(self) -> set[str]:
        """The fingerprints of the secrets that were only ever meant to end with an overlap."""
        changes = [(change, event) for event in self.events for change in event.entries]
        overlapping = {c.fingerprint for c, event in changes if _begins_an_overlap(c, event)}
        revoked = {c.fingerprint for c, _ in changes if c.change == "revoked"}
        return set(filter(None, overlapping - revoked))

    @cached_property
    def _revocations(self) -> list[tuple[str, datetime, Event]]:
        standing: list[tuple[str, datetime, Event]] = []
        for event in self.events:
            standing += ((key, at, event) for key, at in disabled_in(event.found or Registry()))
            if event.revived and (event.confirmed or event.action == "emit"):
                standing = [
                    (key, since, recorded)
                    for key, since, recorded in standing
                    if key not in event.revived or recorded.at > event.at
                ]
            standing += ((key, since, event) for key, since in event.revoked.items())
            standing += (
                (entry.fingerprint, timestamps.read(entry.disabled_at), event)
                for entry in event.entries
                if entry.fingerprint
                and entry.disabled_at
                and not (entry.change == "removed" and entry.fingerprint in event.revived)
                and not _begins_an_overlap(entry, event)
            )
        return standing

    @property
    def entries(self) -> list[Entry]:
        """Every entry, in each form that it has had."""
        return [e.entry for event in self.events for e in (*event.found_entries, *event.entries)]

    @property
    def rotations(self) -> set[tuple[str, str]]:
        """Each rotation, as the old id and the new id."""
        changes = (entry for event in self.events if event.confirmed for entry in event.entries)
        return {(entry.replaces, entry.id) for entry in changes if entry.replaces}

    @property
    def pushes(self) -> list[Event]:
        """The pushes that are known to have taken effect, oldest first."""
        done = (e for e in self.events if e.action in ("push", "take-over") and e.confirmed)
        return sorted((event for event in done if event.entries), key=lambda event: event.at)

    def edits_leading_to(self, marker: str, *, since: Collection[str]) -> list[Event]:
        """Return the chain of edits that produced the registry with this marker, oldest first.

        The chain starts at a registry whose marker is in `since`, or else as early as the history
        allows.
        """
        edits = []
        for event in reversed(self.events):
            if event.is_edit and event.after == marker and marker not in since:
                edits.append(event)
                marker = event.before or ""
        return edits[::-1]

    def unpushed_edits(self, marker: str) -> list[Event]:
        """Return the edits that led to this marker since the last push to any script."""
        return self.edits_leading_to(marker, since={push.after for push in self.pushes})

    def ancestors(self, marker: str) -> set[str]:
        """Return this marker, and those of the versions that edits or pushes led to it from."""
        return reachable([marker], ((e.after, e.before) for e in self.events if e.before))

    def descendants(self, marker: str) -> set[str]:
        """Return this marker, and those of the versions that edits or pushes led to from it."""
        return reachable([marker], ((e.before, e.after) for e in self.events if e.before))

    def is_whole(self, *, up_to: str) -> bool:
        """Whether it has seen everything that was deployed, from the beginning to this marker.

        Only then is a secret that it does not know certain never to have been revoked.
        """
        own = [event for event in self.events if event.is_edit or event.action == "push"]
        seen = {event.after for event in self.events if event.action != "other-push"}
        replaced = {event.before for event in own if event.action == "push" and event.before}
        has_beginning = any(event.before is None for event in own)
        return has_beginning and {up_to, *replaced} <= seen and not self.unreadable_lines


def disabled_in(registry: Registry) -> Iterator[tuple[str, datetime]]:
    """Yield the revocations that the registry itself shows."""
    return ((e.fingerprint, e.disabled) for e in registry.entries if "disabledAt" in e.fields)


def earliest(revocations: Iterable[tuple[str, datetime]]) -> Revocations:
    """Keep each secret's earliest revocation."""
    return dict(sorted(revocations, reverse=True))


def revived(registry: Registry, revoked: Revocations, *, now: datetime) -> list[Entry]:
    """Return the entries whose secret was revoked, but would work again in this registry."""
    return [
        entry
        for entry in registry.entries
        if (since := revoked.get(entry.fingerprint)) and entry.ends > max(since, now)
    ]


def reachable(starts: Iterable[str], links: Iterable[tuple[str, str]]) -> set[str]:
    """Return the starts, and all that a chain of links leads to from them."""
    following: dict[str, list[str]] = {}
    for start, end in links:
        following.setdefault(start, []).append(end)
    found, waiting = set(), list(starts)
    while waiting:
        found.add(name := waiting.pop())
        waiting += following.pop(name, ())
    return found


def _begins_an_overlap(change: EntryChange, event: Event) -> bool:
    return change.change == "retired" and change.entry.disabled > event.at


def _changed(start: Registry, event: Event) -> tuple[Entry, ...]:
    entries = {(entry.id, entry.fingerprint): entry for entry in start.entries}
    for change in event.entries:
        entry = change.entry
        if change.change == "removed":
            entries.pop((entry.id, entry.fingerprint), None)
        else:
            entries[entry.id, entry.fingerprint] = entry
    return tuple(entries.values())
