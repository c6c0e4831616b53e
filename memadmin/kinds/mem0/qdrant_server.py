"""A Mem0 collection on a Qdrant server, through Qdrant's own client."""

import json
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import urlsplit

from qdrant_client import QdrantClient, models
from qdrant_client.common.client_exceptions import ResourceExhaustedResponse
from qdrant_client.http.exceptions import ResponseHandlingException, UnexpectedResponse

from memadmin.base import endpoints
from memadmin.base.errors import MemadminError, Temporary
from memadmin.base.javascript import stringify, well_formed
from memadmin.config import variables
from memadmin.kinds.mem0 import collections
from memadmin.kinds.mem0.collections import Collection
from memadmin.kinds.mem0.format import MEM0
from memadmin.kinds.shared.vectors.tables import ROWS_TO_SAMPLE, Commit, Outcome, not_understood
from memadmin.kinds.store import Unanswered
from memadmin.model import vectors
from memadmin.model.record import Fields, Layout, Record

KEY_VARIABLE = "MEMADMIN_QDRANT_API_KEY"

_USUAL_PORT = 6333
_POINTS_IN_A_REQUEST = 200
_BYTES_IN_A_REQUEST = 8 << 20  # the server takes 32 MB unless it is told otherwise
_BYTES_OF_A_NUMBER = 24  # as JSON
_FILTERED_KEYS = ("user_id", "agent_id", "run_id", "actor_id")  # Mem0 indexes these


class Server:
    def __init__(self, address: str, *, timeout: float) -> None:
        key = variables.optional(KEY_VARIABLE)
        if key:
            key = variables.required(KEY_VARIABLE, purpose="the Qdrant server's key")
            key = endpoints.header_secret(key, what=KEY_VARIABLE)
        url = urlsplit(endpoints.base_url(address, what="the Qdrant URL", sends_secret=bool(key)))
        port = urlsplit(address.strip()).port or _USUAL_PORT  # as for Mem0
        self.url = url._replace(netloc=f"{url.netloc.removesuffix(f':{port}')}:{port}").geturl()
        with warnings.catch_warnings(action="ignore"):  # of a key over HTTP, to this machine
            self.client = QdrantClient(
                url=self.url, api_key=key, timeout=math.ceil(timeout), check_compatibility=False
            )

    def collection_names(self) -> list[str]:
        with self.explained():
            return [each.name for each in self.client.get_collections().collections]

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Leave out the reply's text, since it may quote a memory."""
        try:
            yield
        except (ResponseHandlingException, ResourceExhaustedResponse):
            raise self._unavailable("gave no usable answer") from None
        except UnexpectedResponse as error:
            status = error.status_code or 0
            if status >= 500 or status in (408, 429):
                raise self._unavailable(f"answered {status}") from None
            message = f"the Qdrant server at {self.url} answered {status}"
            if status in (401, 403):
                hint = f"Put a key that may do this in {KEY_VARIABLE}."
                raise MemadminError(message, code="qdrant-refused", hint=hint) from None
            hint = "Check the URL, and read the server's log."
            raise MemadminError(message, code="database-error", hint=hint) from None

    def _unavailable(self, problem: str) -> Temporary:
        return Temporary(
            f"the Qdrant server at {self.url} {problem}",
            code="unavailable",
            hint="Check the URL, and that the server is running. Then run this again to resume.",
        )


class ServerCollection(Collection):
    """Qdrant has no snapshot to read from, and no transactions. Changes are sent when one ends."""

    def __init__(self, server: Server, name: str, existing: Sequence[str]) -> None:
        self._server, self._client = server, server.client
        self._name = name
        self._existing = existing
        self.identity = f"mem0-qdrant:{server.url}#{name}"
        self.left_out = collections.left_out(name, existing)
        self._to_put: list[Record] = []
        self._to_delete: set[str] = set()
        self.layout = self._read_layout() if name in existing else {}

    def open_entities(self) -> Collection:
        return ServerCollection(self._server, collections.entities_of(self._name), self._existing)

    def scan(self, partition: str | None, *, holds_snapshot: bool = False) -> Iterator[Record]:
        return self._scroll(with_vectors=False)

    def fetch(self, ids: Sequence[str]) -> list[Record]:
        return list(map(self._record, self._retrieve(ids, whole=True)))

    def sample(self, most: int) -> list[Record]:
        if not self.layout:
            return []
        with self._server.explained():
            points, _ = self._client.scroll(self._name, limit=most, with_vectors=True)
        return [row for row in map(self._record, points) if row.fields["vectors"]]

    def ids_without_a_vector(self) -> list[str]:
        has_none = models.Filter(must_not=[models.HasVectorCondition(has_vector="")])
        return [row.id for row in self._scroll(with_vectors=False, only=has_none)]

    def has_keyword_vectors(self) -> bool:
        return any("bm25" in row.fields for row in self.sample(ROWS_TO_SAMPLE))

    def takes_keyword_vectors(self, layout: Layout) -> bool:
        return bool((self.layout or layout).get("bm25", True))

    def obstacle(self, record: Record) -> str | None:
        text = json.dumps(record.fields["payload"], ensure_ascii=False)
        if well_formed(text) != text:
            return "it holds half of a character, which Qdrant refuses"
        return None

    def create(self, layout: Layout) -> None:
        if self.layout:
            return
        size = layout.get("dimensions") or collections.DEFAULT_DIMENSIONS
        distance = models.Distance(layout.get("distance", "Cosine"))
        keywords = {"bm25": models.SparseVectorParams(modifier=models.Modifier.IDF)}
        with self._server.explained():
            self._client.create_collection(
                self._name,
                vectors_config=models.VectorParams(size=size, distance=distance),
                sparse_vectors_config=keywords if self.takes_keyword_vectors(layout) else None,
            )
            for key in _FILTERED_KEYS:
                self._client.create_payload_index(self._name, key, models.PayloadSchemaType.KEYWORD)
        self.layout = self._read_layout()

    def outcomes(self, records: Sequence[Record], commit: Commit) -> Iterator[Outcome]:
        try:
            outcomes = commit(records)
        except MemadminError as error:  # earlier requests of the batch may have been carried out
            yield from [Unanswered(error.message)] * len(records)
            raise
        yield from outcomes

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """A point that is removed and inserted again is only overwritten, so it is never lost."""
        self._to_put, self._to_delete = [], set()
        yield
        with self._server.explained():
            for batch in _in_requests(self._to_put):
                self._client.upsert(self._name, list(map(self._point, batch)), wait=True)
            if gone := sorted(self._to_delete - {record.id for record in self._to_put}):
                self._client.delete(self._name, models.PointIdsList(points=gone), wait=True)

    def insert(self, records: Sequence[Record]) -> set[str]:
        unknown = [record.id for record in records if record.id not in self._to_delete]
        taken = {str(point.id) for point in self._retrieve(unknown, whole=False)}
        free = [record for record in records if record.id not in taken]
        self._to_put += free
        return {record.id for record in free}

    def remove(self, ids: Sequence[str]) -> None:
        self._to_delete.update(ids)

    def out_of_reach(self) -> Iterator[str]:
        yield (
            "Qdrant keeps deleted points in its files until it next optimises the collection. Its "
            "write-ahead log and snapshots may hold them for longer."
        )

    def close(self) -> None:
        self._client.close()

    def _read_layout(self) -> Layout:
        with self._server.explained():
            settings = self._client.get_collection(self._name).config.params
        return collections.qdrant_layout(settings.model_dump(mode="json"), where=self.identity)

    def _scroll(self, *, with_vectors: bool, only: models.Filter | None = None) -> Iterator[Record]:
        offset = None
        while self.layout:
            with self._server.explained():
                points, offset = self._client.scroll(
                    self._name,
                    scroll_filter=only,
                    limit=_POINTS_IN_A_REQUEST,
                    offset=offset,
                    with_vectors=with_vectors,
                )
            yield from map(self._record, points)
            if offset is None:
                return

    def _retrieve(self, ids: Sequence[str], *, whole: bool) -> Iterator[models.Record]:
        for start in range(0, len(ids), _POINTS_IN_A_REQUEST):
            some = ids[start : start + _POINTS_IN_A_REQUEST]
            with self._server.explained():
                points = self._client.retrieve(
                    self._name, some, with_payload=whole, with_vectors=whole
                )
            yield from points

    def _record(self, point: models.Record) -> Record:
        found = point.vector or {}
        named: Fields = dict(found) if isinstance(found, dict) else {"": found}
        fields: Fields = {"payload": point.payload}
        if sparse := named.pop("bm25", None):
            fields["bm25"] = {"indices": sparse.indices, "values": sparse.values}
        dense = {name: each for name, each in named.items() if each}
        are_numbers = all(isinstance(each, list) for each in dense.values())
        if are_numbers:
            fields["vectors"] = {name: vectors.from_numbers(each) for name, each in dense.items()}
        if not MEM0.is_valid(str(point.id), fields):
            why = "it needs a UUID, text under `data`, and no vectors but Mem0's"
            raise not_understood(f"the point {point.id} of {self.identity}", why)
        return MEM0.record(str(point.id), fields)

    def _point(self, record: Record) -> models.PointStruct:
        fields = record.fields
        named = {name: list(vectors.to_numbers(each)) for name, each in fields["vectors"].items()}
        if "bm25" in fields and self.takes_keyword_vectors(self.layout):
            named["bm25"] = models.SparseVector(**fields["bm25"])
        return models.PointStruct(id=record.id, vector=named, payload=fields["payload"])


def open_collection(url: str, named: str | None, *, may_create: bool, timeout: float) -> Collection:
    server = Server(url, timeout=timeout)
    try:
        existing = server.collection_names()
        name = collections.choose(named, existing, where=server.url, may_create=may_create)
        return ServerCollection(server, name, existing)
    except BaseException:
        server.client.close()
        raise


def _in_requests(records: Sequence[Record]) -> Iterator[Sequence[Record]]:
    start = size = 0
    for end, record in enumerate(records, start=1):
        numbers = sum(map(vectors.dimensions, record.fields["vectors"].values()))
        size += len(stringify(record.fields["payload"])) + numbers * _BYTES_OF_A_NUMBER
        if size >= _BYTES_IN_A_REQUEST or end == len(records):
            yield records[start:end]
            start, size = end, 0
