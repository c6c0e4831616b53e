"""Runs legacy migrations. Unlike any other copy, one is final once it is verified."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from memadmin.base.errors import NotVerified, Refused, explain
from memadmin.engine.ports import Ports, SystemClock
from memadmin.engine.run import FINAL_OUTCOMES, run_copy
from memadmin.jobs.session import Session, open_journal
from memadmin.journal.database import Journal
from memadmin.journal.job import Job
from memadmin.journal.jobs import open_job
from memadmin.migration.claims import Migration
from memadmin.planning.describe import superseded
from memadmin.planning.model import Item
from memadmin.planning.policy import Policy
from memadmin.planning.result import Result, in_words
from memadmin.planning.source_state import compare, listing_digest
from memadmin.stores.base import Source


@dataclass(frozen=True)
class MigrateOptions:
    namespace: str
    policy: Policy
    reopen: bool
    wants_id_map: bool


@dataclass(frozen=True)
class Migrated:
    migration: Migration
    result: Result
    id_map: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Migrator:
    """What the migrations of one command share."""

    options: MigrateOptions
    session: Session
    journal: Journal

    def migrate(self, migration: Migration) -> Migrated:
        """A failure is in the result, and not raised."""
        try:
            return self._migrate(migration)
        except (Exception, KeyboardInterrupt) as raised:
            return Migrated(migration, Result(error=explain(raised)))

    def _migrate(self, migration: Migration) -> Migrated:
        options, opener, pool = self.options, self.session.opener, self.session.pool
        pool.halt.check()
        if migration.warning:
            raise Refused(
                migration.warning, code="bad-profile", hint="No memory can be stored there."
            )
        source = opener.profile(options.namespace, migration.source, read_twice=True)
        target = opener.profile(options.namespace, migration.target)
        owner = migration.claim.owner
        with (
            self.journal.exclusive(target.identity),
            open_job(self.journal, "legacy", source=source.identity, target=target.identity) as job,
        ):
            job.require_no_other_owner(owner)
            if job.final_listing() and not options.reopen:
                result = _confirm_final(source, job)
            else:
                ports = Ports(source, target, job, pool, SystemClock(pool.halt))
                result = run_copy(ports, options.policy, owner=owner)
            return Migrated(migration, result, job.id_map() if options.wants_id_map else {})


@contextmanager
def open_migrator(options: MigrateOptions, session: Session) -> Iterator[Migrator]:
    _ = session.opener.cloudflare  # so that a missing variable is reported before a journal is made
    with open_journal(to_change=True) as journal:
        yield Migrator(options, session, journal)


def _confirm_final(source: Source, job: Job) -> Result:
    """Check that the source is unchanged, and leave the target alone.

    The owner may have deleted memories there since, and a rerun must not bring them back.
    """
    if job.last_outcome() not in FINAL_OUTCOMES:
        raise NotVerified(
            "this migration was verified, then reopened, and that run did not verify",
            code="reopened",
            hint="Run it again with --reopen.",
        )
    copied = {item.id: item for item in job.items()}
    listed = [Item(each.id, each.version, None) for each in source.listing()]
    unchanged = [
        before
        for item in listed
        if (before := copied.get(item.id)) and before.version == item.version
    ]
    unique_count = len({item.fingerprint for item in unchanged}) + len(listed) - len(unchanged)
    if listing_digest(listed) != job.final_listing():
        changes = compare(
            {item.id: item.version for item in copied.values()},
            {item.id: item.version for item in listed},
        )
        error = NotVerified(
            f"the source changed after this migration was verified: {in_words(changes)}",
            code="source-changed",
            hint="Find what still writes to the legacy profile. --reopen copies again, and also "
            "brings back any memory that its owner has deleted since.",
        )
        return Result(
            len(listed),
            unique_count,
            already_present=len(unchanged),
            to_copy=len(listed) - len(unchanged),
            source_changes=changes,
            error=error,
        )
    hidden = superseded(unchanged, job.links().values())
    return Result(
        len(listed),
        unique_count,
        already_present=len(listed),
        superseded=hidden,
        outcome="accepted-superseded" if hidden else "already-verified",
    )
