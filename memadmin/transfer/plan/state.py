"""Everything that one run knows, built from the events that its steps report."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import assert_never

from memadmin.base.errors import Refused
from memadmin.transfer.plan import events
from memadmin.transfer.plan.model import Attempt, Item, Link, Overwrite, PutBack, Role
from memadmin.transfer.plan.policy import RunPolicy
from memadmin.transfer.plan.source_state import SourceState
from memadmin.transfer.plan.target_state import TargetState

FAILURES_THAT_END_A_ROUND = 8


@dataclass
class Progress:
    """What this run has done to the target. Every count in the result comes from here."""

    run: int | None = None  # the run's number in the journal, once it may write
    first_round: int = 0
    wrote: bool = False  # whether it sent a write or a deletion that may have had an effect
    copied: list[bytes] = field(default_factory=list)  # a fingerprint for each stored copy
    updated: set[str] = field(default_factory=set)  # target ids
    rewritten: Counter[bytes] = field(default_factory=Counter)
    last_landing_at: float = 0
    landings: int = 0
    rejected: dict[str, str] = field(default_factory=dict)  # why, by source id
    altered: list[str] = field(default_factory=list)  # target ids
    given_up: set[bytes] = field(default_factory=set)  # fingerprints not to send again
    failures_in_a_row: int = 0
    no_answer_reason: str | None = None  # why a write of the current round went unanswered
    delete_attempts: Counter[str] = field(default_factory=Counter)
    pruned: dict[str, None] = field(default_factory=dict)  # target ids, in order
    vanished: list[Link] = field(default_factory=list)  # deleted by someone else during the run

    @property
    def writes_keep_failing(self) -> bool:
        return self.failures_in_a_row >= FAILURES_THAT_END_A_ROUND


@dataclass
class Goal:
    """What a planner wants of the target, besides a copy of each item. The rounds work to it."""

    keeps_other_memories: bool = True  # if not, a record that no item explains is a fault
    keeps_tool_files: bool = True  # even one of which the source has another version
    mirrors_source: bool = False  # whether a copy is stale as soon as no item has its content
    deletes_copies: bool = False  # the stale and the doubled ones
    # The records that the planner has found to be stale, each with the fingerprint that it must
    # still have when it is deleted.
    stale: Mapping[str, bytes] = field(default_factory=dict)
    # The fingerprints of the records that count as copies, even if someone else wrote them.
    adopted: Set[bytes] = frozenset()
    spared: Set[str] = frozenset()  # the ids of the copies that an undo leaves


@dataclass
class State:
    policy: RunPolicy
    source: SourceState
    target: TargetState
    goal: Goal = field(default_factory=Goal)
    progress: Progress = field(default_factory=Progress)
    target_objections: Sequence[Refused] = ()
    remarks: Sequence[str] = ()  # see `WriteCheck`
    approved_deletions: Set[str] | None = None  # if set, a saved plan allows no others
    overwrites: Mapping[str, Overwrite] = field(default_factory=dict)  # by the id of the item
    held_back_copies: Set[str] = frozenset()  # target ids; this run leaves those records alone
    unselected_copies: Set[str] = frozenset()  # those of them that no new copy may hide
    source_was_read: bool = False
    source_was_listed_last: bool = False  # as opposed to before the first look at the target
    now: float = 0  # the recorder sets this before each event and after each step

    @property
    def expects_other_memories(self) -> bool:
        """Whether the target may hold memories besides the items, which must stay on top."""
        return self.goal.keeps_other_memories or self.source.has_selection

    def lacking_fingerprints(self) -> set[bytes]:
        """Return the fingerprints of the items that have been read, and that the target lacks."""
        lacking = self.source.fingerprints()
        links = self.target.links.values()
        lacking.difference_update(link.fingerprint for link in links if link.status != "gone")
        return lacking

    def begin_run(self, run: int) -> None:
        self.progress.run = run
        self.progress.first_round = self.target.history.round
        self.progress.last_landing_at = self.now

    def record(self, event: events.Event) -> None:
        source = self.source
        match event:
            case events.WriteStored():
                self._write_stored(event)
            case events.SourceRead():
                source.learn_fingerprint(event.id, event.fingerprint)
                self.source_was_read = True
            case events.TargetRead():
                self._learn(event)
            case events.TargetListed():
                for item in event.items:
                    self._listed(item)
            case events.Probed():
                self.target.links[event.id].can_hide = event.can_hide
                self.target.listing.found_by_id[event.id] = event.version
            case events.WriteRejected():
                self._write_rejected(event)
            case events.WriteUnanswered():
                self._write_unanswered(event)
            case events.WriteNotSent():
                self.target.end_write(event.attempt, "unsent", None)
            case events.DeleteEnded():
                self.progress.wrote = True
                self.progress.delete_attempts[event.id] += 1
                if event.confirmed:
                    self.mark_gone(self.target.links[event.id])
            case events.SourceListed():
                source.records = source.items = event.records
                source.has_layout, source.same_as_journal = event.has_layout, event.same_as_journal
            case events.SourceConverted():
                source.items, source.notes, source.found_memory_in_target = event
                self.source_was_read, source.same_as_journal = True, False
            case events.SourceFiltered():
                source.held_back, source.has_selection = event
                source.is_filtered = True
            case events.HeldBackCopiesFound():
                self._held_back_copies_found(event)
            case events.RedactedFormsFound():
                source.redacted_forms = event.fingerprints
            case events.OverwritesFound():
                self.overwrites = event.overwrites
            case events.SourceUnreadable():
                source.unreadable.add(event.id)
            case events.SourceWithheld():
                source.withhold(event.id, event.note)
            case events.SourceChecked():
                source.changes = event.changes
                source.unsaved += event.read_again
            case events.TargetObjected():
                self.target_objections = [*self.target_objections, *event.refusals]
                self.remarks = [*self.remarks, *event.remarks]
            case _:
                assert_never(event)

    def mark_gone(self, link: Link) -> None:
        """Record that a record is no longer in the target, and whether this run deleted it."""
        if link.target_id in self.progress.delete_attempts:
            self.progress.pruned[link.target_id] = None
            self.target.unsaved.pruned.append(link.target_id)
        elif self.progress.run is not None and link.status == "active":
            self.progress.vanished.append(link)
        self.target.set_status(link, "gone")

    def _held_back_copies_found(self, event: events.HeldBackCopiesFound) -> None:
        self.held_back_copies = event.target_ids
        self.source.held_back |= {item.id: item for item in event.read}
        if self.source.has_selection and self.target.traits.hides_older:
            active = self.target.with_status("active")
            self.unselected_copies = {link.target_id for link in active} & event.target_ids

    # Looking at the target

    def _listed(self, item: Item) -> None:
        listing = self.target.listing
        link = self.target.links.get(item.id)
        if item.id in self.progress.pruned and self.target.traits.listing_may_lag:
            listing.still_listed.append(item.id)
        elif item.fingerprint:  # the store had to read the record in order to list it
            if not link or link.fingerprint != item.fingerprint:
                self._learn(events.TargetRead(item.id, "", item.fingerprint, can_hide=False))
        elif link and link.version == item.version and link.status != "gone":
            if link.status != "active":
                self.target.set_status(link, "active")
        elif fingerprint := self._fingerprint_from_source(item):
            # Its type is not known without reading it, so assume that it can hide.
            can_hide = self.target.traits.hides_older
            self._learn(events.TargetRead(item.id, item.version, fingerprint, can_hide))
        else:
            listing.unread[item.id] = item.version
        if link := self.target.links.get(item.id):  # it may be new
            listing.linked.append(link.target_id)

    def _fingerprint_from_source(self, item: Item) -> bytes | None:
        """Return a listed record's fingerprint if the source has the same id and version.

        That happens when a profile is restored from its own backup, and it saves a read.
        """
        record = self.source.records.get(item.id) or self.source.held_back.get(item.id)
        is_same = record and record.version == item.version and self.target.traits.assigns_ids
        return record.fingerprint if record and is_same else None

    def _learn(self, read: events.TargetRead) -> None:
        """Take in a listed record that is new, or whose version has changed."""
        target = self.target
        target.listing.unread.pop(read.id, None)
        known = target.links.get(read.id)
        if known and known.fingerprint == read.fingerprint:
            if known.version != read.version or known.status != "active":
                known.version = read.version
                target.set_status(known, "active")
        elif not (known and target.traits.assigns_ids) and (
            attempt := target.take_unanswered(read.fingerprint, read.version, self.progress.run)
        ):
            self._landed(attempt, read, position=None)
            target.links[read.id].presumed = True
        else:
            if known and known.role == "copy" and target.traits.assigns_ids:
                self.progress.altered.append(read.id)
            # A copy that someone has edited is theirs from now on.
            link = Link(read.id, read.version, read.fingerprint, can_hide=read.can_hide)
            link.round = target.history.round
            target.keep(link)

    # Writing

    def _write_stored(self, event: events.WriteStored) -> None:
        attempt = event.attempt
        self._note_write(attempt)
        self._landed(attempt, event.stored, position=attempt.number if event.in_order else None)
        self._count_outcome(failed=event.stored.fingerprint != attempt.fingerprint)

    def _landed(self, attempt: Attempt, stored: events.TargetRead, *, position: int | None) -> None:
        """Take in a record that a write of this job made, in this run or an earlier one."""
        target, progress = self.target, self.progress
        is_unaltered = stored.fingerprint == attempt.fingerprint
        target.keep(
            Link(
                stored.id,
                stored.version,
                attempt.fingerprint if is_unaltered else stored.fingerprint,
                role=self._role_after(attempt, stored.id),
                written_by_run=attempt.run,
                can_hide=stored.can_hide,
                round=target.history.round,
                position=position,
            )
        )
        target.end_write(attempt, "stored" if is_unaltered else "altered", stored.id)
        progress.landings += 1
        progress.last_landing_at = self.now
        if not is_unaltered:
            progress.altered.append(stored.id)
            target.history.altered[stored.id] = attempt.fingerprint
            progress.given_up.add(attempt.fingerprint)
        elif attempt.run != progress.run:
            return
        elif attempt.action.reason == "missing":
            progress.copied.append(attempt.fingerprint)
        elif attempt.action.reason in ("changed", "index"):
            progress.updated.add(stored.id)
        else:
            progress.rewritten[attempt.fingerprint] += 1

    def _role_after(self, attempt: Attempt, target_id: str) -> Role:
        """Return a written record's role. Overwriting keeps the old role, so undo spares it."""
        if isinstance(attempt.action, PutBack):
            return "put-back"
        overwritten = self.target.links.get(target_id)
        return overwritten.role if overwritten else "copy"

    def _write_rejected(self, event: events.WriteRejected) -> None:
        action = event.attempt.action
        name = action.target_id if isinstance(action, PutBack) else action.source_id
        self.target.end_write(event.attempt, "rejected", None)
        self.progress.rejected[name] = event.reason
        self.progress.given_up.add(event.attempt.fingerprint)
        self._count_outcome(failed=True)

    def _write_unanswered(self, event: events.WriteUnanswered) -> None:
        self._note_write(event.attempt)
        self.target.end_write(event.attempt, "unanswered", None)
        self.target.history.awaited[event.attempt.number] = event.attempt
        self.progress.no_answer_reason = event.reason
        self._count_outcome(failed=True)

    def _note_write(self, attempt: Attempt) -> None:
        self.progress.wrote = self.target.history.wrote_in_round = True
        self.target.history.last_write_at = attempt.sent_at

    def _count_outcome(self, *, failed: bool) -> None:
        """Count failures in a row, in a target where each one could leave a bad record behind."""
        progress = self.progress
        # Once the failures have ended the round, a late success does not start it again.
        if not self.target.traits.safe_to_resend and not progress.writes_keep_failing:
            progress.failures_in_a_row = progress.failures_in_a_row + 1 if failed else 0
