"""`store inspect`: counts, and the records that their owner should look at."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from memadmin.base import times
from memadmin.base.errors import Refused
from memadmin.base.words import count
from memadmin.jobs.session import Session
from memadmin.jobs.store import contents
from memadmin.jobs.store.listing import WholeMemory
from memadmin.kinds.registry import KINDS, Address, is_store_name
from memadmin.kinds.store import Source
from memadmin.model import marks, secrets
from memadmin.model.duplicates import Candidate, exact_duplicates, near_duplicates
from memadmin.model.format import Problem
from memadmin.model.memory import LeftOut, Memory, Unfit
from memadmin.model.owner import Owner
from memadmin.model.record import Record
from memadmin.model.selection import Selection
from memadmin.model.tool_files import is_tool_file
from memadmin.transfer.filtered.source import FilteredSource
from memadmin.transfer.plan.refusals import empty_source
from memadmin.transfer.workers import Pool

_TEXT_LIMITS = [kind.text_limit for kind in KINDS.values() if kind.text_limit]
_REMEDIES = {
    "expired": "A copy leaves these out unless you add --include-expired. A backup keeps them.",
    "private": "These are marked private. To copy or sync the store, choose "
    "--private include or --private skip.",
    "secret": "These hold a token or a private key. Replace the secret, then remove it from the "
    "memory. A copy or a sync leaves these out, unless --secrets says otherwise.",
    "not-text": "These are not text. To copy the store to one that holds only text, add "
    "--skip-unfit.",
    "duplicate": "Each has the same text as another memory of its owner. `memadmin store dedupe` "
    "removes them.",
    "near-duplicate": "Each is much like another memory of its owner, and may contradict it. "
    "`memadmin store dedupe` shows them side by side.",
}


@dataclass(frozen=True)
class InspectRequest:
    store: Address
    profile: str | None
    deep: bool
    selection: Selection
    stale_after: timedelta
    page: Path | None = None  # where a page with the memories' words will be written


@dataclass(frozen=True)
class Finding:
    code: str
    ids: Sequence[str]
    remedy: str


class Alike(NamedTuple):
    """Memories of one owner that are duplicates, with the one to keep first, or a near pair."""

    store: str
    owner: Owner | None
    ids: Sequence[str]
    per_cent: int

    @classmethod
    def of(cls, store: Source, memories: Sequence[Candidate], per_cent: int) -> "Alike":
        ids = [secrets.redact_text(each.id) for each in memories]
        return cls(store.identity, memories[0].owner, ids, per_cent)

    def to_json(self) -> dict[str, object]:
        owner = self.owner and self.owner.name
        return {"store": self.store, "owner": owner, "ids": self.ids, "alike": self.per_cent}


@dataclass(frozen=True)
class ArchiveFacts:
    stable: bool
    sealed: bool
    created_at: str
    sources: Sequence[str]


@dataclass(frozen=True)
class Inspection:
    name: str
    format: str
    records_by_store: Counter[str]
    records_by_profile: Mapping[str, int]
    memories: int
    groups: Mapping[str, Counter[str]]  # such as {"type": {"fact": 3}}
    left_out: Sequence[LeftOut]
    findings: Sequence[Finding]
    duplicates: Sequence[Alike]
    near_duplicates: Sequence[Alike]
    read_every_text: bool  # if not, only what a listing shows was found
    archive: ArchiveFacts | None
    words: Sequence[WholeMemory]  # only for a page

    def to_json(self) -> dict[str, object]:
        fields: dict[str, object] = {
            "store": self.name,
            "format": self.format,
            "count": self.records_by_store.total(),
            "memories": self.memories,
            **{f"by{heading.title()}": groups for heading, groups in self.groups.items()},
            "byProfile": self.records_by_profile,
            "leftOut": [omission._asdict() for omission in self.left_out],
            "findings": [
                {"code": each.code, "count": len(each.ids), "ids": each.ids, "remedy": each.remedy}
                for each in self.findings
            ],
            "duplicates": [each.to_json() for each in self.duplicates],
            "nearDuplicates": [each.to_json() for each in self.near_duplicates],
            "readEveryText": self.read_every_text,
        }
        if archive := self.archive:
            fields |= {"intact": True, "stable": archive.stable, "sealed": archive.sealed}
            fields |= {"createdAt": archive.created_at, "sources": archive.sources}
        return fields


def inspect(request: InspectRequest, session: Session) -> Inspection:
    whole = session.opener.usable_sources(request.store, profile=request.profile)()
    if request.page:
        _require_outside(whole, request.page)
    stores = contents.selected_stores(whole, request.selection, session, tool_files=True)
    totals = _Totals(request, pool=session.pool, now=times.now())
    for store in stores:
        totals.add(store)
    contents.require_a_match(stores, sum(totals.stores.values()))
    if len(stores) == 1 and stores[0].traits.assigns_ids and not totals.memories:
        raise empty_source(stores[0].identity, stores[0].traits)
    archive_facts = None
    for archive in session.opener.archives:
        origins = [section.origin for section in archive.sections]
        archive_facts = ArchiveFacts(archive.stable, archive.sealed, archive.created_at, origins)
        if archive.sealed and request.page:
            session.warn(f"the archive is sealed, but {request.page} has its memories unsealed.")
    return Inspection(
        name=stores[0].identity if len(stores) == 1 else str(request.store),
        format=", ".join(dict.fromkeys(s.format.name for s in stores)) or request.store.kind.name,
        records_by_store=Counter(totals.stores),
        records_by_profile={s.profile: totals.stores[s.profile] for s in stores if s.profile},
        memories=totals.memories,
        groups=totals.groups,
        left_out=totals.left_out,
        findings=totals.findings(),
        duplicates=totals.duplicates,
        near_duplicates=totals.near_duplicates,
        read_every_text=request.deep or not any(store.whole.summaries for store in stores),
        archive=archive_facts,
        words=totals.words,
    )


def _require_outside(stores: Sequence[Source], page: Path) -> None:
    if any(store.holds(page.resolve()) for store in stores):
        raise Refused(
            f"the page {page} would lie inside the store, where an agent could take it for a "
            "memory; nothing was written",
            code="nested-stores",
            hint="Give --report a file somewhere else.",
        )


class _Totals:
    """Totals over one store, or over the profiles of a namespace or an archive."""

    def __init__(self, request: InspectRequest, *, pool: Pool, now: datetime) -> None:
        self.stores: dict[str, int] = {}
        self.memories = 0
        self.groups: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.left_out: list[LeftOut] = []
        self.duplicates: list[Alike] = []
        self.near_duplicates: list[Alike] = []
        self.words: list[WholeMemory] = []
        self._problems: defaultdict[tuple[str, str], list[Problem]] = defaultdict(list)
        self._prefix = ""  # of the names in the findings of the store that is being added
        self._request = request
        self._pool = pool
        self._now = now

    def add(self, store: FilteredSource) -> None:
        # The stores of a machine or a hub share names, such as MEMORY.md.
        self._prefix = f"{store.profile}: " if is_store_name(store.profile or "") else ""
        is_read = self._request.deep or not store.whole.summaries
        total = self._add_records(store) if is_read else self._add_summaries(store)
        self.stores[store.profile or store.identity] = total
        if store.whole.problems and store.rules.selection.is_everything:
            self._note(store.whole.problems())

    def _add_summaries(self, store: FilteredSource) -> int:
        entries = contents.summaries_of(store)
        for entry in entries:
            self._count(store, entry)
            self._note(self._if_stale(store, entry))
        self.memories += len(entries)
        if self._request.page:
            self.words += (WholeMemory.of_summary(store, entry) for entry in entries)
        return len(entries)

    def _add_records(self, store: FilteredSource) -> int:
        listing = store.list()
        selected = [listed.id for listed in listing]
        ids = dict.fromkeys([*selected, *store.held_back])
        self.left_out += listing.overview.left_out

        def examined() -> Iterator[Record]:
            for record in self._pool.watch(self._pool.read(store, selected), len(selected)):
                self._count(store, record)
                self._note(self._examine(store, record, ids))
                yield record

        def keep_words(held: contents.MemoryInStore) -> None:
            if self._request.page:
                self.words.append(WholeMemory.of(store, held))

        self._compare(store, contents.candidates_in(store, examined(), keep_words))
        if store.format.problems_of_store and store.rules.selection.is_everything:
            self._note(store.format.problems_of_store(ids, store.site))
        return len(selected)

    def _compare(self, store: Source, candidates: Sequence[Candidate]) -> None:
        sets = exact_duplicates(candidates)
        exact = [Alike.of(store, [kept, *spare], 100) for kept, spare in sets]
        near = [Alike.of(store, [a, b], alike) for a, b, alike in near_duplicates(candidates, sets)]
        self.duplicates += exact
        self.near_duplicates += near
        for code, ids in (
            ("duplicate", [id for each in exact for id in each.ids[1:]]),
            ("near-duplicate", dict.fromkeys(id for each in near for id in each.ids)),
        ):
            self._note(Problem(code, _REMEDIES[code], id) for id in ids)

    def _if_stale(self, store: Source, record: Record) -> Iterator[Problem]:
        touched, limit = marks.known(store.format.last_touched(record)), self._request.stale_after
        if touched and self._now - touched > limit:
            name = secrets.redact_text(store.site.name_of(record))
            yield Problem("stale", _remedy_for_stale(limit), name, (touched.timestamp(),))

    def _note(self, problems: Iterable[Problem]) -> None:
        for problem in problems:
            named = problem._replace(name=self._prefix + problem.name)
            self._problems[problem.code, problem.remedy].append(named)

    def findings(self) -> list[Finding]:
        return [
            Finding(
                code, [problem.name for problem in sorted(problems, key=lambda c: c.rank)], remedy
            )
            for (code, remedy), problems in sorted(self._problems.items())
        ]

    def _count(self, store: Source, record: Record) -> None:
        for heading, group in store.format.groups(record).items():
            self.groups[heading][group] += 1

    def _examine(self, store: Source, record: Record, ids: Collection[str]) -> Iterator[Problem]:
        find_problems = store.format.problems
        problems = list(find_problems(record, ids, self._now)) if find_problems else []
        yield from problems
        if secrets.kinds_in(record):
            yield Problem("secret", _REMEDIES["secret"], secrets.redact_text(record.id))
        parts = store.site.named_parts(record)
        is_tools = store.format.ids_are_paths and is_tool_file(record.id)
        if not is_tools and any(isinstance(part, Memory) for _, part in parts):
            yield from self._if_stale(store, record)
        for name, part in parts:
            found = {"not-text": isinstance(part, Unfit) and not problems}
            if isinstance(part, Memory):
                self.memories += part.is_text
                size = len(part.text.encode("utf-8", "replace"))
                for limit in (each for each in _TEXT_LIMITS if size > each.most_bytes):
                    yield Problem("oversized", limit.remedy, name)
                found = {
                    "not-text": not part.is_text,
                    "expired": part.has_expired(self._now),
                    "private": part.is_private,
                }
            yield from (Problem(code, _REMEDIES[code], name) for code in found if found[code])


def _remedy_for_stale(limit: timedelta) -> str:
    return (
        f"These have not changed for over {count(limit.days, 'day')}. The oldest are first. Check "
        "that they are still true: `memadmin store list` shows how each begins."
    )
