"""Decides, for each origin, what a sync does.

| The source has | The target's copy is | Verdict |
|---|---|---|
| the same memory | intact | unchanged |
| the same memory | edited or deleted | stands: the target's change is left as it is |
| a new memory | absent, or recognised | create, or adopt |
| an edited memory | intact | update |
| an edited memory | edited or deleted | conflict |
| no memory | intact | delete with --delete, and otherwise orphan |
| no memory | edited | conflict with --delete, and otherwise orphan |
| no memory | deleted | forget |

A memory is *untouched* if the two listings alone show that it is in the first row, and the target
has no earlier copy of it to delete. On a rerun that is nearly every memory. To save time, those get
no `Decision`.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from memadmin.model.record import Label
from memadmin.model.selection import Selection
from memadmin.model.tool_files import is_tool_file
from memadmin.transfer.by_origin.holdings import CopiesNow, Holdings
from memadmin.transfer.by_origin.model import (
    NEVER_A_COPY,
    Copy,
    Decision,
    SourceMemory,
    SourceView,
    Synced,
    TargetMemory,
    TargetView,
    Verdict,
    Way,
)
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.plan.model import Link, Note


class Decider:
    def __init__(
        self,
        journal: Mapping[str, Synced],
        holdings: Holdings,
        target: TargetView,
        policy: SyncPolicy,
        *,
        counterparts: Mapping[str, TargetMemory],
        earlier_copies: Mapping[str, Sequence[Link]],
    ) -> None:
        """`earlier_copies` has the job's own copies that `journal` lacks, by their source's name.

        Release 0.1.0 made those, or a write that landed long after it was given up.
        """
        self._journal = journal
        self._holdings = holdings
        self._target = target
        self._policy = policy
        self._counterparts = counterparts
        self._earlier_copies = earlier_copies
        self._places: dict[str, str] = {}  # the origin that each target id is given to
        self._adopted: set[Copy] = set()  # old copies that this run has given to a memory
        self.notes: list[Note] = []

    def decide(
        self, source: SourceView, selection: Selection
    ) -> tuple[list[Synced], list[Decision]]:
        """Return the untouched memories, and a decision about each of the others."""
        journal = self._journal
        if source.read:
            self._places = {c.target_id: s.origin for s in journal.values() for c in s.copies}
        decisions = [self._of_read_memory(memory) for memory in source.read.values()]
        untouched = []
        for origin, synced in journal.items():
            if origin in source.unchanged:
                if self._holdings.has_all(synced.copies) and origin not in self._earlier_copies:
                    untouched.append(synced)
                else:
                    decisions.append(self._of_unchanged_memory(synced))
            elif origin in source.read:
                continue
            elif origin in source.held_back or not selection.picks(synced.label):
                decisions.append(Decision("held-back", origin, synced.label, synced))
            else:
                decisions.append(self._of_departed_memory(synced))
        if self._earlier_copies and selection.is_everything and source.is_complete:
            decisions += self._of_unclaimed_copies(decisions)
        return untouched, _sparing_what_is_still_wanted(decisions, untouched)

    def _of_unchanged_memory(self, synced: Synced) -> Decision:
        if not self._holdings.has_all(synced.copies):
            return Decision("stands", synced.origin, synced.label, synced)
        extra = self._earlier_copies.get(synced.origin, ())
        verdict: Verdict = "update" if extra else "unchanged"
        return Decision(verdict, synced.origin, synced.label, synced, delete=extra)

    def _of_departed_memory(self, synced: Synced) -> Decision:
        origin, label = synced.origin, synced.label
        copies = [copy for copy in synced.copies if copy.fingerprint != NEVER_A_COPY]
        intact, edited, _ = self._holdings.copies_now(synced._replace(copies=copies))
        intact = [*intact, *self._earlier_copies.get(origin, ())]
        if not (intact or edited):
            return Decision("forget", origin, label, None)
        if not self._policy.delete:
            return Decision("orphan", origin, label, synced)
        delete, kept = self._split_by_permission([*intact, *edited])
        decision = Decision("delete", origin, label, None, delete=delete)
        if edited:
            reason = "it has left the source, and its copy has been edited"
            return self._conflict(reason, edited, if_source_wins=decision, if_target_wins=None)
        return Decision("orphan", origin, label, synced, kept=kept) if kept else decision

    def _of_unclaimed_copies(self, decisions: Sequence[Decision]) -> Iterator[Decision]:
        """Decide about the job's earlier copies of memories that have left the source.

        An untouched memory cannot claim one: the journal already knows all of its copies.
        """
        decided = {each.origin for each in decisions}
        claimed: set[bytes] = set()
        for each in decisions:
            claimed.update(link.fingerprint for link in (*each.overwrite, *each.delete))
            claimed.update(copy.fingerprint for copy in (each.after.copies if each.after else ()))
        for name, links in self._earlier_copies.items():
            unclaimed = [link for link in links if link.fingerprint not in claimed]
            if unclaimed and name not in decided and not is_tool_file(name):
                if self._policy.delete:
                    yield Decision("delete", name, Label(name), None, delete=unclaimed)
                else:
                    yield Decision("orphan", name, Label(name), None)

    def _of_read_memory(self, memory: SourceMemory) -> Decision:
        synced = self._journal.get(memory.origin)
        now = self._holdings.copies_now(synced) if synced else CopiesNow()
        if self._policy.recreate:
            now = now._replace(deleted=False)
        if synced and synced.fingerprint == memory.fingerprint:
            refreshed = memory.synced(synced.copies, agreed_in_run=synced.agreed_in_run)
            reopens = synced.is_in_dispute and self._policy.on_conflict == "source"
            if now.was_changed and not (reopens or self._policy.overwrite):
                return Decision("stands", memory.origin, memory.label, refreshed)
            if self._holdings.has_all(synced.copies):
                return self._of_unchanged_memory(refreshed)
        present = self._already_in_target(memory, now)
        if present is None:
            return self._of_memory_to_write(memory, synced, now)
        self._places |= {copy.target_id: memory.origin for copy in present}
        earlier = self._earlier_copies.get(memory.origin, ()) if synced else ()
        outdated = [link for link in (*now.intact, *earlier) if not _is_among(link, present)]
        delete, kept = self._split_by_permission(outdated)
        verdict: Verdict = "update" if delete else "unchanged" if synced else "adopt"
        if any(copy.fingerprint == NEVER_A_COPY for copy in present):  # an edited old copy
            verdict = "stands"
        after = memory.synced(present)
        return Decision(verdict, memory.origin, memory.label, after, delete=delete, kept=kept)

    def _already_in_target(self, memory: SourceMemory, now: CopiesNow) -> Way | None:
        """Return the records in which the target has the memory as it is now, if it does."""
        holdings = self._holdings
        for way in memory.ways:
            if holdings.has_all(way):
                return way
        counterpart = self._counterparts.get(memory.origin)
        if counterpart and counterpart.text_hash == memory.text_hash and not now.intact:
            links = self._replaceable_records(counterpart)
            return tuple(Copy(link.target_id, link.fingerprint) for link in links)
        old_copies = self._free_old_copies(memory)
        if memory.has_all_old_copies and old_copies == memory.old_copies:
            self._adopted.update(old_copies)
            return old_copies
        return None

    def _free_old_copies(self, memory: SourceMemory) -> Way:
        """Return the memory's old copies, unless the journal or another memory has them."""
        if memory.origin in self._journal:
            return ()
        return tuple(
            copy
            for copy in memory.old_copies
            if copy not in self._adopted
            and (copy.fingerprint == NEVER_A_COPY or copy.fingerprint not in self._holdings.known)
        )

    def _of_memory_to_write(
        self, memory: SourceMemory, synced: Synced | None, now: CopiesNow
    ) -> Decision:
        """Decide about a memory that the target lacks, or has in another version."""
        counterpart = None if now.intact else self._counterparts.get(memory.origin)
        names = {memory.origin, memory.old_name or memory.origin}
        earlier = [link for name in names for link in self._earlier_copies.get(name, ())]
        for copy in self._free_old_copies(memory):  # it has gained an observation since, say
            earlier += self._holdings.records_of(copy)
        outdated = _by_id([*now.intact, *earlier])  # these are as the last sync or copy left them
        other_versions = _by_id([*now.edited, *self._replaceable_records(counterpart)])
        decision = self._writing(memory, outdated | other_versions)
        if decision is None:
            reason = "another memory of the source has its place in the target"
            self.notes.append(Note("unfit", memory.label.name, reason))
            return Decision("held-back", memory.origin, memory.label, synced)

        in_the_way = [
            each for each in decision.overwrite if each.target_id not in self._target.vacant
        ]
        disputed = [
            link
            for target_id, link in (other_versions | _by_id(in_the_way)).items()
            if target_id not in outdated
        ]
        if outdated or disputed:
            decision.verdict = "update"
        not_ours = [Copy(link.target_id, NEVER_A_COPY) for link in disputed]
        copies: Sequence[Copy] = not_ours or decision.way
        if synced and now.was_changed:
            what = "edited" if now.edited else "deleted or superseded"
            reason = f"it has changed in the source, and its copy has been {what}"
            copies = synced.copies
        elif disputed or (counterpart and not outdated):
            reason = "both stores have it, with different content"
        elif decision.kept or (synced and not synced.copies):
            reason = "it has changed in the source, and the target may hold its original"
            disputed = list(decision.kept)
        else:
            return decision
        unsettled = memory.synced(copies, agreed_in_run=0)
        return self._conflict(reason, disputed, if_source_wins=decision, if_target_wins=unsettled)

    def _writing(self, memory: SourceMemory, to_replace: Mapping[str, Link]) -> Decision | None:
        """Return the decision to write the memory in place of these records, if it has a place."""
        links = self._holdings.links
        way = self._best_way(memory, set(to_replace))
        if way is None:
            return None
        ids = {copy.target_id for copy in way}
        self._places |= dict.fromkeys(ids, memory.origin)
        overwrite = [
            links[copy.target_id]
            for copy in way
            if copy.target_id in links and not self._holdings.has(copy)
        ]
        delete, kept = self._split_by_permission(
            link
            for target_id, link in to_replace.items()
            if target_id not in ids and not _is_among(link, way)
        )
        after = memory.synced(way)
        return Decision("create", memory.origin, memory.label, after, way, overwrite, delete, kept)

    def _best_way(self, memory: SourceMemory, current: set[str]) -> Way | None:
        """Prefer the memory's current place, then a free one, then one that the owner has taken."""
        links, vacant = self._holdings.links, self._target.vacant
        ways = [
            way
            for way in memory.ways
            if all(self._is_open_to(memory, copy.target_id) for copy in way)
        ]
        for way in ways:
            if any(copy.target_id in current for copy in way):
                return way
        for way in ways:
            if all(copy.target_id not in links or copy.target_id in vacant for copy in way):
                return way
        return ways[-1] if ways else None

    def _is_open_to(self, memory: SourceMemory, target_id: str) -> bool:
        return not target_id or self._places.get(target_id, memory.origin) == memory.origin

    def _conflict(
        self,
        reason: str,
        disputed: Iterable[Link],
        *,
        if_source_wins: Decision,
        if_target_wins: Synced | None,
    ) -> Decision:
        origin, label = if_source_wins.origin, if_source_wins.label
        if self._policy.on_conflict == "source":
            decision = if_source_wins
        elif self._policy.on_conflict == "target":
            decision = Decision("stands", origin, label, if_target_wins)
        else:
            decision = Decision("conflict", origin, label, self._journal.get(origin))
        return replace(
            decision, conflict=reason, conflict_ids=[each.target_id for each in disputed]
        )

    def _replaceable_records(self, counterpart: TargetMemory | None) -> list[Link]:
        """A record that holds other memories too is never replaced or deleted, so leave it out."""
        ids = counterpart.target_ids if counterpart else ()
        return [self._holdings.links[each] for each in ids if each not in self._target.shared]

    def _split_by_permission(self, links: Iterable[Link]) -> tuple[list[Link], list[Link]]:
        """Return the records that may be deleted, and those that may be the owner's originals."""
        may_go: list[Link] = []
        must_stay: list[Link] = []
        for link in links:
            is_ours = link.role == "copy" or link.target_id in self._target.marked
            can_be_saved = bool(self._policy.backup) and link.status == "active"
            (may_go if is_ours or can_be_saved else must_stay).append(link)
        return may_go, must_stay


def _by_id(links: Iterable[Link]) -> dict[str, Link]:
    return {link.target_id: link for link in links}


def _is_among(link: Link, copies: Iterable[Copy]) -> bool:
    return any(copy.fingerprint == link.fingerprint for copy in copies)


def _sparing_what_is_still_wanted(
    decisions: list[Decision], untouched: Sequence[Synced]
) -> list[Decision]:
    """In Agent Memory, two source memories with the same text and session share one copy."""
    if deleting := [decision for decision in decisions if decision.delete]:
        staying = [*untouched, *(each.after for each in decisions if each.after)]
        wanted = {copy.fingerprint for synced in staying for copy in synced.copies}
        for decision in deleting:
            decision.delete = [each for each in decision.delete if each.fingerprint not in wanted]
    return decisions
