"""An Agent Memory profile, through Cloudflare's API or through the Worker."""

import sys
import threading
import time
from collections.abc import Iterator, Sequence
from itertools import islice

from memadmin.base.errors import Temporary
from memadmin.base.times import parse_time
from memadmin.formats.base import Record
from memadmin.formats.catalogue import AGENT_MEMORY
from memadmin.net.memories import Declined, Entry, ProfileApi, every_entry
from memadmin.net.transport import NoAnswer
from memadmin.stores.base import HidingStore, Rejected, Stored, Stub, Unanswered, WriteOutcome

_KEPT_CHARACTERS = 4_000_000
_TRIES_BEFORE_DOUBT = 2


class AgentMemoryStore(HidingStore):
    format = AGENT_MEMORY
    batch_size = 1
    remote = True

    def __init__(self, api: ProfileApi, *, profile: str | None, read_twice: bool = False) -> None:
        """With `read_twice`, some records are kept in memory until the next listing."""
        self.profile = profile
        self._api = api
        self._budget = _KEPT_CHARACTERS if read_twice else 0
        self._kept: dict[str, Record] = {}
        self._room = self._budget
        self._telling = threading.Lock()
        self._told: tuple[float, set[str]] | None = None
        self._untold: tuple[float, Temporary] | None = None

    @property
    def identity(self) -> str:
        return self._api.identity

    def entries(self) -> Iterator[Entry]:
        """The listing as the service gives it: every field but the content."""
        return every_entry(self._api.page, key="id")

    def listing(self) -> Iterator[Stub]:
        """Oldest first, whatever order the service gives."""
        return (stub for _, stub in sorted(self._dated_stubs()))

    def glance(self) -> Iterator[Stub]:
        return (stub for _, stub in self._dated_stubs())

    def read(self, ids: Sequence[str]) -> list[Record]:
        return [record for each in ids if (record := self._kept.get(each) or self._read(each))]

    def recall(self, record_id: str, *, tries: int | None) -> Record | None:
        attempts = islice(self._api.transport.attempts(), tries)
        return next(filter(None, (self._get(record_id) for _ in attempts)), None)

    def can_be_hidden(self, record: Record) -> bool:
        return record.fields.get("type") not in ("event", "task")

    def write(self, records: Sequence[Record]) -> list[WriteOutcome]:
        return [self._remember(record) for record in records]

    def delete(self, record_id: str) -> bool:
        return self._api.delete(record_id)

    def _dated_stubs(self) -> Iterator[tuple[float, Stub]]:
        self._kept, self._room, self._told = {}, self._budget, None
        for entry in self.entries():
            created, updated = parse_time(entry.get("createdAt")), entry.get("updatedAt")
            if not created or not isinstance(updated, str):
                raise NoAnswer(self._api.transport.host, "a listed memory lacks its times")
            yield created.timestamp(), Stub(entry["id"], updated)

    def _read(self, memory_id: str) -> Record | None:
        """The service answers 500 both when it fails and for an unknown id, so list to tell."""
        for attempt in self._api.transport.attempts():
            if record := self._get(memory_id):
                self._room -= len(record.fields["content"]) + 1000
                if self._room > 0:
                    self._kept[memory_id] = record
                return record
            if attempt == _TRIES_BEFORE_DOUBT and not self._is_listed(memory_id):
                return None
        if self._is_listed(memory_id):
            raise NoAnswer(self._api.transport.host, f"{memory_id} is listed but cannot be read")
        return None

    def _is_listed(self, memory_id: str) -> bool:
        """Threads that ask together share a listing, or its failure. What has gone stays gone."""
        asked = time.monotonic()
        with self._telling:
            if self._untold and self._untold[0] > asked:
                raise self._untold[1]
            if self._told is None or (self._told[0] < asked and memory_id in self._told[1]):
                try:
                    self._told = time.monotonic(), {entry["id"] for entry in self.entries()}
                except Temporary as failure:
                    self._untold = time.monotonic(), failure
                    raise
            return memory_id in self._told[1]

    def _get(self, memory_id: str) -> Record | None:
        fields = self._api.get(memory_id)
        if fields is None:
            return None
        record = self._record(fields)
        if record is None or record.id != memory_id:
            raise NoAnswer(self._api.transport.host, f"the reply for {memory_id} is malformed")
        return record

    def _remember(self, record: Record) -> WriteOutcome:
        try:
            echo = self._api.remember(record.fields["content"], record.fields.get("sessionId"))
        except NoAnswer as silence:
            return Unanswered(silence.message)
        if isinstance(echo, Declined):
            return Rejected(echo.reason)
        stored = self._record(echo)
        return Stored(stored) if stored else Unanswered("the reply does not hold the memory")

    def _record(self, fields: object) -> Record | None:
        if not isinstance(fields, dict) or not self.format.is_sound("", fields):
            return None
        match fields:
            case {"id": str(memory_id), "updatedAt": str(version)}:
                return Record(sys.intern(memory_id), version, fields)
        return None
