"""`store dedupe`: remove the memories that say what another already says."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple

from memadmin.base.errors import MemadminError, NotVerified, Refused, Temporary, UsageError, explain
from memadmin.base.words import count, some
from memadmin.jobs.backup.safety_copy import require_backup_outside, save_all_of
from memadmin.jobs.for_each import Run, for_each
from memadmin.jobs.session import Session, open_journal
from memadmin.jobs.store import contents, places
from memadmin.jobs.store.contents import MemoryInStore
from memadmin.kinds.registry import Address
from memadmin.kinds.store import ANY_ORDER, Source, Store, Stored
from memadmin.model import duplicates, remains
from memadmin.model.duplicates import Candidate, Duplicates, NearDuplicates
from memadmin.model.format_parts import IndexLine, TableOfContents
from memadmin.model.memory import Memory
from memadmin.model.record import Record
from memadmin.model.selection import Selection
from memadmin.transfer.filtered.source import FilteredSource
from memadmin.transfer.journal.database import Journal
from memadmin.transfer.journal.duplicates import record_removed, was_removed
from memadmin.transfer.plan.policy import RunPolicy
from memadmin.transfer.plan.refusals import empty_source
from memadmin.transfer.workers import Pool, batches


@dataclass(frozen=True)
class DedupeRequest:
    store: Address
    profile: str | None
    selection: Selection
    remove: Sequence[str]  # the names of near-duplicates that are to go too
    policy: RunPolicy


@dataclass
class Dedupe:
    """The plan for one store, and what came of it."""

    store: str  # its identity
    selected: int  # records
    sets: Sequence[Duplicates]
    near: Sequence[NearDuplicates]
    memories: Mapping[str, Memory] = field(repr=False)  # of all those, by the candidate's id
    to_delete: Sequence[str]  # the ids of their records and embeddings
    to_mend: Sequence[Record]  # indexes and the like, as they should be
    deleted: set[str] = field(default_factory=set)
    wrote: bool = False
    error: MemadminError | None = None

    @property
    def spare(self) -> list[Candidate]:
        return [each for group in self.sets for each in group.spare]

    @property
    def removed(self) -> list[Candidate]:
        return [each for each in self.spare if self.deleted.issuperset(each.record_ids)]


class _Subject(NamedTuple):
    name: str
    store: FilteredSource


def dedupe(request: DedupeRequest, session: Session) -> Dedupe | list[Run[Dedupe]]:
    """Dedupe one store, or each of many by itself."""
    stores = contents.selected_stores(_open(request, session), request.selection, session)
    if request.remove and len(stores) > 1:
        raise UsageError("--remove names memories of one store", hint="Pick one with --profile.")
    require_backup_outside(request.policy, *(each.whole for each in stores))
    with open_journal(to_change=request.policy.execute) as journal:
        removed_before = was_removed(journal)

        def run(store: FilteredSource) -> Dedupe:
            with journal.exclusive(store.identity):
                return _dedupe_store(store, request, removed_before, journal, session)

        if len(stores) == 1:
            done = run(stores[0])
            contents.require_a_match(stores, done.selected)
            if stores[0].traits.assigns_ids and not done.selected:
                raise empty_source(stores[0].identity, stores[0].traits)  # it may not exist
            return done
        subjects = [_Subject(str(each.profile), each) for each in stores]
        runs = for_each(subjects, lambda each: run(each.store), session, effect_of=lambda d: d)
    if all(each.done for each in runs):
        contents.require_a_match(stores, sum(each.done.selected for each in runs if each.done))
    return runs


def _open(request: DedupeRequest, session: Session) -> list[Source]:
    address, opener = request.store, session.opener
    if address.is_archive and request.policy.execute:
        raise Refused(
            "an archive shows what a store held, so memadmin does not dedupe it",
            code="read-only",
            hint="Dedupe the store, and back it up again. Without --execute, this lists the "
            "archive's duplicates.",
        )
    if address.is_archive or address.is_namespace:
        stores = opener.sources(address, profile=request.profile)()
        places.require_stores(len(stores), address, request.profile)
        return stores
    with closing(opener.source(address)) as source:  # a wrong address must fail, as a source does
        if not source.traits.remote:
            next(iter(source.list(ANY_ORDER)), None)
    return [opener.target(address, deletes=True)]


def _dedupe_store(
    store: FilteredSource,
    request: DedupeRequest,
    removed_before: Callable[[Candidate], bool],
    journal: Journal,
    session: Session,
) -> Dedupe:
    planner = _Planner(store, session.pool)
    plan, whole = planner.plan(request.remove, removed_before), store.whole
    if not (plan.to_delete and isinstance(whole, Store)):
        return plan
    if whole.require_right_to_delete:
        whole.require_right_to_delete()
    at_risk = planner.read_again([*plan.to_delete, *(each.id for each in plan.to_mend)])
    save_all_of(whole, at_risk, request.policy, session)
    if request.policy.execute:
        session.remove_expired_safety_copies()
        record_removed(journal, plan.spare)
        plan.wrote = True
        try:
            _carry_out(plan, whole, planner.is_unchanged, session.pool)
        except (Exception, KeyboardInterrupt) as error:
            plan.error = explain(error)
            if isinstance(plan.error, Refused):  # exit 3 promises that nothing changed
                plan.error.exit_status = NotVerified.exit_status
    return plan


class _Planner:
    def __init__(self, store: FilteredSource, pool: Pool) -> None:
        self._store = store
        self._pool = pool
        self._selected = [listed.id for listed in store.list()]
        self._versions: dict[str, str] = {}  # as each record was first read, by its id
        self._embeddings: defaultdict[str, list[str]] = defaultdict(list)  # by their parent's id

    def plan(self, remove: Sequence[str], removed_before: Callable[[Candidate], bool]) -> Dedupe:
        candidates = contents.candidates_in(self._store, self._read(self._selected))
        exact = duplicates.exact_duplicates(candidates, was_removed_elsewhere=removed_before)
        sets, near = _with_chosen(exact, duplicates.near_duplicates(candidates, exact), remove)
        spare = [each for group in sets for each in group.spare]
        in_pairs = [each for pair in near for each in (pair.first, pair.second)]
        held = self._memories_of([*spare, *(group.kept for group in sets), *in_pairs])
        doomed = [id for each in spare for id in each.record_ids]
        to_delete = [*doomed, *(id for each in doomed for id in self._embeddings.get(each, ()))]
        to_mend = [*self._referring_to(set(doomed), sets, held), *self._heirs(sets, held)]
        memories = {id: e.memory for id, e in held.items() if isinstance(e.memory, Memory)}
        identity, selected = self._store.identity, len(self._selected)
        return Dedupe(identity, selected, sets, near, memories, to_delete, to_mend)

    def is_unchanged(self, record: Record) -> bool:
        return record.version == self._versions[record.id]

    def read_again(self, ids: Sequence[str]) -> list[Record]:
        """Return the records in the store's order, or fail if any is not as it was."""
        wanted = set(ids)
        in_order = [each for each in self._versions if each in wanted]
        records = list(self._pool.read(self._store.whole, in_order))
        if len(records) < len(wanted) or not all(map(self.is_unchanged, records)):
            raise Temporary(
                f"{self._store.identity} changed while it was read; nothing was removed",
                code="source-changed",
                hint="Run this again.",
            )
        return records

    def _read(self, ids: Sequence[str]) -> Iterator[Record]:
        site = self._store.site
        for record in self._pool.watch(self._pool.read(self._store.whole, ids), len(ids)):
            self._versions[record.id] = record.version
            if parent := site.derived_from(record):
                self._embeddings[parent].append(record.id)
            yield record

    def _memories_of(self, candidates: Sequence[Candidate]) -> dict[str, MemoryInStore]:
        records = self.read_again([id for each in candidates for id in each.record_ids])
        return {held.id: held for held in contents.memories_in(self._store, records)}

    def _referring_to(
        self, doomed: set[str], sets: Sequence[Duplicates], held: Mapping[str, MemoryInStore]
    ) -> Iterator[Record]:
        """Yield the indexes and the like, mended. They need not be among the selected records."""
        format, index = self._store.format, self._store.format.index
        every_id = [*self._selected, *self._store.held_back] if doomed else []
        ids = [e for e in every_id if e not in doomed and remains.may_refer_to_others(e, format)]
        for record in self._read(ids):
            if not (mended := remains.without_references(record, doomed, format)):
                continue
            if isinstance(index, TableOfContents):  # the agent must still find what it listed
                kept = (held[group.kept.id] for group in sets)
                lines = [
                    IndexLine(each.record.id, each.memory.name, index.summary(each.memory))
                    for each in kept
                    if isinstance(each.memory, Memory)
                ]
                mended = index.updated(record.id, mended, lines, ()) or mended
            yield mended

    def _heirs(
        self, sets: Sequence[Duplicates], held: Mapping[str, MemoryInStore]
    ) -> Iterator[Record]:
        """Yield each record that stays, if it gains extracts from those with the same text."""
        if not (with_extracts_of := self._store.format.with_extracts_of):
            return
        for kept, spare in sets:
            heir = record = held[kept.id].record
            for each in (each for each in spare if each.text_hash == kept.text_hash):
                heir = with_extracts_of(heir, held[each.id].record)
            if heir.fields != record.fields:
                yield heir


def _with_chosen(
    exact: Sequence[Duplicates], near: Sequence[NearDuplicates], names: Sequence[str]
) -> tuple[list[Duplicates], list[NearDuplicates]]:
    """Make each near-duplicate that --remove names a spare of the memory that it is like."""
    in_pairs = {each.id: each for pair in near for each in (pair.first, pair.second)}
    chosen = {each.id: each for each in (_named(name, in_pairs) for name in names)}
    sets = {group.kept.id: group for group in exact}
    for id, candidate in chosen.items():
        pairs = [
            (pair.first, pair.second) for pair in near if id in (pair.first.id, pair.second.id)
        ]
        if not (kept := next((e for pair in pairs for e in pair if e.id not in chosen), None)):
            raise Refused(
                f"--remove names {candidate.name} and also what it is like; nothing was removed",
                code="last-version",
                hint="Keep one of them.",
            )
        its_duplicates = sets.pop(id).spare if id in sets else []
        sets.setdefault(kept.id, Duplicates(kept, [])).spare.extend([candidate, *its_duplicates])
    still_near = [
        pair for pair in near if chosen.keys().isdisjoint((pair.first.id, pair.second.id))
    ]
    return list(sets.values()), still_near


def _named(name: str, in_pairs: Mapping[str, Candidate]) -> Candidate:
    found = (
        [in_pairs[name]] if name in in_pairs else [e for e in in_pairs.values() if e.name == name]
    )
    if not found:
        raise Refused(
            f"{name} is not among the near-duplicates; nothing was removed",
            code="not-found",
            hint="Run this without --remove to see their names.",
        )
    if len(found) > 1:
        raise Refused(
            f"{len(found):,} memories are named {name}; nothing was removed",
            code="ambiguous-name",
            hint=f"Give one of their ids: {some([each.id for each in found], most=20)}",
        )
    if not found[0].can_be_removed:
        raise Refused(
            f"{name} is an index, or shares its record with other memories; nothing was removed",
            code="cannot-remove",
            hint="Edit it by hand, or have the agent do so.",
        )
    return found[0]


def _carry_out(
    plan: Dedupe, store: Store, is_unchanged: Callable[[Record], bool], pool: Pool
) -> None:
    """Delete last, since a rerun needs the duplicates to find what refers to them."""
    outcomes = list(store.replace(plan.to_mend, only_if=is_unchanged)) if plan.to_mend else []
    if not all(isinstance(each, Stored) for each in outcomes):
        raise _not_finished(f"nothing was removed from {store.identity}, since it is changing")

    def delete(ids: list[str]) -> None:
        outcomes = store.delete(ids, only_if=is_unchanged)
        plan.deleted.update(id for id, is_gone in zip(ids, outcomes, strict=True) if is_gone)

    id_batches = list(batches(plan.to_delete[::-1], store.batch_size))
    list(pool.watch(pool.map(delete, id_batches, parallel=store.traits.parallel), len(id_batches)))
    if left := [each for each in plan.to_delete if each not in plan.deleted]:
        raise _not_finished(
            f"{count(len(left), 'record')} changed meanwhile, and may still be there: {some(left)}"
        )


def _not_finished(message: str) -> NotVerified:
    hint = "Stop the program that uses the store, and run this again."
    return NotVerified(message, code="not-removed", hint=hint)
