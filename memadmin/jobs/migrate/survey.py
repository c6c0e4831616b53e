"""Lists the profiles of a manifest, to add their sizes and an estimate to `audit --online`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from memadmin.base.profiles import kind_of
from memadmin.jobs.migrate.forecast import Forecast, forecast
from memadmin.jobs.migrate.ownership import job_of, overlap_with_other_rows
from memadmin.jobs.session import Session, open_journal
from memadmin.kinds.agent_memory.namespace import Namespace
from memadmin.migration import estimate, sessions
from memadmin.migration.audit import Audit, possible_sources
from memadmin.migration.claims import Migration
from memadmin.migration.estimate import Sizes
from memadmin.transfer.journal.database import Journal


@dataclass(frozen=True)
class Work:
    """What is left to do for one migration."""

    source_count: int
    target_count: int
    unknown_in_target: int  # records that the journal does not show as this job's copies
    sizes: Sizes
    has_begun: bool
    is_final: bool
    overlap: str | None  # why its sessions collide with another row's


@dataclass(frozen=True)
class Survey:
    work: Mapping[Migration, Work]
    sizes: Mapping[str, int]  # of each profile that a row claims
    left_behind: Mapping[str, int]  # for each split profile, how many memories no row claims
    unclaimed: Sequence[str]  # the legacy profiles that no row claims
    forecast: Forecast

    @property
    def missing_sources(self) -> list[str]:
        return [
            migration.source
            for migration, work in self.work.items()
            if not (work.source_count or work.is_final)
        ]

    @property
    def occupied_targets(self) -> list[str]:
        return [migration.target for migration, work in self.work.items() if work.target_count]

    @property
    def targets_in_use(self) -> list[str]:
        """The targets that hold more than their own migration's copies."""
        return [migration.target for migration, work in self.work.items() if work.unknown_in_target]

    @property
    def overlaps(self) -> dict[Migration, str]:
        """Why to block each row whose sessions turned out to overlap another's."""
        return {
            each: f"collision: {work.overlap}" for each, work in self.work.items() if work.overlap
        }

    def sizes_of(
        self, source: str | None, migration: Migration | None
    ) -> tuple[int | None, int | None]:
        """Return the sizes of a row's source and target, as far as they are known."""
        if migration and (work := self.work.get(migration)):
            return work.source_count, work.target_count
        return self.sizes.get(source or ""), None

    def to_json(self) -> dict[str, object]:
        return {
            "missingSources": self.missing_sources,
            "occupiedTargets": self.occupied_targets,
            "targetsInUse": self.targets_in_use,
            "unclaimedProfiles": self.unclaimed,
            "unclaimedMemories": self.left_behind,
            "estimate": self.forecast.to_json(),
        }


@dataclass(frozen=True)
class _Profile:
    """One legacy profile, with the work of each ready row that claims it."""

    size: int
    work: Mapping[Migration, Work]
    left_behind: int


def survey(audit: Audit, session: Session) -> Survey:
    pool, cloudflare = session.pool, session.opener.cloudflare
    existing = set(cloudflare.profile_names(audit.namespace))
    claimed: dict[str, list[Migration]] = {
        source: [] for each in audit.rows for source in possible_sources(each.row)
    }
    ready = audit.ready()
    for migration in ready:
        claimed[migration.source].append(migration)
    with open_journal(to_change=False) as journal:
        surveyor = _Surveyor(audit.namespace, existing, journal, session)
        surveyed = pool.map(
            lambda name: surveyor.profile(name, claimed[name]), claimed, parallel=True
        )
        profiles = dict(zip(claimed, pool.watch(surveyed, len(claimed)), strict=True))
    work = {migration: profiles[migration.source].work[migration] for migration in ready}
    sizes = {name: profile.size for name, profile in profiles.items()}
    is_new = not any(each.has_begun for each in work.values())
    known = sizes | {migration.target: each.target_count for migration, each in work.items()}
    return Survey(
        work,
        sizes,
        left_behind={name: each.left_behind for name, each in profiles.items() if each.left_behind},
        unclaimed=sorted(
            n for n in existing - claimed.keys() if kind_of(n) in ("legacy", "default")
        ),
        forecast=forecast(
            [each.sizes for each in work.values()],
            session,
            preparation=_preparation(audit.namespace, existing, known, session) if is_new else (),
            with_precopy=any(each.source_count and not each.has_begun for each in work.values()),
        ),
    )


def _preparation(
    namespace: str, existing: set[str], known: Mapping[str, int], session: Session
) -> list[estimate.Step]:
    """The backup takes the whole namespace, so this lists the profiles whose size is not known."""

    def size_of(name: str) -> int:
        if name in known:
            return known[name]
        return sum(1 for _ in Namespace(namespace, session.opener).store(name).summaries())

    names = sorted(existing)
    found = session.pool.watch(session.pool.map(size_of, names, parallel=True), len(names))
    sizes = dict(zip(names, found, strict=True))
    legacy = [size for name, size in sizes.items() if kind_of(name) == "legacy"]
    return estimate.preparation(namespace=list(sizes.values()), legacy=legacy)


@dataclass(frozen=True)
class _Surveyor:
    namespace: str
    existing: set[str]
    journal: Journal
    session: Session

    def profile(self, name: str, migrations: Sequence[Migration]) -> _Profile:
        session_of = self._list(name)
        patterns = [each.claim.sessions for each in migrations]
        patterns += [other for each in migrations for other in each.other_rows_sessions]
        left_behind = sum(
            not any(sessions.selects(each, session) for each in patterns)
            for session in (session_of.values() if migrations else ())
        )
        work = {migration: self._work(migration, session_of) for migration in migrations}
        return _Profile(len(session_of), work, left_behind)

    def _work(self, migration: Migration, session_of: Mapping[str, str]) -> Work:
        patterns = migration.claim.sessions
        selected = {each for each, name in session_of.items() if sessions.selects(patterns, name)}
        in_target = self._list(migration.target).keys()
        job = job_of(migration, self.namespace, self.journal)
        if job and job.is_final:
            sizes = Sizes(len(session_of), len(in_target), is_final=True)
            return Work(
                len(selected), len(in_target), 0, sizes, has_begun=True, is_final=True, overlap=None
            )
        links = job.job.links() if job else {}
        stored = {link.fingerprint for link in links.values() if link.status != "gone"}
        copied = (
            {item.id for item in job.job.items() if item.fingerprint in stored} if job else set()
        )
        to_copy = len(selected - copied)
        return Work(
            len(selected),
            len(in_target),
            unknown_in_target=sum(
                each not in links or links[each].role != "copy" for each in in_target
            ),
            sizes=Sizes(len(session_of), len(in_target), to_copy, len(in_target - links.keys())),
            has_begun=bool(stored),
            is_final=False,
            overlap=overlap_with_other_rows(migration, set(session_of.values())),
        )

    def _list(self, profile: str) -> dict[str, str]:
        """Return the session of each memory, by its id."""
        if profile not in self.existing:
            return {}
        entries = Namespace(self.namespace, self.session.opener).store(profile).summaries()
        return {entry.id: str(entry.fields.get("sessionId") or "") for entry in entries}
