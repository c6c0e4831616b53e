"""A Mem0 or LangGraph store: the rules that hold whichever database keeps the rows."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from memadmin.base import times
from memadmin.kinds.opening import Opening
from memadmin.kinds.shared.vectors import embedding
from memadmin.kinds.shared.vectors.examples import Examples
from memadmin.kinds.shared.vectors.format import VectorFormat
from memadmin.kinds.shared.vectors.tables import ROWS_TO_SAMPLE, Commit, Outcome, VectorTables
from memadmin.kinds.shared.vectors.write_check import WriteChecker
from memadmin.kinds.store import (
    BATCH_BYTES,
    CHANGED_MEANWHILE,
    Erasing,
    Erasure,
    Listed,
    ListOptions,
    Rejected,
    Scan,
    Source,
    Store,
    Stored,
    Trace,
    Vectors,
    WriteCheck,
    Writes,
)
from memadmin.model import vectors
from memadmin.model.format import Problem, Site
from memadmin.model.overview import Overview
from memadmin.model.record import Layout, Record, digest

if TYPE_CHECKING:
    from memadmin.net.embeddings import Embedder

_ORDINARY_ROW_BYTES = 8192  # with its vector
_BYTES_TO_KEEP = 24 << 20
_OVERHEAD_BYTES = 1500  # of the objects that make up a row
_ID_TAKEN = "its id is in use"


class VectorStore(Store):
    format: VectorFormat
    batch_size = 2000  # ids are random, so each commit rewrites much of the index: make them few

    def __init__(
        self,
        tables: VectorTables,
        partition: str | None,
        embedder: "Embedder | None",
        *,
        is_read_only: bool,
    ) -> None:
        """With an `embedder`, every row that is written gets its vectors from it."""
        self.format = tables.format
        self.path = tables.path
        self.exists = bool(tables.layout)
        self.takes_only_some = partition is not None
        self.partition = partition
        self.vectors = Vectors(
            tables.identity,
            partition,
            self.format.partition_word,
            layout=lambda: tables.layout,
            embeds=embedder is not None,
            ids_without_a_vector=self._ids_without_a_vector,
            count_as_changed=self._count_as_changed,
            overlaps=self._overlaps,
            read_anywhere=tables.fetch,
        )
        self.erasing = Erasing(tables.out_of_reach, tables.wipe_deleted, traces=self._traces)
        self._tables = tables
        self._embedder = embedder
        self._source_layout: Layout = {}
        self._large_rows: dict[str, int] = {}  # the size of each, by its id
        self._first_ids: dict[str, list[str]] = {}  # of each partition, in the last listing
        # A copy reads a row to screen it, and again to write it. Those that fit are decoded once.
        self._read_since_listing: dict[str, Record] = {}
        self._most_to_keep = _BYTES_TO_KEEP if is_read_only else 0
        self._bytes_kept = 0
        self._checker = WriteChecker(tables, partition, embedder)
        self._examples = Examples(tables, partition)
        self._wrong_vectors: dict[str, bytes] = {}  # see `Vectors.count_as_changed`

    @property
    def identity(self) -> str:
        partition = f" ({self.format.partition_word} {self.partition})" if self.partition else ""
        return self._tables.identity + partition

    def _scan(self, options: ListOptions) -> Scan:
        self._read_since_listing, self._bytes_kept = {}, 0
        wrong = {row.id: self.content_hash(row) for row in self.read(list(self._wrong_vectors))}
        self._large_rows, self._first_ids = {}, {}
        for record in self._tables.scan(self.partition, holds_snapshot=options.holds_snapshot):
            if self.partition is None or self.format.is_in(record, self.partition):
                first = self._first_ids.setdefault(self.format.partition_of(record), [])
                if len(first) < ROWS_TO_SAMPLE:
                    first.append(record.id)
                if (size := record.size()) > _ORDINARY_ROW_BYTES:
                    self._large_rows[record.id] = size
                content_hash = wrong.get(record.id) or bytes.fromhex(record.version)
                yield Listed(record.id, record.version, content_hash)
        # A user or namespace with no rows has no layout, so that it counts as missing.
        layout = {} if self.partition and not self._first_ids else self._tables.layout
        return Overview(layout, self._tables.left_out)

    def read(self, ids: Sequence[str]) -> Iterator[Record]:
        start = size = 0
        for end, record_id in enumerate(ids, start=1):
            size += self._large_rows.get(record_id, _ORDINARY_ROW_BYTES)
            if size >= BATCH_BYTES or end == len(ids):
                found = self._kept_or_fetched(ids[start:end])
                yield from (found[each] for each in ids[start:end] if each in found)
                start, size = end, 0

    def _kept_or_fetched(self, ids: Sequence[str]) -> Mapping[str, Record]:
        kept = self._read_since_listing
        missing = [each for each in ids if each not in kept]
        fetched = self._fetch(missing) if missing else {}
        if self._bytes_kept < self._most_to_keep:
            self._bytes_kept += sum(row.size() + _OVERHEAD_BYTES for row in fetched.values())
            kept |= fetched
        return ChainMap(kept, fetched)

    def content_hash(self, record: Record) -> bytes:
        wrong = self._wrong_vectors.get(record.id)
        if wrong and wrong == _hash_with_vectors(record):
            return wrong
        return super().content_hash(record)

    def _count_as_changed(self, ids: Sequence[str]) -> None:
        self._wrong_vectors = {row.id: _hash_with_vectors(row) for row in self.read(ids)}

    def _ids_without_a_vector(self) -> list[str]:
        return self._tables.ids_without_a_vector() if self._tables.layout else []

    def _overlaps(self, other: Source) -> bool | None:
        if not other.vectors:
            return None
        if self._tables.identity == other.vectors.tables:
            ours, theirs = self.partition, other.vectors.partition
            return not (ours and theirs) or self.format.partitions_overlap(ours, theirs)
        return False if self.path and self.path == other.path else None  # two Qdrant collections

    def _traces(self, erasure: Erasure) -> Iterable[Trace]:
        if self.partition and erasure.owner not in (None, self.partition):
            return ()  # the address names one user, and --user-id another
        return self._tables.traces(erasure._replace(owner=self.partition or erasure.owner))

    def problems(self) -> Iterable[Problem]:
        yield from self._tables.problems()
        if self.format.vectors_are_optional and self.format.has_index(self._tables.layout):
            remedy = (
                "These have no vector, so a search with a query never finds them. If they should "
                "have one, save each again, or copy the store to a new one with --embed-url."
            )
            for row in self.read(self._ids_without_a_vector()):
                yield Problem("no-vector", remedy, row.id)

    @property
    def site(self) -> Site:
        return Site(self.format, self.partition)

    def close(self) -> None:
        self._tables.close()

    # Before writing

    def check_writes(self, writes: Writes) -> WriteCheck:
        self._source_layout = writes.layout
        return self._checker.check(writes, self._first_ids)

    def before_writing(self) -> None:
        self._checker.before_writing()

    def obstacle(self, record: Record) -> str | None:
        if self.partition and not self.format.is_in(record, self.partition):
            return (
                f"it is not in the {self.format.partition_word} {self.partition}; "
                "`store sync` can move it there"
            )
        return self._tables.obstacle(record)

    # Writing

    def prepare(self, layout: Layout) -> None:
        """Create the tables. With a model, `write` does so once it knows the vector size."""
        self._source_layout = layout
        if layout and not self._embedder:
            self._tables.create(layout)

    def write(self, records: Sequence[Record]) -> Iterator[Outcome]:
        def insert(some: Sequence[Record]) -> list[Stored | Rejected]:
            with self._tables.transaction():
                inserted = self._tables.insert(some)
            return [Stored(r) if r.id in inserted else Rejected(_ID_TAKEN) for r in some]

        return self._embed_and_commit(records, insert, replaced={})

    def replace(
        self, records: Sequence[Record], *, only_if: Callable[[Record], bool]
    ) -> Iterator[Outcome]:
        def overwrite(some: Sequence[Record]) -> list[Stored | Rejected]:
            with self._tables.transaction():
                removed = self._remove([record.id for record in some], only_if)
                self._tables.insert([record for record in some if record.id in removed])
            return [Stored(r) if r.id in removed else Rejected(CHANGED_MEANWHILE) for r in some]

        replaced = self._fetch([record.id for record in records]) if self._embedder else {}
        return self._embed_and_commit(records, overwrite, replaced=replaced)

    def delete(self, ids: Sequence[str], *, only_if: Callable[[Record], bool]) -> Iterator[bool]:
        with self._tables.transaction():
            removed = self._remove(ids, only_if)
        yield from (record_id in removed for record_id in ids)

    def _embed_and_commit(
        self,
        records: Sequence[Record],
        commit: Commit,
        *,
        replaced: Mapping[str, Record],
    ) -> Iterator[Outcome]:
        """Embed first, so that no transaction is open while the endpoint works."""
        rows = self._with_times_and_vectors(records, replaced)
        sizes = (vectors.dimensions(v) for row in rows for v in row.fields["vectors"].values())
        size = next(sizes, None)
        self._tables.create(
            self._source_layout | ({"indexed": True, "dimensions": size} if size else {})
        )
        reasons = [self._reason_to_reject(row) for row in rows]
        fit = [row for row, reason in zip(rows, reasons, strict=True) if reason is None]
        outcomes = self._tables.outcomes(fit, commit)
        for reason in reasons:
            yield Rejected(reason) if reason else next(outcomes)
        yield from outcomes  # this yields nothing, but raises if the connection was lost

    def _with_times_and_vectors(
        self, records: Sequence[Record], replaced: Mapping[str, Record]
    ) -> list[Record]:
        """Add the times and vectors that the records lack."""
        placed = [record for record in records if "vectors" not in record.fields]
        if placed and not self._embedder and self.format.has_index(self._tables.layout):
            raise self._checker.needs_a_model(len(placed))
        copies = list(filter(self.format.is_copy, placed))
        written = self.format.as_written(copies, self._examples.rows if copies else (), times.now())
        by_id = {each.id: each for each in written}
        rows = [by_id.get(record.id, record) for record in records]
        if self._embedder:
            names = self._examples.vector_names
            return embedding.with_new_vectors(
                rows, self.format, self._embedder, replaced=replaced, usual_names=names
            )
        return [Record(row.id, row.version, {"vectors": {}} | row.fields) for row in rows]

    def _reason_to_reject(self, row: Record) -> str | None:
        size = self._tables.layout.get("dimensions")
        if any(vectors.dimensions(vector) != size for vector in row.fields["vectors"].values()):
            return "its vector is not the same size as the target's"
        if self.partition and not self.format.is_in(row, self.partition):
            return self.obstacle(row)
        return None

    def _remove(self, ids: Sequence[str], only_if: Callable[[Record], bool]) -> set[str]:
        passed = [record.id for record in self._fetch(ids).values() if only_if(record)]
        self._tables.remove(passed)
        return set(passed)

    def _fetch(self, ids: Sequence[str]) -> dict[str, Record]:
        """Return the rows by id. One that has left this partition counts as gone."""
        return {
            record.id: record
            for record in self._tables.fetch(ids)
            if self.partition is None or self.format.is_in(record, self.partition)
        }


def open_vector_store(tables: VectorTables, partition: str | None, opening: Opening) -> VectorStore:
    """Return the store in those tables. A target embeds with the model that was named."""
    resources = opening.resources
    resources.callback(tables.close)
    url, model, embedder = resources.network.embed_url, resources.network.embed_model, None
    if url and model and opening.may_create:
        from memadmin.net.embeddings import Embedder

        embedder = Embedder(url, model, resources.settings)
        resources.callback(embedder.transport.close)
    return VectorStore(tables, partition, embedder, is_read_only=not opening.may_create)


def _hash_with_vectors(row: Record) -> bytes:
    return digest(repr((row.version, sorted(row.fields["vectors"].items()))).encode())
