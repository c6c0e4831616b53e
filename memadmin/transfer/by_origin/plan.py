"""Turns a sync's decisions into work for the steps of a copy, and tells what came of it."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from memadmin.base.errors import NotVerified
from memadmin.base.words import count
from memadmin.transfer.by_origin.holdings import Holdings
from memadmin.transfer.by_origin.lost_stores import Lost, WentBack
from memadmin.transfer.by_origin.model import Decision, Dispute
from memadmin.transfer.by_origin.result import Conflict, SyncResult
from memadmin.transfer.plan.agreement import Agreement, Held
from memadmin.transfer.plan.model import INDEX_ENDING, Item, Note, Overwrite
from memadmin.transfer.plan.result import Result
from memadmin.transfer.plan.state import State

_PART = re.compile(r"//part-\d+\Z")  # no path has two slashes in a row


@dataclass(frozen=True)
class IndexChange:
    new: Held
    old: Overwrite | None

    @property
    def item_id(self) -> str:
        return self.new.id + INDEX_ENDING


@dataclass
class SyncPlan:
    journal: Mapping[str, Agreement] = field(default_factory=dict)  # as the run has decided by it
    stored: Mapping[str, Agreement] = field(default_factory=dict)  # and as it was loaded
    untouched: Mapping[str, Agreement] = field(default_factory=dict)  # see `deciding`
    seen_at_a_glance: int = 0  # how many more are untouched: see `idle`
    decisions: Sequence[Decision] = ()  # one for each of the other memories
    source_has_memories: bool = False
    edits_look_like_deletions: bool = False  # see `Format.edit_changes_id`
    rebuilds_any: bool = False  # whether it writes a record that does not travel whole
    unrelated: Sequence[str] = ()  # on a first run: the ids of the target's own records
    left_as_they_are: Sequence[Note] = ()  # what `copy` would have to update, and does not
    index_changes: Sequence[IndexChange] = ()
    # The memories that an earlier run began to change, each with the records that it may have left.
    resumed: Mapping[str, Sequence[Held]] = field(default_factory=dict)
    lost: Lost | None = None
    went_back: WentBack | None = None
    count_moved: Callable[[], int] = lambda: 0  # see `departures`
    lost_fields: Sequence[str] = ()
    advice: Sequence[str] = ()


def origin_of(item_id: str) -> str:
    return _PART.sub("", item_id)


def assign(plan: SyncPlan, state: State) -> None:
    """Give the state its items to write, and its records to overwrite and to delete."""
    decisions = [decision for decision in plan.decisions if decision.way]
    if state.target.traits.hides_older:
        # There a new copy can hide an earlier one, so all of them take part, oldest first.
        decisions = [each for each in plan.decisions if each.after and each.verdict != "stands"]
        decisions += (
            Decision("unchanged", origin, each.source.label, each)
            for origin, each in plan.untouched.items()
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
            if copy.id in in_the_way:
                overwrites[item_id] = Overwrite(copy.id, in_the_way[copy.id])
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


def describe(plan: SyncPlan, state: State, of_records: Result) -> SyncResult:
    changes = [each for each in plan.decisions if each.verdict in ("create", "update", "delete")]
    done = changes
    if state.policy.execute and changes:
        holdings = Holdings(state.target, {})
        has_begun = state.progress.run is not None
        done = [each for each in changes if has_begun and is_done(each, holdings)]
    stands = [each for each in plan.decisions if each.verdict == "stands" and not each.dispute]
    adopted = sum(each.verdict == "adopt" for each in plan.decisions)
    unchanged = len(plan.untouched) + plan.seen_at_a_glance
    unchanged += sum(each.verdict == "unchanged" for each in plan.decisions)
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
        unfinished=len(changes) - len(done),
        conflicts=[_conflict(each, each.dispute) for each in plan.decisions if each.dispute],
        merged=[each.name for each in done if each.is_merge],
        leaves_work_for_the_way_back=bool(plan.resumed or plan.index_changes)
        or any(each.is_merge or (each.dispute and each.dispute.winner) for each in plan.decisions),
        gone_from_source=_names(plan.decisions, "orphan"),
        kept_originals=[link.target_id for each in plan.decisions for link in each.kept],
        indexes=[change.new.id for change in plan.index_changes],
    )


def _conflict(decision: Decision, dispute: Dispute) -> Conflict:
    return Conflict(
        decision.name,
        dispute.cause,
        [each.id for each in dispute.source_records],
        [each.target_id for each in dispute.records],
        dispute.winner,
        [each.name for each in decision.together_with],
    )


def _age(decision: Decision, places: Mapping[str, int]) -> tuple[float, int]:
    """Where times tie, the order of the source's listing decides."""
    time, records = decision.label.time, decision.after.source.records if decision.after else ()
    return time.timestamp() if time else 0, places.get(records[0][0], -1) if records else -1


def _numbered(decision: Decision) -> Iterator[tuple[str, Held]]:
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


def is_done(decision: Decision, holdings: Holdings) -> bool:
    is_written = all(map(holdings.records_of, decision.way + decision.waits_for))
    return is_written and not any(link.target_id in holdings.links for link in decision.delete)


def _names(decisions: Iterable[Decision], verdict: str) -> list[str]:
    return [decision.name for decision in decisions if decision.verdict == verdict]
