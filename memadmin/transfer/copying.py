"""`store copy` and `store restore`: the engine between any two stores."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from memadmin.base.errors import Refused
from memadmin.base.words import some
from memadmin.stores.base import HidingStore, Source, Store
from memadmin.transfer.adapter import Adapter, Note, Policy
from memadmin.transfer.engine import Transfer
from memadmin.transfer.job import open_job
from memadmin.transfer.journal import Journal
from memadmin.transfer.report import Options, Report
from memadmin.transfer.target import same_store
from memadmin.transfer.workers import Pool

NOTE_KINDS = ("unfit", "private", "expired", "renamed", "leftOut")


@dataclass(frozen=True)
class StoreCopy:
    report: Report
    notes: list[Note]
    lost_fields: tuple[str, ...]
    creates_target: bool

    def to_json(self) -> dict[str, Any]:
        return {
            "createsTarget": self.creates_target,
            "lostFields": self.lost_fields,
            **{
                kind: [{"name": n.name, "reason": n.reason} for n in self.notes if n.kind == kind]
                for kind in NOTE_KINDS
            },
            **self.report.to_json(),
        }


def copy_store(
    source: Source,
    target: Store,
    *,
    policy: Policy,
    options: Options,
    journal: Journal,
    pool: Pool,
    now: datetime,
) -> StoreCopy:
    """Never final: each run compares with the target as it is now."""
    require_apart(source, target)
    if options.prune and not isinstance(target, HidingStore):
        pool.observer.note("warning: --prune deletes nothing in this kind of store.")
    with open_job(journal, "copy", source=source.identity, target=target.identity) as job:
        if _passes_whole(source, target, policy):
            report = Transfer(source, target, job=job, pool=pool, options=options).run()
            notes = []
        else:
            adapter = Adapter(source, target, policy, merge=options.merge, pool=pool, now=now)
            transfer = Transfer(adapter, target, job=job, pool=pool, options=options)
            report = transfer.run(objections=adapter.objections)
            notes = adapter.notes()
    notes += [Note("leftOut", *omission) for omission in source.left_out]
    if target.exists and target.left_out and not target.layout() and not report.wrote:
        others = some([omission.name for omission in target.left_out])
        pool.observer.note(f"warning: so far the target holds only what is not memories: {others}.")
    lost = source.format.lost_in(target.format)
    return StoreCopy(report, notes, lost, creates_target=not target.exists)


def require_apart(source: Source, target: Store) -> None:
    one, other = source.path, target.path
    if source.identity == target.identity or (
        one and other and other.exists() and one.samefile(other)
    ):
        raise same_store(source.identity, target.identity)
    if one and other and (one.is_relative_to(other) or other.is_relative_to(one)):
        raise Refused(
            f"one of {one} and {other} lies inside the other; nothing was written",
            code="nested-stores",
            hint="Choose a target outside the source.",
        )


def _passes_whole(source: Source, target: Store, policy: Policy) -> bool:
    """Whether no record needs looking at, which saves reading the source a second time."""
    if source.format is not target.format or policy.private == "skip":
        return False
    # A remote store assigns its own names and has no expiry, and a new one has no name taken.
    return target.remote or (not target.exists and (policy.include_expired or policy.restoring))
