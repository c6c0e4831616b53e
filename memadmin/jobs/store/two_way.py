"""`store sync --two-way`: one run in each direction, which share the pair's agreements."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from memadmin.base.errors import MemadminError, NotVerified, Refused, UsageError
from memadmin.base.words import count, some
from memadmin.jobs.backup.safety_copy import is_a_folder
from memadmin.jobs.for_each import Run, for_each
from memadmin.jobs.owners import stores_of_user
from memadmin.jobs.session import Session, open_journal
from memadmin.jobs.store import hubs
from memadmin.jobs.store.copy import OneWay, StoreCopy, run_one_way, selects_a_synced_memory
from memadmin.jobs.store.copy_journal import locked_both_ways
from memadmin.jobs.store.copy_request import CopyRequest, require_separate_stores
from memadmin.jobs.store.namespaces import checked_name, no_profiles, one_store, require_alike
from memadmin.kinds.shared.unavailable import require_available
from memadmin.kinds.store import Store
from memadmin.model.selection import Selection, pattern_for
from memadmin.transfer.by_origin.conflicts import mirrored
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.by_origin.result import Conflict, SyncResult
from memadmin.transfer.journal.database import Journal
from memadmin.transfer.plan.agreement import Role, other_than
from memadmin.transfer.plan.model import Note
from memadmin.transfer.run import Hooks
from memadmin.transfer.saved_plans import Enforcing, SavedPlanHook

# A run can leave work for the way back, such as a merged list. That ends after a turn or two.
_MOST_RUNS = 6

SavedPlans = Mapping[tuple[str, str], SavedPlanHook]  # by the identities of a source and a target


@dataclass(frozen=True)
class StorePair:
    name: str  # of the profile, in a namespace
    source: Store  # the one that was named first. Both are read and written
    target: Store


@dataclass(frozen=True)
class TwoWaySync:
    to_target: StoreCopy
    to_source: StoreCopy
    conflicts: Sequence[Conflict]  # each one once, as a sync to the target would put it
    error: MemadminError | None

    @property
    def results(self) -> tuple[SyncResult, SyncResult]:
        return _result(self.to_target), _result(self.to_source)

    @property
    def wrote(self) -> bool:
        return any(result.wrote for result in self.results)

    @property
    def links_left_out(self) -> list[str]:
        return _links_left_out(self.results)

    @property
    def unchanged(self) -> int:
        """How many memories neither store had changed."""
        there = _result(self.to_target)
        return there.unchanged - len(there.changed_in_target)

    def to_json(self) -> dict[str, object]:
        outcomes = [None if self.error else result.outcome for result in self.results]
        outcome = min(outcomes, key=lambda each: each == "verified")
        return {
            "twoWay": True,
            "source": self.to_target.source,
            "target": self.to_target.target,
            "created": sum(len(result.created) for result in self.results),
            "updated": sum(len(result.updated) for result in self.results),
            "deleted": sum(len(result.deleted) for result in self.results),
            "unchanged": self.unchanged,
            "conflicts": [each.to_json() for each in self.conflicts],
            "verified": outcome == "verified",
            "outcome": outcome,
            "toTarget": self.to_target.to_json(),
            "toSource": self.to_source.to_json(),
        }


def pairs_to_sync(request: CopyRequest, session: Session) -> list[StorePair]:
    """Open both stores. Two namespaces give a pair for each profile that either has."""
    addresses, opener = (request.source, request.target), session.opener
    if any(address.is_archive for address in addresses):
        raise UsageError(
            "--two-way writes to both stores, and an archive cannot be changed",
            hint="Leave out --two-way, or use `memadmin store restore`.",
        )
    if not all(address.is_namespace for address in addresses):
        source, target = opener.both_as_targets(*(one_store(a, request.profile) for a in addresses))
        require_separate_stores(source, target)
        return [StorePair("", source, target)]
    require_alike(*addresses)
    one, other = map(opener.group, addresses)
    one.require_exists()
    other.require_exists()
    names = [request.profile] if request.profile else sorted({*one.names(), *other.names()})
    if not names:
        raise no_profiles(request.source)
    theirs = stores_of_user(list(map(one.store, names)), request.selection.user_id, session)
    names = [str(store.profile) for store in theirs]
    return [
        StorePair(checked_name(each, request.source), one.store(each), other.store(each))
        for each in names
    ]


def sync_pairs(
    pairs: Sequence[StorePair], request: CopyRequest, session: Session, saved_plans: SavedPlans
) -> list[Run[TwoWaySync]]:
    with open_journal(to_change=request.policy.execute) as journal:
        return for_each(
            pairs,
            lambda pair: sync_pair(pair, request, session, journal, saved_plans),
            session,
            effect_of=lambda done: done,
            skip_empty=True,
        )


def sync_pair(
    pair: StorePair,
    request: CopyRequest,
    session: Session,
    journal: Journal,
    saved_plans: SavedPlans,
) -> TwoWaySync:
    """Sync two open stores both ways. The request gives only the policy and the selection.

    If either direction is refused, neither store is changed.
    """
    require_available(pair.source, pair.target)
    with locked_both_ways(journal, pair.source, pair.target) as (there, back):
        between_machines = hubs.catch_up(pair.source, pair.target, there, journal, request.policy)
        ways: dict[Role, OneWay] = {
            "target": OneWay(pair.source, pair.target, there),
            "source": OneWay(pair.target, pair.source, back),
        }
        runs = _Runs(ways, request, session, journal, saved_plans)
        # The way back is checked first. If it has nothing to write, that is all that it needs.
        checked = runs.run("source", only_if_idle=True)
        is_refused = isinstance(checked.error, Refused)
        if checked.error and not (is_refused or checked.began_writing):
            raise checked.error
        saw_any = checked.unchanged or checked.unfinished or checked.created or checked.conflicts
        may_be_empty = bool(saw_any) or selects_a_synced_memory(request.selection, there)
        last = runs.run("target", may_be_empty=may_be_empty, only_plans=is_refused)
        has_work = (
            not checked.began_writing
            or last.leaves_work_for_the_way_back
            or (last.wrote and bool(checked.conflicts))  # that may have ended one
        )
        towards: Role = "source"
        while has_work and request.policy.execute and runs.may_go_on:
            has_work = runs.run(towards).leaves_work_for_the_way_back
            towards = other_than(towards)
    return runs.summed_up(between_machines, has_work=has_work)


class _Runs:
    """The runs of one two-way sync, by the side that each writes to."""

    def __init__(
        self,
        ways: Mapping[Role, OneWay],
        request: CopyRequest,
        session: Session,
        journal: Journal,
        saved_plans: SavedPlans,
    ) -> None:
        assert isinstance(request.policy, SyncPolicy)
        # With --recreate a deleted memory comes back, so its deletion must not be carried over.
        self._policy = replace(
            request.policy,
            delete=request.policy.delete and not request.policy.recreate,
            skip_unfit=True,  # like a conflict, such a memory holds up no other: see `summed_up`
        )
        self._ways = ways
        self._request = request
        self._session = session
        self._journal = journal
        self._saved_plans = saved_plans
        self._done: dict[Role, list[StoreCopy]] = {"target": [], "source": []}

    @property
    def _all(self) -> list[StoreCopy]:
        return [*self._done["target"], *self._done["source"]]

    @property
    def may_go_on(self) -> bool:
        """A run that failed its last checks has made its changes, so the other may go ahead."""
        errors = (done.result.error for done in self._all if done.result.error)
        return len(self._all) < _MOST_RUNS and all(isinstance(e, NotVerified) for e in errors)

    def run(
        self,
        towards: Role,
        *,
        may_be_empty: bool = True,
        only_if_idle: bool = False,
        only_plans: bool = False,
    ) -> SyncResult:
        way, policy = self._ways[towards], self._policy
        policy = replace(
            policy,
            execute=policy.execute and not only_plans,
            on_conflict=policy.on_conflict if towards == "target" else mirrored(policy.on_conflict),
            backup=self._next_backup(),
            source_may_be_empty=may_be_empty,
            plans_the_way_back=towards == "source" and (only_if_idle or not policy.execute),
        )
        saved_plan = self._saved_plans.get((way.source.identity, way.target.identity))
        if isinstance(saved_plan, Enforcing) and self._done["target"]:
            saved_plan = replace(saved_plan, follows_own_changes=True)
        hooks = Hooks(saved_plan, only_if_idle=only_if_idle and policy.execute)
        request = replace(self._request, policy=policy)
        done = run_one_way(way, request, self._session, self._journal, hooks)
        self._done[towards].append(done)
        return _result(done)

    def _next_backup(self) -> str | None:
        """Each run that has something to save needs a file of its own."""
        used = sum(done.backup is not None for done in self._all)
        if not (self._policy.backup and used) or is_a_folder(self._policy.backup):
            return self._policy.backup
        path = Path(self._policy.backup)
        return str(path.with_stem(f"{path.stem}-{used + 1}"))

    def summed_up(self, between_machines: Sequence[Conflict], *, has_work: bool) -> TwoWaySync:
        to_target, to_source = (_as_one(self._done[towards]) for towards in ("target", "source"))
        there, back = _result(to_target), _result(to_source)
        if not self._policy.execute:  # the way back was planned before those were written
            set_aside = [name for each in there.conflicts for name in each.kept_as]
            to_source = replace(
                to_source, result=replace(back, created=[*back.created, *set_aside])
            )
        conflicts = _each_once(there.conflicts, [each.reversed() for each in back.conflicts])
        conflicts = _each_once(between_machines, conflicts)
        errors = [error for error in (there.error, back.error) if error]
        error = min(errors, key=lambda each: isinstance(each, NotVerified), default=None)
        if isinstance(error, Refused) and (there.wrote or back.wrote):
            error = NotVerified(
                f"the sync stopped halfway, since its next part was refused: {error.message}",
                code=error.code,
                hint=error.hint,
            )
        if isinstance(error, Refused) and self._policy.execute:
            to_target, to_source = _with_nothing_done(to_target), _with_nothing_done(to_source)
        if not error and self._policy.execute and has_work:
            error = NotVerified(
                "the stores kept changing during the sync",
                code="source-changed",
                hint="Run this again.",
            )
        if not error and self._policy.execute:
            error = _unsettled([each for each in conflicts if not each.winner])
        if not error and self._policy.execute and not self._request.policy.skip_unfit:
            error = _unfit([*to_target.notes_of("unfit"), *to_source.notes_of("unfit")])
        # A store that holds only links seems empty, and would be passed over in silence.
        if self._policy.execute and (not error or error.code == "empty-source"):
            error = _links_not_synced(_links_left_out([there, back])) or error
        return TwoWaySync(to_target, to_source, conflicts, error)


def _result(done: StoreCopy) -> SyncResult:
    assert isinstance(done.result, SyncResult)
    return done.result


def _with_nothing_done(done: StoreCopy) -> StoreCopy:
    """After a refusal one direction is only planned, and its plan must not read as done."""
    result = _result(done)
    waiting = result.unfinished + len(result.created) + len(result.updated) + len(result.deleted)
    result = replace(result, created=(), updated=(), deleted=(), merged=(), unfinished=waiting)
    return replace(done, result=result)


def _as_one(runs: Sequence[StoreCopy]) -> StoreCopy:
    """Add up what the runs in one direction did. The last of them says how things stand."""
    runs = [done for done in runs[:-1] if done.result.began_writing] + [runs[-1]]
    results = [_result(done) for done in runs]
    settled = [each for result in results[:-1] for each in result.conflicts if each.winner]

    def names(field: str) -> list[str]:
        return [name for result in results for name in getattr(result, field)]

    result = replace(
        results[-1],
        created=names("created"),
        updated=names("updated"),
        deleted=names("deleted"),
        merged=names("merged"),
        indexes=list(dict.fromkeys(names("indexes"))),
        conflicts=[*settled, *results[-1].conflicts],
        unchanged=results[0].unchanged,
        changed_in_target=results[0].changed_in_target,
        wrote=any(result.wrote for result in results),
    )
    backup = next(filter(None, (done.backup for done in runs)), None)
    return replace(runs[-1], result=result, backup=backup)


def _each_once(there: Sequence[Conflict], back: Sequence[Conflict]) -> list[Conflict]:
    """Both directions see most conflicts."""

    def records(conflict: Conflict) -> set[tuple[Role, str]]:
        in_source: set[tuple[Role, str]] = {("source", each) for each in conflict.source_ids}
        return in_source | {("target", each) for each in conflict.target_ids}

    seen = {(record, bool(each.winner)) for each in there for record in records(each)}
    others = [e for e in back if not any((r, bool(e.winner)) in seen for r in records(e))]
    return [*there, *others]


def _unsettled(conflicts: Sequence[Conflict]) -> NotVerified | None:
    if not (names := [each.name for each in conflicts]):
        return None
    hint = (
        "Keep both versions with --on-conflict both. Or read each with `memadmin store show "
        "STORE NAME`, and choose one with --on-conflict source or --on-conflict target."
    )
    if any("held-back" in each.cause for each in conflicts):
        hint = (
            "--on-conflict both waits while one version is private, holds a secret, is not "
            "selected, does not fit or holds something erased. Edit or erase that version, or let "
            "it through, and run this again."
        )
    return NotVerified(
        f"the two stores disagree about {count(len(names), 'memory')}: {some(names)}. Everything "
        "else is in step",
        code="conflicts",
        hint=hint,
    )


def _unfit(notes: Sequence[Note]) -> NotVerified | None:
    if not notes:
        return None
    named = some([f"{note.name} ({note.reason})" for note in notes])
    return NotVerified(
        f"{count(len(notes), 'memory')} cannot fit the other store: {named}. Everything else is in "
        "step",
        code="unfit-records",
        hint="Put that right, or add --skip-unfit to accept it.",
    )


def _links_left_out(results: Sequence[SyncResult]) -> list[str]:
    return sorted({name for each in results for name in each.source_overview.links_left_out})


def _links_not_synced(names: Sequence[str]) -> NotVerified | None:
    if not names:
        return None
    return NotVerified(
        f"a sync does not follow symbolic links, so it left out {some(names)}. Everything else is "
        "in step",
        code="links-left-out",
        hint="Put the real file or folder in each link's place. If you share it in another way, "
        f"add {Selection(exclude=(pattern_for(names[0]),))}.",
    )
