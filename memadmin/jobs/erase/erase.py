"""`store erase`: survey, confirm, journal, delete, and survey again."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from memadmin.archive import folder, locks, names
from memadmin.archive.reader import Section
from memadmin.archive.rewrite import DRAFT_PURPOSE, rewrite
from memadmin.base import logs
from memadmin.base.allow import Allow
from memadmin.base.errors import MemadminError, NotVerified, Problem, Refused, explain
from memadmin.base.words import count, some
from memadmin.jobs.erase import edited_copies, journalling
from memadmin.jobs.erase.choosing import Choice, Chosen
from memadmin.jobs.erase.scope import Scope
from memadmin.jobs.erase.survey import Finding, Survey, Surveyor
from memadmin.jobs.for_each import error_of_failures
from memadmin.jobs.session import Session, open_journal
from memadmin.jobs.store import places
from memadmin.jobs.store.places import Place
from memadmin.kinds.store import Store, Stored, Trace
from memadmin.model.record import Record
from memadmin.transfer.journal import erasures
from memadmin.transfer.journal.database import Journal
from memadmin.transfer.workers import Pool, batches

_COPIES_ELSEWHERE = (
    "Copies in places that you did not name stay as they are: other stores and archives, restic "
    "or rclone repositories, snapshots, and a disk's unused blocks."
)


@dataclass(frozen=True)
class EraseRequest:
    scope: Scope
    execute: bool
    confirm_count: int | None


@dataclass
class EraseResult:
    found: Survey  # before any change
    out_of_reach: list[str]
    also_in: Sequence[str] = ()  # unnamed stores that the journal shows to hold a matching name
    began: bool = False  # whether anything may have changed
    resumed: bool = False
    erased: defaultdict[Place, set[str]] = field(default_factory=lambda: defaultdict(set))  # ids
    left: Survey | None = None  # after the last change
    error: MemadminError | None = None

    @property
    def verified(self) -> bool:
        return self.left is not None and not self.error

    @property
    def problems(self) -> list[Problem]:
        """The matches that memadmin can locate, and that this erasure cannot remove."""
        elsewhere = Problem(
            f"a record with the text in its name was copied to or from {some(self.also_in)}, and "
            "the journal keeps that name until it is erased there too",
            "Add that to the stores.",
        )
        return [*(self.left or self.found).must_stay, *([elsewhere] if self.also_in else [])]

    def erased_from(self, finding: Finding) -> list[Chosen]:
        return [each for each in finding.choice.records if each.id in self.erased[finding.place]]


def erase(request: EraseRequest, session: Session) -> EraseResult:
    """Plan or carry out an erasure. A failure after the first survey is returned, not raised."""
    scope = request.scope
    with open_journal(to_change=request.execute) as journal, ExitStack() as held:
        surveyor = Surveyor(scope, session, journal)
        stores = surveyor.live_stores()
        for store in stores:
            held.enter_context(journal.exclusive(store.identity))
        archive_paths = surveyor.archive_paths()
        held.enter_context(locks.changing_all(archive_paths if request.execute else []))
        found = surveyor.survey(stores)
        result = EraseResult(found, list(dict.fromkeys([*found.out_of_reach, _COPIES_ELSEWHERE])))
        try:
            _refuse_unless_ready(request, result, journal, session.pool)
            _write_journal(request, result, journal)  # a plan's journal is a scratch copy
            if request.execute:
                result.began = True
                _change_everything(result, scope, session)
                _remove_rewrite_drafts({path.parent for path in archive_paths})
                journal.wipe_deleted()
                result.left = surveyor.survey(surveyor.live_stores())
                _require_nothing_left(result.left)
                _require_no_problem(result.problems)
            result.error = error_of_failures(session.opener.failures)
        except (Exception, KeyboardInterrupt) as error:
            result.error = explain(error)
            if result.began and isinstance(result.error, Refused):  # exit 3 promises no change
                result.error.exit_status = NotVerified.exit_status
    logs.event("erase-ended", found=len(found.chosen), verified=result.verified)
    return result


# Before any change


def _refuse_unless_ready(
    request: EraseRequest, result: EraseResult, journal: Journal, pool: Pool
) -> None:
    findings, total = result.found.findings, len(result.found.chosen)
    result.resumed = _is_rerun(request, result.found.chosen, journal)
    refusals = []
    selection, records = request.scope.selection, sum(each.records for each in findings)
    finds_any = any(each.selected or each.traces for each in findings)
    if not (selection.is_everything or result.resumed or finds_any):
        refusals.append(
            Refused(
                f"{selection} selects none of the {count(records, 'record')}",
                code="nothing-selected",
                hint="An id must match exactly. `memadmin store inspect` lists the owners."
                if selection.user_id
                else "Check the selection. `memadmin store search` shows names and times.",
            )
        )
    folders = {path.parent for path in _archives_to_rewrite(result.found)}
    if locked := sorted(str(each) for each in folders if not os.access(each, os.W_OK)):
        refusals.append(
            Refused(
                f"the archives in {some(locked)} cannot be rewritten",
                code="read-only",
                hint="Run this as a user who can write there.",
            )
        )
    if Allow.EDITED_COPIES not in request.scope.allowed:
        refusals += edited_copies.refusals(findings, journal, pool)
    if request.confirm_count != total and not result.resumed:
        if request.confirm_count is not None:
            message = f"--confirm-count is {request.confirm_count}, but the count is {total}"
            hint = "Read the plan again, and give the count that it has now."
            refusals.append(Refused(message, code="count-differs", hint=hint))
        elif request.execute:
            message = f"erasing {count(total, 'record')} cannot be undone, and needs confirming"
            hint = f"Read the plan, then add --confirm-count {total}."
            refusals.append(Refused(message, code="not-confirmed", hint=hint))
    if refusals:
        raise Refused.of_all(refusals, details={}, ending="nothing was erased")


def _is_rerun(request: EraseRequest, chosen: Sequence[Chosen], journal: Journal) -> bool:
    """Whether the same command has begun before, and all that is left was confirmed then."""
    confirmed = request.confirm_count
    if confirmed is None or len(chosen) >= confirmed:
        return False
    if not erasures.has_erasure(journal, request.scope.hash(), confirmed):
        return False
    hashes = (each.hash for record in chosen for each in record.reminders)
    return erasures.are_all_erased(journal, hashes)


def _write_journal(request: EraseRequest, result: EraseResult, journal: Journal) -> None:
    scope, found = request.scope, result.found
    journalling.remember(journal, scope, request.confirm_count or len(found.chosen), found.findings)
    result.also_in, advice = journalling.forget_names(journal, scope, found.findings)
    result.out_of_reach += advice


# The changes


def _change_everything(result: EraseResult, scope: Scope, session: Session) -> None:
    """Erase from live stores first, so that a backup that starts meanwhile is already clean."""
    for finding in result.found.findings:
        if finding.store:
            _remove_traces(finding.traces)
            _erase_live(finding.store, finding.choice, result.erased[finding.place], session.pool)
    for path, findings in _archives_to_rewrite(result.found).items():
        _rewrite_archive(path, findings, scope, session)
        for finding in findings:
            result.erased[finding.place].update(each.id for each in finding.choice.records)


def _remove_traces(traces: Iterable[Trace]) -> None:
    for trace in traces:
        try:
            assert trace.remove
            trace.remove()
        except (MemadminError, OSError) as raised:
            error = explain(raised)
            raise NotVerified(
                f"{trace.place} still has {count(trace.number, trace.what)} to erase: "
                f"{error.message}",
                code="not-erased",
                hint=error.hint,
            ) from None


def _remove_rewrite_drafts(folders: Iterable[Path]) -> None:
    """Remove the drafts of rewrites that were killed. Their archives are still whole."""
    for path in (path for each in folders for path in each.iterdir()):
        if names.is_draft(path.name, DRAFT_PURPOSE):
            folder.remove(path)


def _erase_live(store: Store, choice: Choice, erased: set[str], pool: Pool) -> None:
    """Delete the matching records last, since a rerun needs them to find what depends on them."""
    versions = {each.id: each.version for each in choice.records}
    versions |= {edit.record.id: edit.old_version for edit in choice.edits}

    def is_unchanged(record: Record) -> bool:
        return record.version == versions[record.id]

    if edits := choice.all_edits:
        outcomes = store.replace([edit.record for edit in edits], only_if=is_unchanged)
        if not all(isinstance(outcome, Stored) for outcome in list(outcomes)):
            raise NotVerified(
                f"the erasure stopped, since a record of {store.identity} could not be edited",
                code="not-erased",
                hint="Stop the program that uses the store, and run this again.",
            )
        erased.update(each.id for each in choice.records if each.trimmed)
    if choice.embeddings:
        list(store.delete(choice.embeddings, only_if=lambda _: True))

    def delete(ids: list[str]) -> None:
        outcomes = store.delete(ids, only_if=is_unchanged)
        erased.update(each for each, was_deleted in zip(ids, outcomes, strict=True) if was_deleted)

    parts = [each.id for each in choice.deleted if each.reason.code == "part"]
    for ids in (parts, [each.id for each in choice.deleted if each.reason.code != "part"]):
        id_batches = list(batches(ids, store.batch_size))
        deleting = pool.map(delete, id_batches, parallel=store.traits.parallel)
        list(pool.watch(deleting, len(id_batches)))
    if store.erasing and store.erasing.wipe_deleted:
        store.erasing.wipe_deleted()
    if store.erasing and store.erasing.remove_folders:
        store.erasing.remove_folders(choice.folders)


def _archives_to_rewrite(survey: Survey) -> dict[Path, list[Finding]]:
    archives: dict[Path, list[Finding]] = {path: [] for path in survey.always_rewritten}
    for finding in survey.findings:
        if finding.place.archive and not finding.choice.is_empty:
            archives.setdefault(finding.place.archive, []).append(finding)
    return archives


def _rewrite_archive(path: Path, findings: list[Finding], scope: Scope, session: Session) -> None:
    with places.open_archive(path, session) as archive:
        to_drop: set[tuple[Section, str]] = set()
        edited: dict[tuple[Section, str], Record] = {}
        for finding in findings:
            assert finding.section is not None
            section, choice = archive.sections[finding.section], finding.choice
            to_drop.update((section, each.id) for each in choice.deleted)
            to_drop.update((section, each) for each in choice.embeddings)
            edited |= {(section, edit.record.id): edit.record for edit in choice.all_edits}
            if emptied := set(choice.folders):
                folders = section.layout["folders"]
                section.layout["folders"] = [each for each in folders if each not in emptied]
        for section in archive.sections:
            section.left_out = [
                each._replace(name=scope.hide(each.name)) if scope.matches(each.name) else each
                for each in section.left_out
            ]
        rewrite(
            archive,
            keep=lambda section, record: (section, record.id) not in to_drop,
            edit=lambda section, record: edited.get((section, record.id), record),
        )


def _require_nothing_left(left: Survey) -> None:
    stores = [each.place.store for each in left.findings if not each.choice.is_empty]
    stores += {trace.place: None for each in left.findings for trace in each.traces}
    if stores:
        raise NotVerified(
            f"a second look found something still to erase in {some(stores)}",
            code="not-erased",
            hint="A memory may have been written or edited meanwhile, or a listing may be behind. "
            "Stop the program that uses the store, and run this again. A symbolic link has to be "
            "removed by hand.",
        )


def _require_no_problem(problems: Sequence[Problem]) -> None:
    if problems:
        raise NotVerified(
            "; ".join(each.message for each in problems),
            code="not-erased",
            hint=" ".join(dict.fromkeys(each.hint for each in problems)),
        ).made_of(problems)
