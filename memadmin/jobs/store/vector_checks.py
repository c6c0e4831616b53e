"""Compares the vectors of two stores of one kind. For other stores, the checks do nothing.

A row's content hash leaves out its vectors, so that a copy with another embedding model is still a
copy. The planner therefore cannot see a lost or outdated vector. These checks look for both.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from memadmin.base.errors import NotVerified, Refused
from memadmin.base.words import count, some
from memadmin.jobs.session import Session
from memadmin.kinds.shared.vectors.format import VectorFormat
from memadmin.kinds.shared.vectors.write_check import model_needed
from memadmin.kinds.store import Source
from memadmin.model import vectors
from memadmin.model.format import Format
from memadmin.model.record import Record
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.filtered.source import FilteredSource
from memadmin.transfer.plan.policy import TransferPolicy
from memadmin.transfer.plan.result import Result

_ROWS_AT_A_TIME = 500
_REPAIR = "To put the source's vectors back, restore its backup into the target with --overwrite."


@dataclass
class VectorDifferences:
    """The ids of rows that have the same content in two stores, but not the same vectors."""

    only_in_a: list[str] = field(default_factory=list)  # A's row has a vector that B's lacks
    only_in_b: list[str] = field(default_factory=list)
    unlike: list[str] = field(default_factory=list)  # as if two models had made the vectors


def compare_vectors(a: Source, b: Source, ids: Sequence[str]) -> VectorDifferences:
    """Compare A's rows that have these ids with the same rows in B. The result has B's ids."""
    found = VectorDifferences()
    for in_a, in_b in _same_rows(a, b, ids):
        of_a, of_b = _usable_vectors(in_a), _usable_vectors(in_b)
        if _lacks(of_b, of_a, a.format):
            found.only_in_a.append(in_a.id)
        elif _lacks(of_a, of_b, a.format):
            found.only_in_b.append(in_a.id)
        elif not all(vectors.are_alike(of_a[name], of_b[name]) for name in of_a.keys() & of_b):
            found.unlike.append(in_a.id)
    return found


def check_before_copying(
    source: FilteredSource, target: Source, policy: TransferPolicy, session: Session
) -> None:
    """Refuse or warn, in a plan too. With --overwrite, have the run replace the wrong rows."""
    if not (target.vectors and source.format is target.format):
        return
    if policy.secrets == "redact" and not target.vectors.embeds:
        _refuse_outdated_vectors(source, target)
    if not (wrong := _wrong_in_target(source, target, policy)):
        return
    if policy.overwrite:
        target.vectors.count_as_changed(wrong)
    elif policy.merge or isinstance(policy, SyncPolicy):  # these keep the target's edits
        session.warn(f"{_in_words(wrong)}. {_REPAIR}")
    else:
        raise Refused(
            f"{_in_words(wrong)}; nothing was written",
            code="vectors-differ",
            hint=f"{_REPAIR} To leave those rows as they are, add --merge.",
        )


def verified(
    result: Result, source: FilteredSource, target: Source, policy: TransferPolicy
) -> Result:
    """With --verify full, fail the run if the target lacks a vector that it should now have."""
    if not (target.vectors and source.format is target.format and policy.execute):
        return result
    keeps_edits = (policy.merge or isinstance(policy, SyncPolicy)) and not policy.overwrite
    if result.error or policy.verify != "full" or keeps_edits:
        return result
    if wrong := _wrong_in_target(source, target, policy):
        error = NotVerified(_in_words(wrong), code="vectors-differ", hint=_REPAIR)
        return replace(result, outcome=None, error=error)
    return result


def _wrong_in_target(source: FilteredSource, target: Source, policy: TransferPolicy) -> list[str]:
    """Return the rows that have lost their vectors and, with --verify full, those with others."""
    assert target.vectors
    if policy.verify == "full" or _has_lost_its_entities(target, source.whole):
        suspects = {listed.id for listed in target.list()}
    else:
        suspects = set(target.vectors.ids_without_a_vector())
    if not suspects:
        return []
    partition = source.whole.vectors.partition if source.whole.vectors else None
    ids_change = isinstance(policy, SyncPolicy) and partition != target.vectors.partition
    ids = [listed.id for listed in source.list() if ids_change or listed.id in suspects]
    found = compare_vectors(source, target, ids)
    return found.only_in_a + ([] if target.vectors.embeds else found.unlike)


def _has_lost_its_entities(target: Source, source: Source) -> bool:
    assert target.vectors
    if not (layout := target.vectors.layout()) or layout.get("entities"):
        return False
    if source.vectors:
        return bool(source.vectors.layout().get("entities"))
    listing = source.list()
    return bool(list(listing) and listing.overview.layout.get("entities"))


def _lacks(row: Mapping[str, str], other: Mapping[str, str], format: Format) -> bool:
    """Where a setting says which fields get vectors, two stores may rightly have other ones."""
    if isinstance(format, VectorFormat) and format.vectors_are_optional:
        return bool(other and not row)
    return not other.keys() <= row.keys()


def _refuse_outdated_vectors(source: FilteredSource, target: Source) -> None:
    """A vector gives away much of its text, so a redacted row must be embedded again."""
    versions = {listed.id: listed.content_hash for listed in source.list()}
    to_write = {each: versions[each] for each in source.redacted if each in versions}
    for listed in target.list() if to_write else ():
        if to_write.get(listed.id) == listed.content_hash:
            del to_write[listed.id]
    if outdated := [row.id for row in source.read(list(to_write)) if row.fields["vectors"]]:
        raise model_needed(
            f"{count(len(outdated), 'redacted record')} would keep the vector of a text with a "
            f"secret in it: {some(outdated)}; nothing was written"
        )


def _same_rows(a: Source, b: Source, ids: Sequence[str]) -> Iterator[tuple[Record, Record]]:
    for start in range(0, len(ids), _ROWS_AT_A_TIME):
        in_a = a.read(ids[start : start + _ROWS_AT_A_TIME])
        rows = [b.site.moved_from(a.site, row) or row for row in in_a]
        in_b = {row.id: row for row in b.read([row.id for row in rows])}
        for row in rows:
            if row.id in in_b and in_b[row.id].version == row.version:
                yield row, in_b[row.id]


def _usable_vectors(row: Record) -> dict[str, str]:
    return {name: v for name, v in row.fields["vectors"].items() if vectors.is_usable(v)}


def _in_words(ids: Sequence[str]) -> str:
    return (
        f"the target has {count(len(ids), 'row')} with the source's text but without its vector "
        f"or entities, so a search may miss {some(ids)}"
    )
