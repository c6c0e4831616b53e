"""Decides, for each origin, what a sync does.

| The source has | The target's copy is | Verdict |
|---|---|---|
| the same memory | intact | unchanged |
| the same memory | edited or deleted | stands |
| a new memory | absent, or recognised | create, or adopt |
| an edited memory | intact | update |
| an edited memory | edited or deleted | conflict |
| no memory | intact | delete with --delete, and otherwise orphan |
| no memory | edited | conflict with --delete, and otherwise orphan |
| no memory | deleted | forget |
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from memadmin.formats.base import Label
from memadmin.formats.tool_files import is_tool_file
from memadmin.planning.model import Link, Note
from memadmin.planning.policy import Policy
from memadmin.planning.selection import Selection
from memadmin.planning.sync.holdings import Holdings, Standing
from memadmin.planning.sync.model import (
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


class Decider:
    def __init__(
        self,
        journal: Mapping[str, Synced],
        holdings: Holdings,
        target: TargetView,
        policy: Policy,
        *,
        counterparts: Mapping[str, TargetMemory],
        earlier_copies: Mapping[str, Sequence[Link]],
    ) -> None:
        """`earlier_copies` has the job's own copies that `journal` lacks, by their source's name.

        `store copy` made those, or a write that landed long after it was given up.
        """
        self._journal = journal
        self._holdings = holdings
        self._target = target
        self._policy = policy
        self._counterparts = counterparts
        self._earlier_copies = earlier_copies
        self._places: dict[str, str] = {}  # the origin that each target id is given to
        self._adopted_forms: set[bytes] = set()
        self.notes: list[Note] = []

    def decide(self, source: SourceView, selection: Selection) -> list[Decision]:
        journal = self._journal
        if source.read:
            self._places = {c.target_id: s.origin for s in journal.values() for c in s.copies}
        decisions = [self._of_read_memory(memory) for memory in source.read.values()]
        for origin, synced in journal.items():
            if origin in source.unchanged:
                decisions.append(self._of_unchanged_memory(synced))
            elif origin in source.read:
                continue
            elif origin in source.held_back or not selection.picks(synced.label):
                decisions.append(Decision("held-back", origin, synced.label, synced))
            else:
                decisions.append(self._of_departed_memory(synced))
        if selection.is_everything and source.is_complete:
            decisions += self._of_unclaimed_copies(decisions)
        return _sparing_what_is_still_wanted(decisions)

    def _of_unclaimed_copies(self, decisions: Sequence[Decision]) -> Iterator[Decision]:
        """Decide about the job's earlier copies of memories that have left the source."""
        claimed = {each.origin for each in decisions} if self._earlier_copies else set()
        taken: set[bytes] = set()
        for each in decisions if self._earlier_copies else ():
            taken.update(link.fingerprint for link in (*each.overwrite, *each.delete))
            taken.update(copy.fingerprint for copy in (each.after.copies if each.after else ()))
        for name, links in self._earlier_copies.items():
            unclaimed = [link for link in links if link.fingerprint not in taken]
            if unclaimed and name not in claimed and not is_tool_file(name):
                if self._policy.delete:
                    yield Decision("delete", name, Label(name), None, delete=unclaimed)
                else:
                    yield Decision("orphan", name, Label(name), None)

    def _of_unchanged_memory(self, synced: Synced) -> Decision:
        if not self._holdings.has_all(synced.copies):
            return Decision("stands", synced.origin, synced.label, synced)
        late = self._earlier_copies.get(synced.origin, ())
        verdict: Verdict = "update" if late else "unchanged"
        return Decision(verdict, synced.origin, synced.label, synced, delete=late)

    def _of_departed_memory(self, synced: Synced) -> Decision:
        origin, label = synced.origin, synced.label
        intact, edited, _ = self._holdings.standing(synced)
        intact = [*intact, *self._earlier_copies.get(origin, ())]
        if not (intact or edited):
            return Decision("forget", origin, label, None)
        if not self._policy.delete:
            return Decision("orphan", origin, label, synced)
        delete, kept = self._split_by_permission([*intact, *edited])
        decision = Decision("delete", origin, label, None, delete=delete)
        if edited:
            reason = "it has left the source, and its copy has been edited"
            return self._resolved(decision, reason, edited, if_target_wins=None)
        return Decision("orphan", origin, label, synced, kept=kept) if kept else decision

    def _of_read_memory(self, memory: SourceMemory) -> Decision:
        synced = self._journal.get(memory.origin)
        standing = self._holdings.standing(synced) if synced else Standing()
        if self._policy.recreate:
            standing = standing._replace(deleted=False)
        if synced and synced.content == memory.content:
            if standing.was_changed and not self._policy.overwrite:
                return self._leaving("stands", memory, synced.copies)
            if self._holdings.has_all(synced.copies):
                return self._of_unchanged_memory(memory.synced(synced.copies))
        if (present := self._already_in_target(memory, standing)) is not None:
            self._places |= {copy.target_id: memory.origin for copy in present}
            earlier = self._earlier_copies.get(memory.origin, ()) if synced else ()
            outdated = [
                link for link in (*standing.intact, *earlier) if not _is_among(link, present)
            ]
            delete, kept = self._split_by_permission(outdated)
            verdict: Verdict = "update" if delete else "unchanged" if synced else "adopt"
            return replace(self._leaving(verdict, memory, present), delete=delete, kept=kept)
        return self._writing(memory, synced, standing)

    def _already_in_target(self, memory: SourceMemory, standing: Standing) -> Way | None:
        """Return the records in which the target has the memory as it is now, if it does."""
        holdings = self._holdings
        for way in memory.ways:
            if holdings.has_all(way):
                return way
        theirs = self._counterparts.get(memory.origin)
        if theirs and theirs.text_hash == memory.text_hash and not standing.intact:
            links = self._links_of(theirs)
            return tuple(Copy(link.target_id, link.fingerprint) for link in links)
        form = memory.copy_form
        if not form or form.fingerprint in self._adopted_forms or memory.origin in self._journal:
            return None
        # The id of a record that `store copy` placed names the text, even if it was edited since.
        if form.fingerprint not in holdings.known and (
            holdings.has(form) or form.target_id in holdings.links
        ):
            self._adopted_forms.add(form.fingerprint)
            return (form,)
        return None

    def _writing(self, memory: SourceMemory, synced: Synced | None, standing: Standing) -> Decision:
        links, vacant = self._holdings.links, self._target.vacant
        theirs = self._counterparts.get(memory.origin) if not standing.intact else None
        names = {memory.origin, memory.copy_name or memory.origin}
        earlier = [link for name in names for link in self._earlier_copies.get(name, ())]
        outdated = {link.target_id: link for link in (*standing.intact, *earlier)}
        rivals = {link.target_id: link for link in (*standing.edited, *self._links_of(theirs))}
        way = self._best_way(memory, outdated.keys() | rivals.keys())
        if way is None:
            reason = "another memory of the source has its place in the target"
            self.notes.append(Note("unfit", memory.label.name, reason))
            return Decision("held-back", memory.origin, memory.label, synced)
        self._places |= {copy.target_id: memory.origin for copy in way}
        overwrite = [
            links[copy.target_id]
            for copy in way
            if copy.target_id in links and not self._holdings.has(copy)
        ]
        rivals |= {link.target_id: link for link in overwrite if link.target_id not in vacant}
        rivals = {each: link for each, link in rivals.items() if each not in outdated}
        in_place = {copy.target_id for copy in way}
        delete, kept = self._split_by_permission(
            link
            for target_id, link in (outdated | rivals).items()
            if target_id not in in_place and not _is_among(link, way)
        )
        verdict: Verdict = "update" if outdated or rivals else "create"
        decision = Decision(
            verdict, memory.origin, memory.label, memory.synced(way), way, overwrite, delete, kept
        )
        if synced and standing.was_changed:
            what = "edited" if standing.edited else "deleted or superseded"
            reason = f"it has changed in the source, and its copy has been {what}"
            copies = synced.copies
        elif rivals or (theirs and not outdated):
            reason = "both stores have it, with different content"
            copies = [Copy(target_id, b"") for target_id in rivals] or list(way)
        else:
            return decision
        return self._resolved(decision, reason, rivals.values(), memory.synced(copies))

    def _best_way(self, memory: SourceMemory, current: set[str]) -> Way | None:
        """Prefer the memory's current place, then a free one, then one that the owner has taken."""
        links, vacant = self._holdings.links, self._target.vacant
        ways = [
            way
            for way in memory.ways
            if all(self._is_open_to(memory, copy.target_id) for copy in way)
        ]
        for way in ways if current else ():
            if any(copy.target_id in current for copy in way):
                return way
        for way in ways:
            if all(copy.target_id not in links or copy.target_id in vacant for copy in way):
                return way
        return ways[-1] if ways else None

    def _is_open_to(self, memory: SourceMemory, target_id: str) -> bool:
        return not target_id or self._places.get(target_id, memory.origin) == memory.origin

    def _resolved(
        self,
        if_source_wins: Decision,
        reason: str,
        rivals: Iterable[Link],
        if_target_wins: Synced | None,
    ) -> Decision:
        origin, label = if_source_wins.origin, if_source_wins.label
        if self._policy.on_conflict == "source":
            decision = if_source_wins
        elif self._policy.on_conflict == "target":
            decision = Decision("stands", origin, label, if_target_wins)
        else:
            decision = Decision("conflict", origin, label, self._journal.get(origin))
        return replace(decision, conflict=reason, conflict_ids=[each.target_id for each in rivals])

    def _leaving(self, verdict: Verdict, memory: SourceMemory, copies: Sequence[Copy]) -> Decision:
        return Decision(verdict, memory.origin, memory.label, memory.synced(copies))

    def _links_of(self, theirs: TargetMemory | None) -> list[Link]:
        """A record that holds other memories too is never replaced or deleted, so leave it out."""
        ids = theirs.target_ids if theirs else ()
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


def _is_among(link: Link, copies: Iterable[Copy]) -> bool:
    return any(copy.fingerprint == link.fingerprint for copy in copies)


def _sparing_what_is_still_wanted(decisions: list[Decision]) -> list[Decision]:
    """In Agent Memory, two source memories with the same text and session share one copy."""
    if deleting := [decision for decision in decisions if decision.delete]:
        wanted = {c.fingerprint for d in decisions if d.after for c in d.after.copies}
        for decision in deleting:
            decision.delete = [each for each in decision.delete if each.fingerprint not in wanted]
    return decisions
