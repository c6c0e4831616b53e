"""Runs one migration, for `migrate legacy-scope` and for each row of `migrate batch`.

A migration differs from other copies in two ways: its source may go to only one owner, and once it
is verified it is final, so that running it again writes nothing.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial

from memadmin.base.errors import MemadminError, Refused, explain
from memadmin.base.words import some
from memadmin.jobs.migrate import ownership
from memadmin.jobs.migrate.erased_memories import ErasedMemories
from memadmin.jobs.migrate.rerun import recheck_source
from memadmin.jobs.session import Session, open_journal
from memadmin.jobs.store.filtering import doubt_about, filtered, warn_of_erased
from memadmin.kinds.agent_memory.namespace import Namespace
from memadmin.kinds.agent_memory.store import AgentMemoryStore
from memadmin.migration import sessions
from memadmin.migration.claims import Migration
from memadmin.migration.reopening import refusal_if_run_elsewhere
from memadmin.model.selection import Selection
from memadmin.transfer.by_content.planner import CopyPlanner, check_listings
from memadmin.transfer.filtered.rules import Filter
from memadmin.transfer.filtered.source import FilteredSource
from memadmin.transfer.journal.claims import LegacyJob, legacy_job, legacy_jobs, record_claim
from memadmin.transfer.journal.database import Journal
from memadmin.transfer.journal.jobs import open_job
from memadmin.transfer.plan.policy import CopyPolicy
from memadmin.transfer.plan.result import Outcome, Result
from memadmin.transfer.plan.source_state import listing_digest
from memadmin.transfer.ports import Ports, SystemClock
from memadmin.transfer.run import Hooks, Plan, run
from memadmin.transfer.saved_plans import Enforcing, SavedPlanHook


@dataclass(frozen=True)
class MigrateOptions:
    namespace: str
    policy: CopyPolicy
    wants_id_map: bool


@dataclass(frozen=True)
class Migrated:
    migration: Migration
    result: Result
    id_map: Mapping[str, str] = field(default_factory=dict)
    unclaimed: int = 0  # memories of a split profile that no row claims, and that stay behind

    def to_json(self) -> dict[str, object]:
        return {**self.result.to_json(), "unclaimedCount": self.unclaimed}


@dataclass(frozen=True)
class Migrator:
    """Runs the migrations of one command, which share its options, session and journal."""

    options: MigrateOptions
    session: Session
    journal: Journal

    def migrate(self, migration: Migration, saved_plan: SavedPlanHook | None = None) -> Migrated:
        """Run one migration. A failure is returned in the result, and is not raised."""
        try:
            with self._open(migration) as (ports, source, earlier):
                result = self._run(migration, ports, source, earlier, saved_plan)
                id_map = ports.job.id_map() if self.options.wants_id_map else {}
                return Migrated(migration, result, id_map, unclaimed_count(migration, source))
        except (Exception, KeyboardInterrupt) as raised:
            return Migrated(migration, Result(error=explain(raised)))

    def check_listings(self, migration: Migration, plan: Enforcing) -> MemadminError | None:
        """Return the error that would stop this migration, as far as listings can tell."""
        try:
            with self._open(migration) as (ports, source, earlier):
                if earlier.final_listing and not self.options.policy.reopen:
                    return recheck_source(source, earlier, plan).error
                check_listings(ports, self.options.policy, plan)
                self._check_ownership(migration, source, earlier)
        except MemadminError as error:
            return error
        return None

    @contextmanager
    def _open(self, migration: Migration) -> Iterator[tuple[Ports, AgentMemoryStore, LegacyJob]]:
        """Open both profiles and their job, with the target locked."""
        pool, namespace = self.session.pool, self.options.namespace
        pool.halt.check()
        if problem := migration.name_problem:
            hint = "No memory can have been stored under that name, so there is nothing to migrate."
            raise Refused(problem, code="bad-profile", hint=hint)
        source = open_source(migration, namespace, self.session)
        target = Namespace(namespace, self.session.opener).store(migration.target)
        identities = {"source": source.identity, "target": target.identity}
        with (
            self.journal.exclusive(target.identity),
            open_job(self.journal, "legacy", **identities) as job,
        ):
            if other := ownership.other_owner(
                migration, legacy_jobs(self.journal, source.identity)
            ):
                raise other.refusal()
            earlier = legacy_job(self.journal, **identities)
            assert earlier is not None
            yield Ports(source, target, job, pool, SystemClock(pool.halt)), source, earlier

    def _run(
        self,
        migration: Migration,
        ports: Ports,
        source: AgentMemoryStore,
        earlier: LegacyJob,
        saved_plan: SavedPlanHook | None,
    ) -> Result:
        policy = self.options.policy
        if earlier.final_listing and not policy.reopen:
            return recheck_source(source, earlier, saved_plan)
        if earlier.retirement:  # every copy would look stale, and --prune would delete them all
            raise ownership.cannot_reopen(migration)

        def claim_source() -> None:
            # Under this lock, two runs cannot both find the same memories unclaimed.
            with self.journal.exclusive(f"the claims on {source.identity}", wait=60):
                self._check_ownership(migration, source, earlier)
                if policy.execute:
                    claim = migration.claim
                    record_claim(self.journal, ports.job, claim.owner, claim.sessions)

        if_empty = (
            "Check --logical-scope (or the scope in the manifest) and --namespace. "
            "`memadmin migrate discover` lists the legacy profiles."
        )
        erased = ErasedMemories(source, ports.target, self.journal, ports.pool)
        if erased.are_any and not policy.include_erased:
            rest = filtered(source, Filter(Selection(), erasures=erased), self.session)
            planner: CopyPlanner = _PlannerAfterErasures(ports, rest, erased, policy, if_empty)
            result = run(planner, Hooks(saved_plan, claim_source=claim_source))
            warn_of_erased(rest, self.session)
        else:
            planner = _MigrationPlanner(ports, policy, may_be_final=True, if_empty=if_empty)
            result = run(planner, Hooks(saved_plan, claim_source=claim_source))
        if result.error and result.error.code == "empty-source" and source.sessions:
            return replace(result, error=_no_session_matches(migration, source))
        return result

    def _check_ownership(
        self, migration: Migration, source: AgentMemoryStore, earlier: LegacyJob
    ) -> None:
        ownership.require_no_overlap(migration, source.sessions)
        ownership.require_earlier_sessions_kept(migration, earlier, source.sessions)
        others = legacy_jobs(self.journal, source.identity)
        if other := ownership.other_owner(migration, others, source.sessions):
            raise other.refusal()


class _MigrationPlanner(CopyPlanner):
    def plan(self) -> Plan:
        plan = super().plan()
        if self._policy.reopen:
            return plan
        job = self._ports.job
        refusal = refusal_if_run_elsewhere(self._state, job.last_outcome(), job.last_undo())
        return replace(plan, refusal=refusal or plan.refusal)  # the other's hint could say --merge


class _PlannerAfterErasures(_MigrationPlanner):
    def __init__(
        self,
        ports: Ports,
        rest: FilteredSource,
        erased: ErasedMemories,
        policy: CopyPolicy,
        if_empty: str,
    ) -> None:
        super().__init__(replace(ports, source=rest), policy, may_be_final=True, if_empty=if_empty)
        self._rest = rest
        self._erased = erased

    def verify(self, result: Result) -> Outcome:
        outcome = super().verify(result)
        if doubt := doubt_about(self._rest):
            raise doubt
        self._erased.add_to_the_job(self._ports)
        return outcome

    def _final_listing(self) -> bytes:
        return listing_digest((each.id, each.version, None) for each in self._erased.whole_listing)


def open_source(migration: Migration, namespace: str, session: Session) -> AgentMemoryStore:
    """Open the legacy profile, so that it lists only the sessions that the migration claims."""
    patterns = migration.claim.sessions
    selects = cache(partial(sessions.selects, patterns)) if patterns else None
    return Namespace(namespace, session.opener).store(
        migration.source, read_twice=True, only_sessions=selects
    )


def unclaimed_count(migration: Migration, source: AgentMemoryStore) -> int:
    """Count the memories in the source's last listing that no row selects."""
    claims = (migration.claim.sessions, *migration.other_rows_sessions)
    return sum(
        size
        for session, size in source.sessions.items()
        if not any(sessions.selects(patterns, session) for patterns in claims)
    )


@contextmanager
def open_migrator(options: MigrateOptions, session: Session) -> Iterator[Migrator]:
    _ = session.opener.cloudflare  # so that a missing variable is reported before a journal is made
    with open_journal(to_change=options.policy.execute) as journal:
        yield Migrator(options, session, journal)


def _no_session_matches(migration: Migration, source: AgentMemoryStore) -> Refused:
    there = [name or sessions.NO_SESSION for name, _ in source.sessions.most_common()]
    return Refused(
        f"no memory of {migration.source} is in a session that matches "
        f"{sessions.in_words(migration.claim.sessions)}; nothing was written",
        code="empty-source",
        hint=f"Patterns are case-sensitive. Its sessions are {some(there, most=20)}.",
    )
