"""`store inspect`: counts, and the records that their owner should look at."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from datetime import datetime
from typing import Any

from memadmin.formats.agent_memory import MAX_CONTENT_BYTES
from memadmin.formats.base import Chore, LeftOut, Memory, Record, Unfit
from memadmin.stores.agent_memory import AgentMemoryStore
from memadmin.stores.base import Source
from memadmin.transfer.workers import Pool

_REMEDIES = {
    "expired": "A copy leaves these behind unless given --include-expired. A backup keeps them.",
    "private": "A copy to another kind of store needs --private include or --private skip.",
    "oversized": "Agent Memory takes 32 KiB at most: split these, or copy with --skip-unfit.",
    "not-text": "Only a store of the same kind can take these: elsewhere, use --skip-unfit.",
}


class Inspection:
    """Totals over one store, or over the profiles of a namespace or an archive."""

    def __init__(self, *, deep: bool, pool: Pool, now: datetime) -> None:
        self.stores: dict[str, int] = {}
        self.memories = 0
        self.groups: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.left_out: list[LeftOut] = []
        self._chores: defaultdict[tuple[str, str], list[Chore]] = defaultdict(list)
        self._deep = deep
        self._pool = pool
        self._now = now

    def add(self, store: Source) -> None:
        if isinstance(store, AgentMemoryStore) and not self._deep:  # a request for each is costly
            entries = [Record(entry["id"], "", entry) for entry in store.entries()]
            for entry in entries:
                self._count(store, entry)
            total = len(entries)
            self.memories += total
        else:
            ids = {stub.id: None for stub in store.listing()}
            for record in self._pool.watch(self._pool.read(store, ids), len(ids)):
                self._count(store, record)
                for chore in self._examine(store, record, ids):
                    self._chores[chore.code, chore.remedy].append(chore)
            total = len(ids)
        self.stores[store.profile or store.identity] = total
        self.left_out += store.left_out

    def findings(self) -> list[dict[str, Any]]:
        return [
            {
                "code": code,
                "count": len(chores),
                "ids": [chore.name for chore in sorted(chores, key=lambda chore: chore.rank)],
                "remedy": remedy,
            }
            for (code, remedy), chores in sorted(self._chores.items())
        ]

    def _count(self, store: Source, record: Record) -> None:
        for heading, group in store.format.groups(record).items():
            self.groups[heading][group] += 1

    def _examine(self, store: Source, record: Record, ids: Container[str]) -> Iterator[Chore]:
        yield from store.format.chores(record, ids=ids, now=self._now)
        for part in store.format.memories(record, now=self._now):
            flags = {"not-text": isinstance(part, Unfit)}
            if isinstance(part, Memory):
                self.memories += 1
                oversized = len(part.text.encode()) > MAX_CONTENT_BYTES
                flags = {"expired": part.expired, "private": part.private, "oversized": oversized}
            yield from (Chore(code, _REMEDIES[code], part.name) for code, on in flags.items() if on)
