"""The one copy engine: survey, refuse, write, verify."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing

from memadmin.base import logs
from memadmin.base.errors import Refused, explain
from memadmin.base.words import count, some
from memadmin.stores.base import HidingStore, Source, Store
from memadmin.transfer.job import Job
from memadmin.transfer.report import Options, Report
from memadmin.transfer.source import SourceView, Write
from memadmin.transfer.supersession import HidingTarget
from memadmin.transfer.target import TargetView
from memadmin.transfer.workers import Pool


class Transfer:
    """Copies records of the target's format from a source, which it only ever reads."""

    def __init__(
        self, source: Source, target: Store, *, job: Job, pool: Pool, options: Options
    ) -> None:
        self.report = Report()
        self.source = SourceView(source, job, pool)
        view = HidingTarget if isinstance(target, HidingStore) else TargetView
        self._target = view(target, self.source, job, pool, options, self.report)
        self._job = job
        self._pool = pool
        self._options = options

    def run(
        self,
        *,
        objections: Callable[[], Sequence[Refused]] = tuple,
        before_writing: Callable[[], None] = lambda: None,
    ) -> Report:
        """Without `execute` this stops after step 2. A failure is reported, not raised.

        1. Survey: list both sides, and read as much as it takes to explain the target.
        2. Refuse, before any write, for every reason at once, the caller's `objections` too.
        3. Write what the target lacks, oldest first, and set right what that disturbed.
        4. Verify by listing both sides again.
        """
        began = False
        try:
            self._survey()
            self._refuse(objections())
            if self._options.execute:
                before_writing()
                began = True
                self._write()
                self._verify()
            else:
                self._target.find_surplus(self.source.pairs())
        except (Exception, KeyboardInterrupt) as raised:
            self.report.error = explain(raised)
        self._count()
        if began:
            self._job.set(
                outcome=self.report.error.code if self.report.error else self.report.outcome
            )
        logs.event("copy-ended", status=self.report.status, copied=self.report.copied)
        return self.report

    def _survey(self) -> None:
        self.source.survey()
        if not self.source.versions and not self.source.store.layout():
            return
        self._target.survey()
        # A record that the journal does not explain could be a copy of any source record.
        if not self._options.execute or self._target.strangers(self.source.pairs()):
            self.source.read_the_rest()

    def _refuse(self, objections: Sequence[Refused]) -> None:
        refusals = [*objections, *self._target.store.objections(self.source.store.layout())]
        if not (self.source.versions or self.source.store.layout() or refusals):
            refusals.append(empty := empty_source(self.source.store))
            if any(copy.ours for copy in self._target.copies.values()):
                empty.hint = (
                    "The target has copies of what it held, which may be the last. If they should "
                    "go, delete them by hand: `memadmin journal show` has their ids."
                )
        self.report.unrelated = unrelated = self._target.strangers(self.source.pairs())
        if unrelated and not self._options.merge:
            hint = "If it is the right target and already in use, add --merge."
            if earlier := self._target.earlier_copies(unrelated):
                hint = (
                    f"An earlier run copied {earlier:,} of them, before the source changed. "
                    "Remove them yourself, or keep them with --merge."
                )
            refusals.append(
                Refused(
                    f"the target holds {count(len(unrelated), 'record')} that the source lacks: "
                    + some(unrelated),
                    code="unrelated-data",
                    hint=hint,
                )
            )
        if refusals:
            raise Refused.of_all(refusals, details={"refusals": [r.to_json() for r in refusals]})

    def _write(self) -> None:
        self._job.set(outcome=None)
        self._target.prepare()
        while True:
            with closing(self._lacking()) as writes:
                self._target.write(writes)
            self._target.look()
            if not self._target.has_writes_to_resend():
                break
        self._target.tidy()

    def _lacking(self) -> Generator[Write, None, None]:
        """Each distinct record that the target lacks, read just ahead of its write."""
        held = self._target.held()
        ids = self.source.lacking(held)
        with closing(self.source.read(ids)) as records:
            for record, fingerprint in self._pool.watch(records, len(ids)):
                if fingerprint not in held:
                    held.add(fingerprint)
                    yield record, fingerprint

    def _verify(self) -> None:
        self._target.find_faults(self.source.pairs())
        if not self._options.precopy:
            self.report.source = self.source.changes(read_again=self._options.verify == "full")
        self.report.outcome = self.report.judge(self._options)

    def _count(self) -> None:
        """A record that was never read counts as distinct, and as still to copy."""
        pairs = self.source.pairs()
        unread = len(self.source.versions) - len(self.source.fingerprints)
        self.report.source_count = len(self.source.versions)
        self.report.unique_count = len(pairs) + unread
        pairs -= self._target.present()
        self.report.to_copy = len(pairs) + unread


def empty_source(source: Source) -> Refused:
    return Refused(
        f"the source {source.identity} is empty or does not exist",
        code="empty-source",
        hint="Check the address."
        + " `memadmin profile list` shows a namespace's profiles." * source.remote,
    )
