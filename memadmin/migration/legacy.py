"""Runs one legacy migration. Unlike any other copy, it is final once it is verified."""

from dataclasses import dataclass, field

from memadmin.base.errors import NotVerified, Refused, explain
from memadmin.migration.plan import Plan
from memadmin.stores.addresses import Opener
from memadmin.transfer.engine import Transfer
from memadmin.transfer.job import Job, open_job
from memadmin.transfer.journal import Journal
from memadmin.transfer.report import Changes, Options, Report
from memadmin.transfer.source import SourceView
from memadmin.transfer.supersession import superseded
from memadmin.transfer.workers import Pool

_FINAL_OUTCOMES = ("verified", "accepted-superseded")
_REOPEN = (
    "Find what still writes to the legacy profile. --reopen copies again, and also brings back "
    "any memory that its owner has deleted since."
)


@dataclass(frozen=True)
class Migrated:
    plan: Plan
    report: Report
    id_map: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Migrator:
    """What the migrations of one run share."""

    namespace: str
    options: Options
    reopen: bool
    wants_id_map: bool
    opener: Opener
    journal: Journal
    pool: Pool

    def migrate(self, plan: Plan) -> Migrated:
        """A failure is reported, not raised."""
        try:
            return self._migrate(plan)
        except (Exception, KeyboardInterrupt) as raised:
            return Migrated(plan, Report(error=explain(raised)))

    def _migrate(self, plan: Plan) -> Migrated:
        self.pool.halt.check()
        if plan.warning:
            raise Refused(plan.warning, code="bad-profile", hint="No memory can be stored there.")
        source = self.opener.profile(self.namespace, plan.source, read_twice=True)
        target = self.opener.profile(self.namespace, plan.target)
        with open_job(
            self.journal, "legacy", source=source.identity, target=target.identity
        ) as job:
            job.claim(plan.claim.owner, keep=False)
            if job.get("final_basis") and not self.reopen:
                report = _confirm_final(SourceView(source, job, self.pool), job)
            else:
                transfer = Transfer(source, target, job=job, pool=self.pool, options=self.options)
                report = transfer.run(before_writing=lambda: job.claim(plan.claim.owner, keep=True))
                if report.outcome in _FINAL_OUTCOMES:
                    job.set(final_basis=transfer.source.basis())
                elif report.error:
                    job.release_if_unused()
            return Migrated(plan, report, job.id_map() if self.wants_id_map else {})


def _confirm_final(source: SourceView, job: Job) -> Report:
    """Without touching the target: its owner may have deleted memories, and must keep that."""
    if job.get("outcome") not in _FINAL_OUTCOMES:
        raise NotVerified(
            "this migration was verified, then reopened, and that run did not verify",
            code="reopened",
            hint="Run it again with --reopen.",
        )
    source.survey()
    report = Report(len(source.versions), len(source.pairs()))
    if source.basis() != job.get("final_basis"):
        before = {each: version for each, version, _ in job.sources()}
        report.source = Changes(
            added=[each for each in source.versions if each not in before],
            removed=[each for each in before if each not in source.versions],
            changed=[
                e for e, version in source.versions.items() if before.get(e, version) != version
            ],
        )
        report.error = NotVerified(
            f"the source changed after this migration was verified: {report.source}",
            code="source-changed",
            hint=_REOPEN,
        )
        return report
    report.superseded = superseded(source, job.copies())
    report.outcome = "accepted-superseded" if report.superseded else "already-verified"
    return report
