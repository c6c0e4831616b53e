"""Turns the action for each memory into the records to write and to delete in the target.

`conflicts.decide` gives the action. One that goes towards the source is left for a run in that
direction.

A memory is *untouched* if the two listings alone show that neither side has changed, and the target
has no earlier copy of it to delete. On a rerun that is nearly every memory. To save time, those get
no `Decision`.
"""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from memadmin.model.record import Label
from memadmin.model.selection import Selection
from memadmin.model.tool_files import is_tool_file
from memadmin.transfer.by_origin import conflicts
from memadmin.transfer.by_origin.conflicts import Cause, Now
from memadmin.transfer.by_origin.copies import CopyChooser, Writing, as_held
from memadmin.transfer.by_origin.holdings import CopiesNow, Holdings
from memadmin.transfer.by_origin.model import (
    NEVER_A_COPY,
    Decision,
    Dispute,
    OtherVersions,
    SourceMemory,
    SourceView,
    TargetView,
    Verdict,
    Way,
    WithoutErased,
)
from memadmin.transfer.by_origin.other_names import OtherNames
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.plan.agreement import Agreement, Side, fingerprints_of
from memadmin.transfer.plan.model import Link, Note


class Decider:
    def __init__(
        self,
        journal: Mapping[str, Agreement],
        source: SourceView,
        holdings: Holdings,
        target: TargetView,
        policy: SyncPolicy,
        *,
        copies: CopyChooser,
        versions: OtherVersions,
        erased: WithoutErased,
        index_ids: Container[str],
        goes_both_ways: bool,
    ) -> None:
        """`goes_both_ways` is also set for a one-way run of a pair that another run syncs back."""
        self._journal = journal
        self._source = source
        self._holdings = holdings
        self._target = target
        self._policy = policy
        self._copies = copies
        self._versions = versions
        self._other_names = OtherNames(journal, source, holdings, copies, versions)
        self._erased = erased
        self._index_ids = index_ids
        self._goes_both_ways = goes_both_ways
        self.notes: list[Note] = []

    def decide(
        self, selection: Selection, *, but_not: Container[str]
    ) -> tuple[dict[str, Agreement], list[Decision]]:
        """Return the untouched memories, and a decision about each of the others."""
        source = self._source
        decisions: list[Decision] = []
        untouched = {}
        for origin, memory in source.read.items():
            if origin not in but_not:
                decision = self._into_an_empty_target(memory) or self._of_read_memory(memory)
                decisions += (*decision.together_with, decision)
        for origin, agreed in self._journal.items():
            label = agreed.source.label
            if origin in source.read or origin in but_not:
                continue
            if origin in source.unchanged:
                is_intact = agreed.is_at_rest and self._holdings.has_all(agreed.copies)
                if is_intact and origin not in self._copies.earlier:
                    untouched[origin] = agreed
                else:
                    decisions.append(self._of_unchanged_memory(origin, agreed))
            elif agreed.under_way:
                decisions.append(Decision("stands", origin, label, agreed))
            elif origin in source.held_back or not selection.picks(label):
                decisions.append(Decision("held-back", origin, label, agreed))
            else:
                decisions.append(self._of_departed_memory(origin, agreed))
        if self._copies.earlier and selection.is_everything:
            decisions += self._of_unclaimed_copies(decisions, source)
        return untouched, _sparing_what_is_still_wanted(decisions, untouched.values())

    # A memory that the source has

    def _of_unchanged_memory(self, origin: str, agreed: Agreement) -> Decision:
        ours = Now(fingerprints_of(agreed.source.records))
        action = conflicts.decide(agreed, ours, self._in_target(agreed))
        places = {copy.id for copy in agreed.copies}  # a record there is the memory's only one
        earlier = (e for e in self._copies.earlier.get(origin, ()) if e.target_id not in places)
        delete, kept = self._copies.split_by_permission(earlier)
        verdict: Verdict = "unchanged" if action.verb == "rest" else "stands"
        verdict = "update" if delete else verdict
        return Decision(verdict, origin, agreed.source.label, agreed, delete=delete, kept=kept)

    def _into_an_empty_target(self, memory: SourceMemory) -> Decision | None:
        """Such a target has no other version and no original, so nothing can forbid a new copy."""
        if self._holdings.links or memory.origin in self._journal or memory.twins:
            return None
        ways = self._copies.ways_open_to(memory)
        return self._write(memory, None, Writing(ways[0])) if ways else None

    def _of_read_memory(self, memory: SourceMemory) -> Decision:
        agreed, ours = self._journal.get(memory.origin), memory.now()
        found = self._holdings.copies_now(agreed) if agreed else CopiesNow()
        if agreed and self._policy.recreate and found.deleted and not found.edited:
            agreed = agreed.with_standing("target", "absent")
        is_first_copy = agreed is None or agreed.target.standing == "absent"
        if agreed and not is_first_copy and not self._source_has_a_say(agreed, ours):
            refreshed = agreed._replace(source=memory.side(agreed.source), entries=memory.entries)
            return self._of_unchanged_memory(memory.origin, refreshed)

        present = None if memory.twins else self._copies.already_in_target(memory, found)
        if present is not None:
            return self._agreeing(memory, agreed, found, present)
        if (writing := self._copies.writing(memory, found)) is None:
            return self._unfit(memory, "another memory of the source has its place in the target")
        disputed = writing.strangers if is_first_copy else found.edited or found.intact
        theirs = Now(_fingerprints(disputed))
        if agreed and not is_first_copy:
            theirs = self._in_target(agreed)
        theirs = theirs._replace(is_doubled=self._target.is_doubled(disputed))
        action = conflicts.decide(self._as_judged(agreed), ours, theirs)
        if action.towards == "target":
            cause = self._obstacle_to(memory, writing, agreed, found)
            disputed = [*writing.strangers, *writing.kept]
        else:  # a conflict, or the target's change, which the operator wants overwritten
            cause = action.cause or Cause("won", "edited" if found.edited else "deleted")
        if cause is None:
            return self._write(memory, agreed, writing)
        return self._of_conflict(memory, agreed, writing, Dispute(cause, disputed, ours, theirs))

    def _source_has_a_say(self, agreed: Agreement, ours: Now) -> bool:
        """Whether the source has changed, or is to win although it has not."""
        if conflicts.change_of(agreed.source, ours) != "same":
            return True
        target_has_won = agreed.target.standing == "won" and agreed.entries is None
        if target_has_won and self._policy.on_conflict == "source":
            return True
        if self._policy.keeps_both_in_both_stores and self._holdings.has_gone_back(agreed):
            # The way back would give the name to the source's version. The next machine would see
            # that as going back too, and so on for ever.
            return conflicts.change_of(agreed.target, self._in_target(agreed)) == "returned"
        return self._policy.overwrite and not self._holdings.has_all(agreed.copies)

    def _as_judged(self, agreed: Agreement | None) -> Agreement | None:
        """Going back to an earlier version is an ordinary edit of a list, or of a pure source."""
        if agreed is None or (self._goes_both_ways and agreed.entries is None):
            return agreed
        source, target = (side._replace(replaced=()) for side in (agreed.source, agreed.target))
        return agreed._replace(source=source, target=target)

    def _in_target(self, agreed: Agreement) -> Now:
        intact, edited, deleted = self._holdings.copies_now(agreed)
        if edited:
            as_agreed = fingerprints_of(agreed.target.records)
            if self._goes_both_ways and self._erased.fingerprints([*intact, *edited]) == as_agreed:
                return Now(as_agreed)  # only erased entries make it differ
            content = self._target.contents.get(edited[0].target_id)
            return Now(_fingerprints([*intact, *edited]), content)
        return Now() if deleted else Now(fingerprints_of(agreed.target.records))

    def _obstacle_to(
        self, memory: SourceMemory, writing: Writing, agreed: Agreement | None, found: CopiesNow
    ) -> Cause | None:
        if any(link not in found.edited for link in writing.strangers):
            return Cause("new", "new")
        target = agreed and agreed.target
        is_shared = target and target.is_shared and target.standing != "absent"
        if writing.kept or is_shared or memory.misses_original:
            return Cause("edited", "original")
        if self._copies.are_shared([*writing.overwrite, *writing.delete]):
            return Cause("edited", "shared")
        return None

    def _agreeing(
        self, memory: SourceMemory, agreed: Agreement | None, found: CopiesNow, present: Way
    ) -> Decision:
        """The target has the memory as it is now. Only its other versions there have to go."""
        delete, kept = self._copies.adopt(memory, present, found, is_known=agreed is not None)
        after = memory.agreement(agreed, present, is_copy=self._copies.are_copies(memory, present))
        if any(each.id in self._target.shared for each in present):
            after = after._replace(target=after.target._replace(is_shared=True))
        verdict: Verdict = "update" if delete else "unchanged" if agreed else "adopt"
        if any(each.fingerprint == NEVER_A_COPY for each in present):  # an edited old copy
            verdict, after = "stands", after.with_standing("target", "won")
        return Decision(verdict, memory.origin, memory.label, after, delete=delete, kept=kept)

    def _write(self, memory: SourceMemory, agreed: Agreement | None, writing: Writing) -> Decision:
        self._copies.claim(memory, writing.way)
        return Decision(
            "update" if writing.replaces_a_version else "create",
            memory.origin,
            memory.label,
            memory.agreement(agreed, writing.way, is_copy=not memory.aims_at_original),
            writing.way,
            writing.overwrite,
            writing.delete,
            writing.kept,
        )

    def _unfit(self, memory: SourceMemory, reason: str) -> Decision:
        self.notes.append(Note("unfit", memory.label.name, reason))
        return Decision("held-back", memory.origin, memory.label, self._journal.get(memory.origin))

    # Conflicts

    def _of_conflict(
        self, memory: SourceMemory, agreed: Agreement | None, writing: Writing, dispute: Dispute
    ) -> Decision:
        policy, is_plain = self._policy, dispute.cause.has_two_versions
        if policy.only_creates and memory.twins:
            return self._unfit(memory, "the source has several versions of it")
        if is_plain and self._goes_both_ways and (merged := self._merged(memory, agreed, dispute)):
            return merged
        if dispute.cause == ("edited", "deleted") and self._is_an_index_to_merge(memory, agreed):
            return Decision("stands", memory.origin, memory.label, agreed)
        winner = conflicts.settle(policy.on_conflict, dispute.ours, dispute.theirs)
        if winner == "both" and policy.two_way and self._are_held_back(dispute.records):
            # The source would keep its version under the old name, and get it under the new one.
            winner, dispute = None, dispute._replace(cause=Cause(dispute.cause.source, "held-back"))
        # A plan's way back must count on what its way there does first: it keeps both versions.
        is_left_to_write = policy.plans_the_way_back and dispute.cause.has_one_version_each
        if winner == "source" or (winner == "both" and is_left_to_write):
            decision = self._write(memory, agreed, writing)
        elif winner == "target":
            decision = self._target_wins(memory, agreed, dispute.records)
        elif winner == "both" and (updated := self._to_a_new_twin(memory, agreed, dispute)):
            decision = updated
        elif winner == "both" and (
            (copies := self._under_other_names(self._versions_to_bring(memory))) is not None
        ):
            decision = self._target_wins(memory, agreed, dispute.records)
            decision.together_with = copies
            decision.waits_for = tuple(held for each in copies for held in each.way)
        else:
            decision = Decision("conflict", memory.origin, memory.label, agreed)
            winner = None
        decision.dispute = dispute._replace(winner=winner, source_records=memory.records)
        return decision

    def _is_an_index_to_merge(self, memory: SourceMemory, agreed: Agreement | None) -> bool:
        """If the target has deleted it, the way back deletes its agreed lines, and no others."""
        policy = self._policy
        merges = policy.two_way and policy.delete and policy.on_conflict != "source"
        if not (merges and agreed and memory.origin in self._index_ids):
            return False
        return not set(agreed.entries or ()).isdisjoint(memory.entries or ())

    def _are_held_back(self, theirs: Sequence[Link]) -> bool:
        return self._versions.are_held_back(theirs) or self._erased.leaves_out(theirs)

    def _target_wins(
        self, memory: SourceMemory, agreed: Agreement | None, winning: Sequence[Link]
    ) -> Decision:
        """The loser is recorded as agreed, so that only the winner still counts as changed."""
        target = agreed.target if agreed else Side(memory.origin, memory.label, ())
        if winning:
            is_shared = any(link.target_id in self._target.shared for link in winning)
            target = target._replace(records=as_held(winning), is_shared=is_shared)
        elif target.standing == "absent" or not agreed:  # it has no version of its own yet
            target = target._replace(records=())
        source = memory.side(agreed and agreed.source)
        after = Agreement(source, target._replace(standing="won", content=None), memory.entries)
        return Decision("stands", memory.origin, memory.label, after)

    def _to_a_new_twin(
        self, memory: SourceMemory, agreed: Agreement | None, dispute: Dispute
    ) -> Decision | None:
        """If the target is unchanged, its version may be outdated. So another takes the name."""
        if not (memory.twins and agreed and dispute.cause.target == "same"):
            return None
        if not (new := self._versions_to_bring(memory)):
            return None
        chosen = replace(memory, ways=new[-1].ways)
        writing = self._copies.writing(chosen, self._holdings.copies_now(agreed))
        others = self._under_other_names([e for e in (memory, *memory.twins) if e is not new[-1]])
        if writing is None or writing.kept or others is None:
            return None
        decision = self._write(chosen, agreed, writing)
        # It counts as changed, so that the way back removes the other versions from the source.
        decision.after = decision.after and decision.after.with_standing("target", "won")
        decision.together_with = others
        decision.waits_for = tuple(held for each in (decision, *others) for held in each.way)
        return decision

    def _versions_to_bring(self, memory: SourceMemory) -> list[SourceMemory]:
        versions = (memory, *memory.twins)
        return [each for each in versions if not any(map(self._holdings.has_all, each.ways))]

    def _under_other_names(self, versions: Iterable[SourceMemory]) -> list[Decision] | None:
        """Write each of these versions as a new memory, which only the target has so far."""
        if (renamed := self._other_names.for_all(versions)) is None:
            return None
        decisions = [self._write(each.memory, None, each.writing) for each in renamed]
        for decision in decisions:
            decision.after = decision.after and decision.after.with_standing("source", "absent")
        return decisions

    def _merged(
        self, memory: SourceMemory, agreed: Agreement | None, dispute: Dispute
    ) -> Decision | None:
        merged = self._versions.merged(memory, agreed and agreed.entries, dispute.records)
        if merged is None or (merged.clashes and self._policy.on_conflict != "both"):
            return None
        if merged.is_the_targets:
            return self._target_wins(memory, agreed, dispute.records)
        found = self._holdings.copies_now(agreed) if agreed else CopiesNow()
        version = replace(memory, ways=merged.ways, aims_at_original=merged.aims_at_original)
        if (writing := self._copies.writing(version, found)) is None or writing.kept:
            return None
        decision = self._write(version, agreed, writing)
        if decision.after and not merged.is_the_sources:
            decision.after, decision.is_merge = decision.after.with_standing("target", "won"), True
        return decision

    # A memory that has left the source

    def _of_departed_memory(self, origin: str, agreed: Agreement) -> Decision:
        label, earlier = agreed.source.label, self._copies.earlier.get(origin, ())
        if not (earlier or self._holdings.has_some_version(agreed)):
            return Decision("forget", origin, label, None)
        intact, edited, _ = self._holdings.copies_now(agreed)
        theirs = self._in_target(agreed) if edited else Now(fingerprints_of(agreed.target.records))
        action = conflicts.decide(agreed, Now(), theirs)
        if action.towards == "source":
            return Decision("held-back", origin, label, agreed.with_standing("source", "absent"))
        is_agreed = agreed.source.standing == "agreed"
        left = agreed.with_standing("source", "deleted") if is_agreed else agreed
        doomed = list({link.target_id: link for link in (*intact, *edited, *earlier)}.values())
        if not self._policy.delete or agreed.target.is_shared or self._copies.are_shared(doomed):
            return Decision("orphan", origin, label, left)
        delete, kept = self._copies.split_by_permission(doomed)
        decision = Decision("delete", origin, label, None, delete=delete)
        if not action.cause:
            return Decision("orphan", origin, label, left, kept=kept) if kept else decision
        winner = conflicts.settle(self._policy.on_conflict, Now(), theirs)
        if winner == "target":
            decision = Decision("stands", origin, label, agreed.with_standing("source", "absent"))
        elif winner is None:
            decision = Decision("conflict", origin, label, agreed)
        decision.dispute = Dispute(action.cause, edited, Now(), theirs, winner)
        return decision

    def _of_unclaimed_copies(
        self, decisions: Sequence[Decision], source: SourceView
    ) -> Iterator[Decision]:
        """Decide about the job's earlier copies of memories that have left the source.

        An untouched memory cannot claim one: the journal already knows all of its copies.
        """
        decided = {each.origin for each in decisions}
        claimed: set[bytes] = set()
        for each in decisions:
            claimed.update(link.fingerprint for link in (*each.overwrite, *each.delete))
            claimed.update(copy.fingerprint for copy in (each.after.copies if each.after else ()))
        for name, links in self._copies.earlier.items():
            has_own_id = all(link.target_id == name for link in links)
            if not (source.is_complete or (has_own_id and source.lacks_record(name))):
                continue  # it may be the copy of a memory that this run could not see
            # Where others write to the target too, only a write that landed late is surely stale.
            unclaimed = [
                link
                for link in links
                if link.fingerprint not in claimed and (link.presumed or not self._goes_both_ways)
            ]
            if unclaimed and name not in decided and not is_tool_file(name):
                if self._policy.delete:
                    yield Decision("delete", name, Label(name), None, delete=unclaimed)
                else:
                    yield Decision("orphan", name, Label(name), None)


def _fingerprints(links: Iterable[Link]) -> frozenset[bytes]:
    return frozenset(link.fingerprint for link in links)


def _sparing_what_is_still_wanted(
    decisions: list[Decision], untouched: Iterable[Agreement]
) -> list[Decision]:
    """In Agent Memory, two source memories with the same text and session share one copy."""
    if deleting := [decision for decision in decisions if decision.delete]:
        staying = [*untouched, *(each.after for each in decisions if each.after)]
        wanted = {copy.fingerprint for agreed in staying for copy in agreed.copies}
        for decision in deleting:
            decision.delete = [each for each in decision.delete if each.fingerprint not in wanted]
    return decisions
