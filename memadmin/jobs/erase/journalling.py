"""What an erasure does to the journal: it adds reminders, and takes the records' names out."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

from memadmin.base import times
from memadmin.base.errors import MemadminError
from memadmin.base.words import some
from memadmin.jobs.erase.choosing import Chosen
from memadmin.jobs.erase.scope import Scope
from memadmin.jobs.erase.survey import Finding
from memadmin.jobs.store import identities
from memadmin.kinds.registry import parse_address
from memadmin.model import erased_texts
from memadmin.model.erased_texts import Reminder
from memadmin.transfer.journal import erasures, forgetting
from memadmin.transfer.journal.database import Journal
from memadmin.transfer.journal.forgetting import Erased
from memadmin.transfer.journal.jobs import summarize_jobs


class Elsewhere(NamedTuple):
    """The stores that the journal knows of, and that the erasure does not name."""

    with_match: Sequence[str]  # they hold a record whose name matches, so the journal has it too
    advice: Sequence[str]  # sentences on the others


def remember(journal: Journal, scope: Scope, confirmed: int, findings: Sequence[Finding]) -> None:
    staying = {
        (each.whole_store, record_id)
        for each in findings
        if each.store and scope.term  # `_sparing_other_versions` changes nothing without a term
        for record_id in set(each.listed).difference(e.id for e in each.choice.deleted)
    }

    def reminders() -> Iterator[tuple[Reminder, bytes]]:
        for finding in findings:
            for record in finding.choice.records:
                own: Iterable[Reminder] = record.reminders
                if (finding.whole_store, record.id) in staying:
                    own = _sparing_other_versions(record, scope, finding.whole_store)
                yield from product(own, _whose(journal, record, finding))
            store = erasures.whose(journal, None, finding.whole_store)
            yield from product(_phrases_of_a_profile(scope, finding), [store])

    erasures.begin_erasure(journal, scope.hash(), confirmed, reminders(), now=times.now())


def _sparing_other_versions(record: Chosen, scope: Scope, store: str) -> Iterable[Reminder]:
    """Return the reminders of a record that the live store keeps.

    An archived version of it may have only matching entries, and go whole. The versions in other
    archives must still lose no more than their entries that hold a term.
    """
    every_version = Reminder(erased_texts.hash_of_origin(store, record.id), "origin")
    has_entries = any(each.meaning == "entry" for each in record.reminders)
    if not (scope.term and has_entries and every_version in record.reminders):
        return record.reminders
    phrases = (erased_texts.hash_of_phrase(record.id, each) for each in scope.term.phrases)
    of_entries = (Reminder(each, "phrase") for each in (every_version.hash, *phrases))
    return [*(record.reminders - {every_version}), *of_entries]


def _phrases_of_a_profile(scope: Scope, finding: Finding) -> Iterator[Reminder]:
    """In Agent Memory an earlier wording has another id, so only its words can show what it is."""
    if scope.term and finding.store and finding.store.hiding and not scope.selection.is_narrowed:
        yield Reminder(erased_texts.hash_of_store(finding.whole_store), "phrase")
        for phrase in filter(erased_texts.is_told_by_its_words, scope.term.phrases):
            yield Reminder(erased_texts.hash_of_phrase(finding.whole_store, phrase), "phrase")


def _whose(journal: Journal, record: Chosen, finding: Finding) -> list[bytes]:
    """The store stands for its only owner too, since its copies may be in stores with no name."""
    store = erasures.whose(journal, None, finding.whole_store)
    if not record.owner:
        return [store, erasures.NAMELESS]
    person = erasures.whose(journal, record.owner, finding.whole_store)
    return [person] if finding.has_many_owners else [person, store]


def forget_names(journal: Journal, scope: Scope, findings: Sequence[Finding]) -> Elsewhere:
    """Clear the jobs of the named stores, and return what they say of other stores."""

    @cache
    def erased_from(identity: str) -> Erased | None:
        """None stands for a store that was not named, and that may still hold its records."""
        for each in findings:
            if each.store and identities.includes(each.store, identity):
                return _erased(each, journal, assigns_ids=each.store.traits.assigns_ids)
            if each.place.store == identity:
                return _erased(each, journal, assigns_ids=False)
        return Erased() if _is_an_archive_or_gone(identity) else None

    named = {each.place.store for each in findings}
    with_match: set[str] = set()
    linked: set[str] = set()
    for job in summarize_jobs(journal):
        ends = {each: erased_from(each) for each in (job.source, job.target)}
        source, target = ends[job.source], ends[job.target]
        if not any(end and end.was_surveyed for end in ends.values()):
            if source and target and scope.term:  # no later erasure could name these stores
                forgetting.forget(journal, job.id, source, target, scope.matches)
            continue
        if job.kind == "copy":
            forgetting.forget(journal, job.id, source, target, scope.matches)
        unnamed = {each for each, end in ends.items() if end is None}
        if job.writes:
            linked |= unnamed | {e for e in ends.keys() - named if e.startswith("archive:")}
        is_everywhere = unnamed and scope.term and scope.selection.is_everything
        if is_everywhere and any(map(scope.matches, forgetting.names(journal, job.id))):
            with_match |= unnamed
    advice = [
        f"Memories were copied or synced to or from {some(sorted(linked - with_match))}, which you "
        "did not name. Search there too."
    ]
    return Elsewhere(sorted(with_match), advice if linked - with_match else [])


def _erased(finding: Finding, journal: Journal, *, assigns_ids: bool) -> Erased:
    choice = finding.choice
    deleted = {*(each.id for each in choice.deleted), *choice.embeddings}
    trimmed = {each.id for each in choice.records if each.trimmed}
    staying = {*finding.listed, *finding.hidden} - deleted
    copies = {e.id: e.to_copy_again_from for e in choice.records if e.to_copy_again_from}
    return Erased(
        deleted,
        trimmed,
        staying,
        to_copy_again={*copies, *(copies[each] for each in copies.keys() & finding.listed)},
        deleted_versions={journal.fingerprint(each.content_hash) for each in choice.deleted},
        assigns_ids=assigns_ids,
        was_surveyed=True,
    )


def _is_an_archive_or_gone(identity: str) -> bool:
    try:
        address = parse_address(identities.without_part(identity))
    except MemadminError:
        return False
    return address.is_archive or (address.kind.is_path and not address.path.exists())
