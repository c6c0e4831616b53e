"""What a job knows about the target, and which parts of that the journal does not have yet."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from memadmin.base.times import parse_time
from memadmin.model.overview import Overview
from memadmin.model.traits import Traits
from memadmin.transfer.plan.model import LATEST_LANDING_SECONDS, Attempt, Link, Status, WriteOutcome


@dataclass
class History:
    """The target as the job's earlier runs left it. A run keeps it up to date."""

    links: dict[str, Link] = field(default_factory=dict)  # by target id
    round: int = 0
    wrote_in_round: bool = False
    last_write_at: float | None = None
    # Writes that got no answer, by number. They are `awaited` until a look has failed to find
    # them, and `lost` after that. Even a lost write may still land.
    awaited: dict[int, Attempt] = field(default_factory=dict)
    lost: dict[int, Attempt] = field(default_factory=dict)
    # Copies that the target altered as it stored them: by target id, the fingerprint of what
    # was sent.
    altered: dict[str, bytes] = field(default_factory=dict)


@dataclass
class Unsaved:
    """Changes to a `History` that the journal does not have yet."""

    links: dict[str, Link | None] = field(default_factory=dict)  # None drops the link
    outcomes: list[tuple[int, WriteOutcome, str | None]] = field(default_factory=list)
    pruned: list[str] = field(default_factory=list)


@dataclass
class Listing:
    """How the latest listing differs from the links."""

    linked: list[str] = field(default_factory=list)  # only while listing: those that have a link
    unlisted: set[str] = field(default_factory=set)  # active links that it lacks
    unread: dict[str, str] = field(default_factory=dict)  # new or changed records: id to version
    still_listed: list[str] = field(default_factory=list)  # although this run deleted them
    found_by_id: dict[str, str] = field(default_factory=dict)  # unlisted records: id to version


@dataclass
class TargetState:
    identity: str
    traits: Traits
    history: History = field(default_factory=History)
    listing: Listing = field(default_factory=Listing)
    overview: Overview = field(default_factory=Overview)  # of the latest listing
    unsaved: Unsaved = field(default_factory=Unsaved)
    ids_are_paths: bool = False
    was_seen: bool = False  # whether this run has finished a look at it

    @property
    def links(self) -> dict[str, Link]:
        return self.history.links

    def with_status(self, *statuses: Status) -> Iterator[Link]:
        return (link for link in self.links.values() if link.status in statuses)

    def active_fingerprints(self) -> set[bytes]:
        return {link.fingerprint for link in self.links.values() if link.status == "active"}

    def stored_fingerprints(self) -> set[bytes]:
        """The fingerprints of everything that the target holds, whether listed or hidden."""
        return {link.fingerprint for link in self.links.values() if link.status != "gone"}

    def keep(self, link: Link) -> None:
        self.links[link.target_id] = self.unsaved.links[link.target_id] = link

    def set_status(self, link: Link, status: Status) -> None:
        if status == "gone" and not self.traits.hides_older:
            del self.links[link.target_id]
            self.unsaved.links[link.target_id] = None
            return
        # A deleted record is remembered, because it may be the reason why another is hidden.
        if status == "active":
            link.left_in_round = link.hidden_at = None
        elif link.status == "active":
            link.left_in_round = self.history.round
        link.status = status
        self.keep(link)

    def end_write(self, attempt: Attempt, outcome: WriteOutcome, target_id: str | None) -> None:
        self.unsaved.outcomes.append((attempt.number, outcome, target_id))

    def take_unanswered(self, fingerprint: bytes, version: str, run: int | None) -> Attempt | None:
        """Return the unanswered write that made this newly found record, if there is one.

        The record must have the write's content. If the target assigns ids, it must also be from
        the write's time: a much later one is the owner's, and --prune must never delete it.
        """
        for attempts in (self.history.awaited, self.history.lost):
            for attempt in reversed(attempts.values()):
                # A write that this run has just sent needs no comparison of two machines' clocks.
                just_sent = attempts is self.history.awaited and attempt.run == run
                if attempt.fingerprint == fingerprint and (
                    just_sent or self._could_have_made(attempt, version)
                ):
                    return attempts.pop(attempt.number)
        return None

    def _could_have_made(self, attempt: Attempt, version: str) -> bool:
        if not self.traits.assigns_ids:
            return True
        made = parse_time(version)
        return made is not None and made.timestamp() < attempt.sent_at + LATEST_LANDING_SECONDS
