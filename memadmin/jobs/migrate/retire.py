"""`migrate retire`: back up legacy profiles that are fully migrated, and then delete them."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from memadmin.archive.reader import Archive
from memadmin.base.allow import Allowed
from memadmin.base.errors import BadArchive, MemadminError, NotVerified, Refused, Temporary, explain
from memadmin.base.javascript import stringify
from memadmin.base.words import count, some
from memadmin.config import variables
from memadmin.jobs.backup import back_up as backup
from memadmin.jobs.backup.destination import check_safety_backup
from memadmin.jobs.migrate.retire_checks import Candidate, examine, refusal_if_changed
from memadmin.jobs.plans.retirement import PlannedDeletion
from memadmin.jobs.profile_identity import profile_identity
from memadmin.jobs.session import Session, open_journal
from memadmin.kinds.agent_memory.namespace import Namespace
from memadmin.kinds.store import (
    ANY_ORDER,
)
from memadmin.migration.claims import Migration
from memadmin.net.profile_deletion import delete_profile
from memadmin.transfer.journal.claims import legacy_jobs, record_retirement
from memadmin.transfer.journal.database import Journal


@dataclass(frozen=True)
class RetireRequest:
    namespace: str
    migrations: Sequence[Migration]
    execute: bool
    accept_superseded: bool
    skip_refused: bool  # retire the other profiles, although some cannot be
    settle: float
    backup: Path | None  # needed to execute
    seal: bool
    allowed: Allowed
    passphrase: str | None = None  # for the seal. A plan has it only if the backup exists
    approved: Mapping[str, PlannedDeletion] | None = None  # by a saved plan, for each profile


@dataclass
class Retirement:
    """How far a retirement got. A failure is kept in `error`, and is not raised."""

    candidates: Sequence[Candidate] = ()
    digest: str | None = None
    backup_is_checked: bool = False
    retired: list[str] = field(default_factory=list)  # by this run
    error: MemadminError | None = None

    def allowed(self) -> list[Candidate]:
        return [each for each in self.candidates if not each.refusal]

    def remaining(self) -> list[Candidate]:
        return [each for each in self.allowed() if not each.is_gone]


def retire(request: RetireRequest, session: Session, confirm: Callable[[str], None]) -> Retirement:
    """Check the profiles, and with `request.execute` back them up and delete them.

    `confirm` gets the plan's digest, and raises unless the operator has confirmed the plan.
    """
    done = Retirement()
    with open_journal(to_change=request.execute) as journal, ExitStack() as locks:
        try:
            by_profile: dict[str, list[Migration]] = {}
            for migration in request.migrations:
                by_profile.setdefault(migration.source, []).append(migration)
            for profile in by_profile:
                _lock(profile, request, journal, locks)
            done.candidates = _examine_all(list(by_profile.values()), request, journal, session)
            refusals = [each.refusal for each in done.candidates if each.refusal]
            if refusals and not (request.skip_refused and done.allowed()):
                raise Refused.of_all(refusals, details={}, ending="nothing was deleted")
            if request.approved is not None:
                _require_no_drift(done.remaining(), request.approved)
            _warn_of_missing_copies(done.allowed(), session)
            done.digest = _digest(request, done.allowed())
            confirm(done.digest)
            if request.execute:
                _back_up_and_delete(done, request, journal, session)
            elif request.backup and (remaining := done.remaining()):
                _back_up(remaining, request, journal, session)
        except (Exception, KeyboardInterrupt) as raised:
            done.error = explain(raised)
    return done


def _lock(profile: str, request: RetireRequest, journal: Journal, locks: ExitStack) -> None:
    """Keep other runs from undoing or reopening the profile's migrations meanwhile."""
    for job in legacy_jobs(journal, profile_identity(request.namespace, profile)):
        locks.enter_context(journal.exclusive(job.target))


def _examine_all(
    groups: Sequence[Sequence[Migration]],
    request: RetireRequest,
    journal: Journal,
    session: Session,
) -> list[Candidate]:
    def examine_one(migrations: Sequence[Migration]) -> Candidate:
        accept = request.accept_superseded
        return examine(migrations, request.namespace, journal, session, accept_superseded=accept)

    pool = session.pool
    return list(pool.watch(pool.map(examine_one, groups, parallel=True), len(groups)))


def _require_no_drift(
    candidates: Sequence[Candidate], approved: Mapping[str, PlannedDeletion]
) -> None:
    if changes := [
        f"in {each.profile}, {change}"
        for each in candidates
        for change in approved[each.profile].drift(each.planned())
    ]:
        raise Refused(
            f"things are not as they were when the plan was saved: {'; '.join(changes)}; nothing "
            "was deleted",
            code="plan-drift",
            hint="Save a new plan and have it approved.",
            details={"drift": changes},
        )


def _warn_of_missing_copies(candidates: Sequence[Candidate], session: Session) -> None:
    for each in candidates:
        if each.deleted:
            session.warn(
                f"the target no longer has a copy of {count(len(each.deleted), 'memory')} of "
                f"{each.profile}: {some(each.deleted, most=20)}. The backup will be the only copy."
            )


def _digest(request: RetireRequest, candidates: Sequence[Candidate]) -> str:
    """Hash the plan. Profiles that are already gone count too, so a rerun has the same digest."""
    meaning = [
        "memadmin-retire-v1",
        variables.api_base_url(),
        variables.account_id(),
        request.namespace,
        request.accept_superseded,
        sorted(each.profile for each in candidates),
    ]
    return hashlib.sha256(stringify(meaning)).hexdigest()


def _back_up_and_delete(
    done: Retirement, request: RetireRequest, journal: Journal, session: Session
) -> None:
    if remaining := done.remaining():
        _back_up(remaining, request, journal, session)
        done.backup_is_checked = True
    with session.pool.halt.gracefully():
        for candidate in done.allowed():
            session.pool.halt.check()
            _delete(candidate, done, request, journal, session)


def _back_up(
    candidates: Sequence[Candidate], request: RetireRequest, journal: Journal, session: Session
) -> None:
    """Write the backup and read it back. If an interrupted run wrote it, use that one.

    A plan makes the same checks, and writes nothing.
    """
    path = request.backup
    assert path is not None
    was_there = path.exists()
    if not was_there:
        check_safety_backup(path, sealed=request.seal)
        if not request.execute:
            return
        backup.write_archive(
            lambda: [
                Namespace(request.namespace, session.opener).store(each.profile)
                for each in candidates
            ],
            path,
            None,
            request.passphrase,
            session.pool,
        )
    try:
        archive = session.opener.archive(path)
        lacking = [
            each.profile for each in candidates if not _holds(archive, each, request, journal)
        ]
        fault = lacking and f"it does not hold exactly what was migrated from {some(lacking)}"
        if request.seal and not archive.sealed:
            fault = "it is not sealed"
    except BadArchive as error:
        fault = error.message
    if fault and was_there:
        raise Refused(
            f"{path} already exists, and cannot serve as the backup: {fault}; nothing was deleted",
            code="file-exists",
            hint="Give --backup a new name.",
        )
    if fault:
        raise NotVerified(
            f"the backup {path} failed its check: {fault}; nothing was deleted",
            code="bad-backup",
            hint="Make sure that nothing writes to the profile, then run this with a new --backup.",
        )


def _holds(
    archive: Archive, candidate: Candidate, request: RetireRequest, journal: Journal
) -> bool:
    """Whether the archive has each of the profile's memories, with the text that was migrated."""
    identity = profile_identity(request.namespace, candidate.profile)
    wanted = {item.id: item.fingerprint for item in candidate.items.values()}
    return any(
        section.origin == identity
        and wanted
        == {each: journal.fingerprint(at.content_hash) for each, at in section.index.items()}
        for section in archive.sections
    )


def _delete(
    candidate: Candidate,
    done: Retirement,
    request: RetireRequest,
    journal: Journal,
    session: Session,
) -> None:
    store = Namespace(request.namespace, session.opener).store(candidate.profile)

    def listing() -> dict[str, str]:
        return {listed.id: listed.version for listed in store.list(ANY_ORDER)}

    if not candidate.is_gone:
        if changed := refusal_if_changed(candidate.profile, candidate.items, listing()):
            message = f"{changed.message}, so it was not deleted"
            raise NotVerified(message, code="source-changed", hint=changed.hint)
        record_retirement(journal, store.identity, "begun")
        with session.pool.halt.ignored():  # so that Ctrl-C leaves no doubt about this profile
            delete_profile(session.opener.cloudflare, request.namespace, candidate.profile)
            if listing():
                session.pool.halt.sleep(request.settle)
                if listing():
                    raise Temporary(
                        f"{candidate.profile} still lists memories, after memadmin deleted it",
                        code="listing-lags",
                        hint="Run the same command again.",
                    )
        done.retired.append(candidate.profile)
    record_retirement(journal, store.identity, "done")
