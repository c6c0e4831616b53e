"""Turns a sync's decisions into work for the steps of a copy, and tells what came of it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from memadmin.base.errors import NotVerified
from memadmin.base.words import count
from memadmin.transfer.by_origin.holdings import Holdings
from memadmin.transfer.by_origin.model import Copy, Decision, Synced
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.by_origin.result import Conflict, SyncResult
from memadmin.transfer.plan.model import Item, Note, Overwrite
from memadmin.transfer.plan.result import Result
from memadmin.transfer.plan.state import State

_PART = re.compile(r"//part-\d+\Z")  # no path has two slashes in a row


@dataclass(frozen=True)
class IndexChange:
    new: Copy
    old: Overwrite | None

    @property
    def item_id(self) -> str:
        return f"{self.new.target_id}//index"


@dataclass
class SyncPlan:
    journal: Mapping[str, Synced] = field(default_factory=dict)  # as it was before this run
    untouched: Sequence[Synced] = ()  # neither side has changed these: see `deciding`
    decisions: Sequence[Decision] = ()  # one for each of the other memories
    source_has_memories: bool = False
    rebuilds_any: bool = False  # whether it writes a record that does not travel whole
    unrelated: Sequence[str] = ()  # on a first run: the ids of the target's own records
    left_as_they_are: Sequence[Note] = ()  # what `copy` would have to update, and does not
    index_changes: Sequence[IndexChange] = ()
    opposite_origins: Mapping[str, str] = field(default_factory=dict)  # see `two_way`
    lost_fields: Sequence[str] = ()
    advice: Sequence[str] = ()

    def was_begun_earlier(self, decision: Decision) -> bool:
        """Whether an earlier run began to change this memory's copies, and did not finish."""
        synced = self.journal.get(decision.origin)
        return synced is not None and synced.is_unfinished


def origin_of(item_id: str) -> str:
    return _PART.sub("", item_id)


def assign(plan: SyncPlan, state: State) -> None:
    """Give the state its items to write, and its records to overwrite and to delete."""
    decisions = [decision for decision in plan.decisions if decision.way]
    if state.target.traits.hides_older:
        # There a new copy can hide an earlier one, so all of them take part, oldest first.
        decisions = [each for each in plan.decisions if each.after and each.verdict != "stands"]
        decisions += (
            Decision("unchanged", each.origin, each.label, each) for each in plan.untouched
        )
        places = {record_id: place for place, record_id in enumerate(state.source.records)}
        decisions.sort(key=lambda each: _age(each, places))
    else:
        decisions.sort(key=lambda each: bool(each.overwrite))  # so that they go in large batches
    holdings = Holdings(state.target, plan.journal)
    items: dict[str, Item] = {}
    overwrites: dict[str, Overwrite] = {}
    for decision in decisions:
        in_the_way = {link.target_id: link.fingerprint for link in decision.overwrite}
        for item_id, copy in _numbered(decision):
            if decision.way or holdings.has(copy):
                items[item_id] = Item(item_id, "", copy.fingerprint)
            if copy.target_id in in_the_way:
                overwrites[item_id] = Overwrite(copy.target_id, in_the_way[copy.target_id])
    for change in plan.index_changes:
        items[change.item_id] = Item(change.item_id, "", change.new.fingerprint)
        if change.old:
            overwrites[change.item_id] = change.old
    state.source.items, state.overwrites = items, overwrites
    state.goal.stale = {
        link.target_id: link.fingerprint for each in plan.decisions for link in each.delete
    }
    if state.target.traits.hides_older:
        state.goal.adopted = state.source.fingerprints() | set(state.goal.stale.values())


def to_save_before(plan: SyncPlan) -> dict[str, Synced | None]:
    """Return what the journal must have before the first write, by origin.

    A memory that is about to change is saved with its old and its new copies. So however far the
    run gets, the next one knows which records are memadmin's.
    """
    changes: dict[str, Synced | None] = {}
    for decision in plan.decisions:
        before = plan.journal.get(decision.origin)
        if decision.changes_target:
            known = (
                decision.after or before or Synced(decision.origin, decision.label, (), None, ())
            )
            doomed = (Copy(link.target_id, link.fingerprint) for link in decision.delete)
            copies = dict.fromkeys([*(before.copies if before else ()), *known.copies, *doomed])
            changes[decision.origin] = known._replace(fingerprint=None, copies=list(copies))
        elif decision.after is not before and not plan.was_begun_earlier(decision):
            changes[decision.origin] = decision.after
    return changes


def to_save_after(plan: SyncPlan, state: State) -> dict[str, Synced | None]:
    """Return what the journal must have after the run, for each change that is complete."""
    holdings = Holdings(state.target, {})
    if not holdings.has_all(change.new for change in plan.index_changes):
        return {}  # the next run has to know which memories the index still lacks
    return {
        decision.origin: decision.after
        for decision in plan.decisions
        if (decision.changes_target or plan.was_begun_earlier(decision))
        and _is_done(decision, holdings)
    }


def describe(plan: SyncPlan, state: State, policy: SyncPolicy, of_records: Result) -> SyncResult:
    changes = [each for each in plan.decisions if each.verdict in ("create", "update", "delete")]
    done = changes
    if state.policy.execute and changes:
        holdings = Holdings(state.target, {})
        has_begun = state.progress.run is not None
        done = [each for each in changes if has_begun and _is_done(each, holdings)]
    stands = [each for each in plan.decisions if each.verdict == "stands" and not each.conflict]
    adopted = sum(each.verdict == "adopt" for each in plan.decisions)
    unchanged = len(plan.untouched) + sum(each.verdict == "unchanged" for each in plan.decisions)
    of_records = replace(
        of_records, unrelated=plan.unrelated, lost_fields=plan.lost_fields, advice=plan.advice
    )
    return SyncResult(
        **vars(of_records),
        created=_names(done, "create"),
        updated=_names(done, "update"),
        deleted=_names(done, "delete"),
        unchanged=unchanged + adopted + len(stands),
        adopted=adopted,
        changed_in_target=_names(stands, "stands"),
        deleted_in_target=sum(not _has_a_record(each, state) for each in stands),
        unfinished=len(changes) - len(done),
        conflicts=[
            Conflict(each.name, each.conflict, each.conflict_ids, policy.on_conflict)
            for each in plan.decisions
            if each.conflict
        ],
        gone_from_source=_names(plan.decisions, "orphan"),
        kept_originals=[link.target_id for each in plan.decisions for link in each.kept],
        indexes=[change.new.target_id for change in plan.index_changes],
    )


def _age(decision: Decision, places: Mapping[str, int]) -> tuple[float, int]:
    """Where times tie, the order of the source's listing decides."""
    time, records = decision.label.time, decision.after.records if decision.after else ()
    return time.timestamp() if time else 0, places.get(records[0][0], -1) if records else -1


def _numbered(decision: Decision) -> Iterator[tuple[str, Copy]]:
    """Yield each copy that the memory should have, with the id of its item."""
    for number, copy in enumerate(decision.after.copies if decision.after else (), start=1):
        yield (f"{decision.origin}//part-{number}" if number > 1 else decision.origin), copy


def require_all_done(result: SyncResult) -> None:
    """The steps leave a record alone if someone edits it just before its deletion."""
    if result.unfinished:
        raise NotVerified(
            f"{count(result.unfinished, 'change')} could not be made, because the target changed "
            "during the run",
            code="target-mismatch",
            hint="Run this again.",
        )


def _has_a_record(decision: Decision, state: State) -> bool:
    copies = decision.after.copies if decision.after else ()
    return any(copy.target_id in state.target.links for copy in copies)


def _is_done(decision: Decision, holdings: Holdings) -> bool:
    is_written = all(map(holdings.records_of, decision.way))
    return is_written and not any(link.target_id in holdings.links for link in decision.delete)


def _names(decisions: Iterable[Decision], verdict: str) -> list[str]:
    return [decision.name for decision in decisions if decision.verdict == verdict]
