"""An Agent Memory profile, through Cloudflare's API or through the Worker."""

import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import islice

from memadmin.base.errors import Temporary
from memadmin.base.times import parse_time
from memadmin.kinds.agent_memory.format import AGENT_MEMORY
from memadmin.kinds.store import (
    Erasing,
    Hiding,
    Listed,
    ListOptions,
    Rejected,
    Scan,
    Store,
    Stored,
    Unanswered,
)
from memadmin.model.overview import Overview
from memadmin.model.record import Label, Layout, Record
from memadmin.model.traits import Traits
from memadmin.net.memories import Declined, Entry, ProfileApi, every_entry
from memadmin.net.transport import NoAnswer

_CACHE_CHARACTERS = 4_000_000
_TRIES_BEFORE_LISTING = 2
_HIDDEN_HISTORY = (
    "Agent Memory keeps a hidden history of facts that newer ones replaced, and no listing "
    "shows it. Only deleting the whole session or profile removes that history."
)


class AgentMemoryStore(Store):
    format = AGENT_MEMORY
    batch_size = 1
    traits = Traits(
        assigns_ids=True,
        safe_to_resend=False,
        listing_may_lag=True,
        hides_older=True,
        remote=True,
        parallel=True,
        lists_labels=True,
    )

    def __init__(
        self,
        api: ProfileApi,
        *,
        profile: str | None,
        read_twice: bool = False,
        only_sessions: Callable[[str], bool] | None = None,
    ) -> None:
        """With `read_twice`, records are cached until the next listing, if they are few.

        With `only_sessions`, listings leave out the memories of every other session.
        """
        # The number of memories in each session at the last listing, selected or not. The empty
        # string stands for no session.
        self.sessions: Counter[str] = Counter()
        self._only_sessions = only_sessions
        self.profile = profile
        self.hiding = Hiding(_can_hide, self.recall)
        self.erasing = Erasing(out_of_reach=lambda: [_HIDDEN_HISTORY])
        self._api = api
        self._cache_size = _CACHE_CHARACTERS if read_twice else 0
        self._cache: dict[str, Record] = {}
        self._cache_room = self._cache_size
        self._listing_lock = threading.Lock()
        self._cached_listing: tuple[float, set[str]] | None = None  # when it began, and its ids
        self._listing_failure: tuple[float, Temporary] | None = None

    @property
    def identity(self) -> str:
        return self._api.identity

    def _scan(self, options: ListOptions) -> Scan:
        """In order, the oldest memory is first, whatever order the service gives."""
        entries = self._list_with_times()
        for created, listed, session in sorted(entries) if options.in_order else entries:
            if options.with_labels:
                label = Label(listed.id, session or None, datetime.fromtimestamp(created, UTC))
                yield listed._replace(label=label)
            else:
                yield listed
        return Overview()

    def summaries(self) -> Iterator[Record]:
        return (Record(entry["id"], "", entry) for entry in self._entries())

    def read(self, ids: Sequence[str]) -> Iterator[Record]:
        return (record for each in ids if (record := self._cache.get(each) or self._read(each)))

    def content_hash(self, record: Record) -> bytes:
        return self.format.content_hash(record.id, record.fields)

    def recall(self, record_id: str, tries: int | None) -> Record | None:
        attempts = islice(self._api.transport.attempts(), tries)
        return next(filter(None, (self._get(record_id) for _ in attempts)), None)

    def prepare(self, layout: Layout) -> None:
        """The service makes a profile when it gets its first memory."""

    def write(self, records: Sequence[Record]) -> Iterator[Stored | Rejected | Unanswered]:
        return map(self._remember, records)

    def replace(
        self, records: Sequence[Record], *, only_if: Callable[[Record], bool]
    ) -> Iterator[Rejected]:
        return (Rejected("a memory cannot be edited") for _ in records)

    def delete(self, ids: Sequence[str], *, only_if: Callable[[Record], bool]) -> Iterator[bool]:
        """Delete the memories. They cannot be edited, so `only_if` has nothing to check."""
        for memory_id in ids:
            try:
                yield self._api.delete(memory_id)
            except NoAnswer:
                yield False  # it may have happened
                raise

    def _entries(self) -> Iterator[Entry]:
        """Yield the service's listing, which has every field but the content."""
        return every_entry(self._api.page, key="id")

    def _list_with_times(self) -> Iterator[tuple[float, Listed, str]]:
        self._cache, self._cache_room, self._cached_listing = {}, self._cache_size, None
        self.sessions = Counter()
        for entry in self._entries():
            session = str(entry.get("sessionId") or "")
            self.sessions[session] += 1
            if self._only_sessions and not self._only_sessions(session):
                continue
            created, updated = parse_time(entry.get("createdAt")), entry.get("updatedAt")
            if not created or not isinstance(updated, str):
                raise NoAnswer(self._api.transport.host, "a listed memory lacks its times")
            yield created.timestamp(), Listed(entry["id"], updated), sys.intern(session)

    def _read(self, memory_id: str) -> Record | None:
        """Read a memory, or return None if it is gone.

        The service answers 500 both when it fails and for an unknown id. Only a listing tells
        which.
        """
        for attempt in self._api.transport.attempts():
            if record := self._get(memory_id):
                self._cache_room -= len(record.fields["content"]) + 1000
                if self._cache_room > 0:
                    self._cache[memory_id] = record
                else:  # caching a small part of a large profile would save little
                    self._cache = {}
                return record
            if attempt == _TRIES_BEFORE_LISTING and not self._is_listed(memory_id):
                return None
        if self._is_listed(memory_id):
            raise NoAnswer(self._api.transport.host, f"{memory_id} is listed but cannot be read")
        return None

    def _is_listed(self, memory_id: str) -> bool:
        """Whether the service still lists the memory.

        Threads that ask at the same time share one listing, or its failure. An id that an earlier
        listing lacked needs no new listing, because ids are never used again.
        """
        asked = time.monotonic()
        with self._listing_lock:
            if self._listing_failure and self._listing_failure[0] > asked:
                raise self._listing_failure[1]
            if self._cached_listing is None or (
                self._cached_listing[0] < asked and memory_id in self._cached_listing[1]
            ):
                try:
                    self._cached_listing = (
                        time.monotonic(),
                        {entry["id"] for entry in self._entries()},
                    )
                except Temporary as failure:
                    self._listing_failure = time.monotonic(), failure
                    raise
            return memory_id in self._cached_listing[1]

    def _get(self, memory_id: str) -> Record | None:
        fields = self._api.get(memory_id)
        if fields is None:
            return None
        record = self._record(fields)
        if record is None or record.id != memory_id:
            raise NoAnswer(self._api.transport.host, f"the reply for {memory_id} is malformed")
        return record

    def _remember(self, record: Record) -> Stored | Rejected | Unanswered:
        try:
            echo = self._api.remember(record.fields["content"], record.fields.get("sessionId"))
        except NoAnswer as no_answer:
            return Unanswered(no_answer.message)
        if isinstance(echo, Declined):
            return Rejected(echo.reason)
        stored = self._record(echo)
        return Stored(stored) if stored else Unanswered("the reply does not hold the memory")

    def _record(self, fields: object) -> Record | None:
        if not isinstance(fields, dict) or not self.format.is_valid("", fields):
            return None
        match fields:
            case {"id": str(memory_id), "updatedAt": str(version)}:
                return Record(sys.intern(memory_id), version, fields)
        return None


def _can_hide(record: Record) -> bool:
    return record.fields.get("type") not in ("event", "task")
