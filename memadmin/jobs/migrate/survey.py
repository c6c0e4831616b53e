"""Lists the profiles of a manifest, to add their sizes and an estimate to `audit --online`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from memadmin.base.profiles import kind_of
from memadmin.jobs.migrate.ownership import job_of, overlap_with_other_rows
from memadmin.jobs.session import Session, open_journal
from memadmin.migration import sessions
from memadmin.migration.audit import Audit, possible_sources
from memadmin.migration.claims import Migration
from memadmin.net.memories import PAGE_SIZE
from memadmin.transfer.journal.database import Journal

WRITE_SECONDS = 2.5  # the middle of what has been seen on the live service
READ_SECONDS = 1.4


@dataclass(frozen=True)
class Work:
    """What is left to do for one migration."""

    source_count: int
    target_count: int
    to_copy: int
    unknown_in_target: int  # records that the journal does not show as this job's copies
    requests: int
    is_final: bool
    overlap: str | None  # why its sessions collide with another row's


@dataclass(frozen=True)
class Survey:
    work: Mapping[Migration, Work]
    sizes: Mapping[str, int]  # of each profile that a row claims
    left_behind: Mapping[str, int]  # for each split profile, how many memories no row claims
    unclaimed: Sequence[str]  # the legacy profiles that no row claims
    requests: int
    seconds: float  # the shortest time that the rate limit allows
    likely_seconds: float  # the time once the service's latency is counted too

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
        """The targets that hold more than their own migration's copies, and so need --merge."""
        return [migration.target for migration, work in self.work.items() if work.unknown_in_target]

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
            "estimate": {
                "requests": self.requests,
                "seconds": math.ceil(self.seconds),
                "likelySeconds": math.ceil(self.likely_seconds),
            },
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
    ready = [each.migration for each in audit.with_status("ready") if each.migration]
    for migration in ready:
        claimed[migration.source].append(migration)
    with open_journal(to_change=False) as journal:
        surveyor = _Surveyor(audit.namespace, existing, journal, session)
        surveyed = pool.map(
            lambda name: surveyor.profile(name, claimed[name]), claimed, parallel=True
        )
        profiles = dict(zip(claimed, pool.watch(surveyed, len(claimed)), strict=True))
    work = {migration: profiles[migration.source].work[migration] for migration in ready}
    requests = 1 + sum(each.requests for each in work.values())
    limits = cloudflare.transport.pacer.limits
    seconds = max((requests / limit.requests * limit.seconds for limit in limits), default=0)
    to_copy = sum(each.to_copy for each in work.values())
    return Survey(
        work,
        sizes={name: profile.size for name, profile in profiles.items()},
        left_behind={name: each.left_behind for name, each in profiles.items() if each.left_behind},
        unclaimed=sorted(
            n for n in existing - claimed.keys() if kind_of(n) in ("legacy", "default")
        ),
        requests=requests,
        seconds=seconds,
        likely_seconds=max(seconds, to_copy * (READ_SECONDS + WRITE_SECONDS) / pool.size),
    )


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
        source_pages = math.ceil(len(session_of) / PAGE_SIZE)
        if job and job.is_final:  # a rerun only lists the source
            return Work(
                len(selected), len(in_target), 0, 0, source_pages, is_final=True, overlap=None
            )
        links = job.job.links() if job else {}
        stored = {link.fingerprint for link in links.values() if link.status != "gone"}
        copied = (
            {item.id for item in job.job.items() if item.fingerprint in stored} if job else set()
        )
        to_copy = len(selected - copied)
        # Each memory is read and written, and each side is listed before and after.
        listings = 2 * source_pages + math.ceil(len(selected) / PAGE_SIZE) + 1
        return Work(
            len(selected),
            len(in_target),
            to_copy,
            unknown_in_target=sum(
                each not in links or links[each].role != "copy" for each in in_target
            ),
            requests=listings + 2 * to_copy + len(in_target - links.keys()),
            is_final=False,
            overlap=overlap_with_other_rows(migration, set(session_of.values())),
        )

    def _list(self, profile: str) -> dict[str, str]:
        """Return the session of each memory, by its id."""
        if profile not in self.existing:
            return {}
        entries = self.session.opener.profile(self.namespace, profile).summaries()
        return {entry.id: str(entry.fields.get("sessionId") or "") for entry in entries}
