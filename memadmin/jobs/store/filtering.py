"""Decides which of a source's records a command sees, and reports on those it held back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from memadmin.base.allow import Allow
from memadmin.base.errors import NotVerified
from memadmin.base.words import count, some
from memadmin.jobs.owners import is_users, reader
from memadmin.jobs.session import Session
from memadmin.jobs.store.erased_records import ErasedRecords
from memadmin.kinds.store import Source
from memadmin.model.secrets import redact_text
from memadmin.model.selection import Selection
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.filtered.rules import Filter
from memadmin.transfer.filtered.source import FilteredSource
from memadmin.transfer.journal.database import Journal
from memadmin.transfer.journal.job import Job
from memadmin.transfer.plan.agreement import fingerprints_of
from memadmin.transfer.plan.policy import TransferPolicy, is_exact
from memadmin.transfer.plan.result import Result


def source_to_move(
    source: Source,
    target: Source,
    selection: Selection,
    policy: TransferPolicy,
    session: Session,
    journal: Journal,
) -> FilteredSource:
    """Return the source without the records that the command must not copy.

    Tool files, such as .git, are kept only by a copy between stores of one kind, because such a
    copy is meant to reproduce the whole store.
    """
    is_one_persons_archive = source.origin != source.identity and source.format.owner
    if is_one_persons_archive and source.owner and not selection.user_id:
        # It says nothing of other people, so their records in the target are left alone.
        selection = replace(selection, user_id=source.owner.name)
    copies_as_is = source.format is target.format and not isinstance(policy, SyncPolicy)
    erasures = None
    if not policy.include_erased:
        # An archive's copy may also have an earlier wording of the entry, which nothing shows.
        trims_copies = source.format is not target.format and not source.archived_at
        erasures = ErasedRecords(source, target, journal, session.pool, trims_copies=trims_copies)
    rules = Filter(
        selection,
        without_tool_files=not copies_as_is,
        secrets=policy.secrets,
        erasures=erasures,
        without_env_files=policy.screens_one_kind and policy.secrets != "warn",
        keeps_reads=copies_as_is and source.traits.remote and policy.refuses_private,
        must_be_one_person=Allow.MIXED_OWNERS not in policy.allowed,
        must_be_whole=is_exact(policy),
    )
    return filtered(source, rules, session)


def filtered(source: Source, rules: Filter, session: Session) -> FilteredSource:
    selection = rules.selection
    if selection.user_id and is_users(source, selection.user_id, session):
        rules = replace(rules, selection=selection.for_any_owner)
    return FilteredSource(source, rules, reader(session))


def warn_of_erased(source: FilteredSource, session: Session) -> None:
    if not source.erased:
        return
    advice = "To copy them anyway, add --include-erased."
    if not source.archived_at:
        advice = f"If this warning repeats, that store still has them: erase there too. {advice}"
    session.warn(
        f"left out {count(len(source.erased), 'record')} of {source.identity}, wholly or in "
        f"part, because `store erase` removed those memories earlier. {advice}"
    )


def sort_out_mixed_copies(source: FilteredSource, job: Job) -> None:
    """For a two-way sync: of the copies with an erased entry, keep in `mixed` those that will stay.

    One that the stores have agreed on is only outdated, and the other direction replaces it. Of any
    other, the target may lack the entries that were not erased.
    """
    part = source.erased_part
    if not (ids := sorted(part.mixed | part.untrimmed)):
        return
    at_rest = (each for each in job.agreements.load() if each.is_at_rest)
    agreed = fingerprints_of(record for each in at_rest for record in each.source.records)
    part.mixed.clear()
    for record in source.whole.read(ids):
        if job.fingerprint(source.whole.content_hash(record)) not in agreed:
            part.mixed.add(record.id)


def failing_on_doubt(
    result: Result, source: FilteredSource, session: Session, *, executed: bool
) -> Result:
    """Fail a run that may have left out more than was erased. A plan only warns."""
    if result.error or not (error := doubt_about(source)):
        return result
    if executed:
        return replace(result, outcome=None, error=error)
    session.warn(f"the run will exit 4: it will have {error.message}. {error.hint}")
    return result


def doubt_about(source: FilteredSource) -> NotVerified | None:
    if names := sorted(map(redact_text, source.erased_part.mixed)):
        return NotVerified(
            f"left out {some(names)}, where an entry that was erased stands among others",
            code="holds-an-erased-entry",
            hint=f"Erase it from {source.identity} too, and on any other machine that syncs with "
            "that store.",
        )
    if not (names := sorted(map(redact_text, source.erased_part.doubtful))):
        return None
    return NotVerified(
        f"left out {some(names)}, since an equal text was erased. The journal does not show "
        "whether that was the same person's",
        code="erased-for-unknown-owner",
        hint="If these are another person's memories, add --include-erased. If not, erase them "
        f"from {source.identity} too.",
    )


def warn_of_secrets(source: FilteredSource, session: Session) -> None:
    """Warn of the secrets that were copied. Only a finished run has read every record."""
    if source.secrets_found and source.rules.secrets == "warn":
        advice = "Replace any secret that is still in use."
        if not source.rules.must_be_whole:
            options = "--secrets skip or --secrets redact"
            advice = f"To keep secrets out of the target, use {options}. {advice}"
        session.warn(f"{source.secrets_in_words()}. {advice}")


@dataclass(frozen=True)
class FilterReport:
    """What a run held back from its source, and which secrets it saw there."""

    not_selected: int
    secrets: Mapping[str, Sequence[str]]  # the kinds of secret, by the record's name
    redacted: Sequence[str]
    erased: Sequence[str]

    @classmethod
    def of(cls, source: FilteredSource) -> "FilterReport":
        secrets = dict(sorted(source.secrets_found.items()))
        return cls(source.not_selected, secrets, source.redacted, source.erased)

    def to_json(self) -> dict[str, object]:
        return {
            "notSelected": self.not_selected,
            "secrets": [{"name": name, "kinds": kinds} for name, kinds in self.secrets.items()],
            "redacted": self.redacted,
            "erased": self.erased,
        }
