"""The target, as one run knows it, for a store that keeps what it is given under the same id."""

from collections.abc import Iterable, Sequence, Set

from memadmin.base.errors import Refused
from memadmin.stores.base import Rejected, Store, Stored
from memadmin.transfer.job import Copy, Job
from memadmin.transfer.report import Options, Report
from memadmin.transfer.source import SourceView, Write
from memadmin.transfer.workers import Pool, batches


class TargetView:
    def __init__(
        self,
        store: Store,
        source: SourceView,
        job: Job,
        pool: Pool,
        options: Options,
        report: Report,
    ) -> None:
        self.store = store
        self.copies: dict[str, Copy] = {}
        self._source = source
        self._job = job
        self._pool = pool
        self._options = options
        self._report = report

    def survey(self) -> None:
        """Find out what the target holds, before anything is written."""
        self.look()

    def look(self) -> None:
        """Bring `copies` up to date."""
        self.copies.clear()
        for stub in self.store.listing():  # here a version says no more than the fingerprint
            self.copies[stub.id] = Copy("", self._job.fingerprint(stub.substance or b""))

    def held(self) -> set[bytes]:
        """The fingerprints that are not to be copied."""
        return self._fingerprints()

    def present(self) -> set[bytes]:
        """Those that will not be written in any way."""
        return self._fingerprints()

    def strangers(self, pairs: Set[bytes]) -> list[str]:
        """Records that are neither the source's nor of this job's writing."""
        return [
            each
            for each, copy in self.copies.items()
            if not (copy.ours or copy.state == "excused" or copy.fingerprint in pairs)
            and each not in self._source.store.covered
        ]

    def earlier_copies(self, strangers: Sequence[str]) -> int:
        """How many of them this job wrote, for records that the source no longer has so."""
        written = {pair for _, _, pair, _ in self._job.writes("stored", "sent")}
        return sum(self.copies[each].fingerprint in written for each in strangers)

    def prepare(self) -> None:
        self.store.prepare(self._source.store.layout())

    def write(self, writes: Iterable[Write]) -> None:
        for batch in batches(writes, self.store.batch_size):
            self._pool.halt.check()
            numbers = self._job.begin_writes([(record.source_id, pair) for record, pair in batch])
            self._report.wrote = True
            outcomes = self.store.write([record for record, _ in batch])
            self._job.end_writes(
                (number, "stored", outcome.record.id)
                if isinstance(outcome, Stored)
                else (number, "rejected", None)
                for number, outcome in zip(numbers, outcomes, strict=True)
            )
            for (record, _), outcome in zip(batch, outcomes, strict=True):
                if isinstance(outcome, Rejected):
                    self._report.rejected[record.source_id] = outcome.reason
                else:
                    self._report.copied += 1

    def has_writes_to_resend(self) -> bool:
        return False

    def tidy(self) -> None:
        """Set right whatever the writes disturbed. Here they disturb nothing."""

    def find_surplus(self, pairs: Set[bytes]) -> None:
        """Report the copies that --prune is for. Here there are none."""

    def find_faults(self, pairs: Set[bytes]) -> None:
        """Report how the last look falls short of the source's pairs."""
        self.find_surplus(pairs)
        faults = self._report.target
        faults.added = [] if self._options.merge else self.strangers(pairs)
        present = self._fingerprints()
        faults.missing = [
            e for e in self._source.versions if self._source.fingerprints.get(e) not in present
        ]

    def _fingerprints(self) -> set[bytes]:
        return {copy.fingerprint for copy in self.copies.values()}


def same_store(source: str, target: str) -> Refused:
    names = source if source == target else f"{source} and {target}"
    return Refused(
        f"the source and the target are the same store, {names}; nothing was written",
        code="same-store",
        hint="Choose another target.",
    )
