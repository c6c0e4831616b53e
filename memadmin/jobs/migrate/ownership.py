"""Checks that no memory of a legacy profile is given to two owners."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import NamedTuple

from memadmin.base.errors import Refused
from memadmin.base.words import some
from memadmin.config import variables
from memadmin.jobs.profile_identity import profile_identity
from memadmin.migration import sessions
from memadmin.migration.claims import Migration
from memadmin.transfer.journal.claims import LegacyJob, legacy_job, legacy_jobs
from memadmin.transfer.journal.database import Journal, as_text


class AnotherOwner(NamedTuple):
    """Someone else, to whom the journal shows that some of a migration's memories went."""

    reason: str
    job_id: int

    def refusal(self) -> Refused:
        return Refused(
            f"{self.reason}; nothing was written",
            code="source-claimed",
            hint=f"See `memadmin journal show {self.job_id}`. If that was a mistake, take it back "
            "with `memadmin migrate undo`. If the profile was shared, give each owner only their "
            "own sessions.",
        )


def job_of(migration: Migration, namespace: str, journal: Journal) -> LegacyJob | None:
    return legacy_job(
        journal,
        source=profile_identity(namespace, migration.source),
        target=profile_identity(namespace, migration.target),
    )


def other_owner(
    migration: Migration, jobs: Iterable[LegacyJob], source_sessions: Iterable[str] = ()
) -> AnotherOwner | None:
    """Find out whether one of these jobs gave some of the same memories to another owner.

    Without `source_sessions`, this finds only what the patterns alone show.
    """
    patterns = migration.claim.sessions
    for other in jobs:
        if other.owner in (None, as_text(migration.claim.owner)):
            continue
        if (
            sessions.always_overlap(patterns, other.sessions)
            or sessions.overlap_unless_empty(patterns, other.sessions)
            or sessions.shared(source_sessions, patterns, [other.sessions])
        ):
            part = f"the sessions {sessions.in_words(other.sessions)} of " if other.sessions else ""
            reason = f"the journal shows that {part}{migration.source} went to another owner"
            return AnotherOwner(f"{reason}, {other.owner}", other.job.id)
    return None


def overlap_with_other_rows(migration: Migration, source_sessions: Iterable[str]) -> str | None:
    """Say which sessions another row of the manifest selects too, if there are any."""
    both = sessions.shared(source_sessions, migration.claim.sessions, migration.other_rows_sessions)
    if not both:
        return None
    names = some([each or sessions.NO_SESSION for each in both])
    return f"another row also matches these sessions of {migration.source}: {names}"


def require_no_overlap(migration: Migration, source_sessions: Iterable[str]) -> None:
    if overlap := overlap_with_other_rows(migration, source_sessions):
        raise Refused(
            f"{overlap}; nothing was written",
            code="sessions-overlap",
            hint="Change the patterns, so that each memory belongs to one row at most.",
        )


def require_earlier_sessions_kept(
    migration: Migration, earlier: LegacyJob | None, source_sessions: Iterable[str]
) -> None:
    """Refuse patterns that drop a session, whose copies would stay in the target unnoticed."""
    if not earlier or earlier.owner is None:
        return
    if dropped := [
        session or sessions.NO_SESSION
        for session in source_sessions
        if sessions.selects(earlier.sessions, session)
        and not sessions.selects(migration.claim.sessions, session)
    ]:
        raise Refused(
            f"an earlier run of this migration also took the sessions {some(sorted(dropped))}; "
            "nothing was written",
            code="sessions-narrowed",
            hint="Include them again, or first take that run back with `memadmin migrate undo`.",
        )


def cannot_reopen(migration: Migration) -> Refused:
    return Refused(
        f"{migration.source} was retired, so its migration cannot be reopened; nothing was written",
        code="retired",
        hint="If it holds new memories, move them with `memadmin store copy --merge`.",
    )


def refusals_from_journal(
    namespace: str, migrations: Sequence[Migration], *, reopen: bool
) -> list[Refused]:
    """Return the refusals that the journal calls for. This makes no request and changes no file."""
    refusals = []
    with closing(Journal(variables.state_dir(), scratch=True)) as journal:
        for each in migrations:
            jobs = legacy_jobs(journal, profile_identity(namespace, each.source))
            if other := other_owner(each, jobs):
                refusals.append(other.refusal())
            elif reopen and (job := job_of(each, namespace, journal)) and job.retirement:
                refusals.append(cannot_reopen(each))
    return refusals
