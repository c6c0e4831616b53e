"""`store inspect`: counts, and the records that their owner should look at."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime

from memadmin.base import times
from memadmin.jobs.owners import parts_of_user
from memadmin.jobs.session import Session
from memadmin.kinds.registry import KINDS, Address
from memadmin.kinds.store import Source
from memadmin.model import secrets
from memadmin.model.format import Problem
from memadmin.model.memory import LeftOut, Memory, Unfit
from memadmin.model.record import Record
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
}


@dataclass(frozen=True)
class InspectRequest:
    store: Address
    profile: str | None
    deep: bool
    user_id: str | None = None


@dataclass(frozen=True)
class Finding:
    code: str
    ids: Sequence[str]
    remedy: str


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
    archive: ArchiveFacts | None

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
        }
        if archive := self.archive:
            fields |= {"intact": True, "stable": archive.stable, "sealed": archive.sealed}
            fields |= {"createdAt": archive.created_at, "sources": archive.sources}
        return fields


def inspect(request: InspectRequest, session: Session) -> Inspection:
    stores = session.opener.usable_sources(request.store, profile=request.profile)()
    stores = parts_of_user(stores, request.user_id, session)
    totals = _Totals(deep=request.deep, pool=session.pool, now=times.now())
    for store in stores:
        totals.add(store)
    if len(stores) == 1 and stores[0].traits.assigns_ids and not totals.memories:
        raise empty_source(stores[0].identity, stores[0].traits)
    archive_facts = None
    for archive in session.opener.archives:
        origins = [section.origin for section in archive.sections]
        archive_facts = ArchiveFacts(archive.stable, archive.sealed, archive.created_at, origins)
    return Inspection(
        name=stores[0].identity if len(stores) == 1 else str(request.store),
        format=", ".join(dict.fromkeys(s.format.name for s in stores)) or request.store.kind.name,
        records_by_store=Counter(totals.stores),
        records_by_profile={s.profile: totals.stores[s.profile] for s in stores if s.profile},
        memories=totals.memories,
        groups=totals.groups,
        left_out=totals.left_out,
        findings=totals.findings(),
        archive=archive_facts,
    )


class _Totals:
    """Totals over one store, or over the profiles of a namespace or an archive."""

    def __init__(self, *, deep: bool, pool: Pool, now: datetime) -> None:
        self.stores: dict[str, int] = {}
        self.memories = 0
        self.groups: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.left_out: list[LeftOut] = []
        self._problems: defaultdict[tuple[str, str], list[Problem]] = defaultdict(list)
        self._deep = deep
        self._pool = pool
        self._now = now

    def add(self, store: Source) -> None:
        if not self._deep and store.summaries:
            entries = list(store.summaries())
            for entry in entries:
                self._count(store, entry)
            total = len(entries)
            self.memories += total
        else:
            listing = store.list()
            ids = {listed.id: None for listed in listing}
            self.left_out += listing.overview.left_out
            for record in self._pool.watch(self._pool.read(store, ids), len(ids)):
                self._count(store, record)
                for problem in self._examine(store, record, ids):
                    self._problems[problem.code, problem.remedy].append(problem)
            find_problems = store.format.problems_of_store
            for problem in find_problems(ids, store.site) if find_problems else ():
                self._problems[problem.code, problem.remedy].append(problem)
            total = len(ids)
        self.stores[store.profile or store.identity] = total
        for problem in store.problems() if store.problems else ():
            self._problems[problem.code, problem.remedy].append(problem)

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
        for name, part in store.site.named_parts(record):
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
