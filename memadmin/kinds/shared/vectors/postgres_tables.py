"""What Mem0's and LangGraph's tables in PostgreSQL share: snapshots, transactions and pgvector."""

import json
import re
import struct
from abc import abstractmethod
from array import array
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, NamedTuple, cast

import psycopg
from psycopg import pq
from psycopg.adapt import Dumper
from psycopg.sql import Composed

from memadmin.base.errors import Refused
from memadmin.kinds.shared import postgres
from memadmin.kinds.shared.vectors.tables import Commit, Outcome, VectorTables
from memadmin.model import vectors
from memadmin.model.record import Record

Query = str | Composed
Row = tuple[Any, ...]

# In JSON text: an escaped NUL, or half of a character. An escaped backslash is matched so that what
# follows it is not taken for an escape.
_ESCAPES = re.compile(r"\\\\|(\\u0000|[\ud800-\udfff])")
_COLUMNS = """
SELECT attname, format_type(atttypid, NULL), atttypmod FROM pg_attribute
WHERE attrelid = to_regclass(quote_ident(%s)) AND attnum > 0 AND NOT attisdropped
"""
# The programs name no schema, so they use the first such table along the search path.
_SCHEMA = """
SELECT coalesce((
    SELECT nspname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE pg_class.oid = to_regclass(quote_ident(%s))
), current_schema())
"""


class Column(NamedTuple):
    type: str
    modifier: int  # for a vector, its dimensions


class Vector(NamedTuple):
    """A parameter for `%b::vector`. The binary form is exact, and much quicker than text."""

    encoded: str


class _VectorDumper(Dumper):
    format = pq.Format.BINARY

    def dump(self, obj: Vector) -> bytes:
        data = vectors.to_bytes(obj.encoded)
        return struct.pack(">HH", len(data) // 4, 0) + _other_byte_order(data)


class PostgresTables(VectorTables):
    def __init__(self, variable: str, *, timeout: float) -> None:
        purpose = f"the PostgreSQL URL of {self.format.program}'s database"
        self._db = postgres.connect(variable, purpose=purpose, timeout=timeout)
        self._db.adapters.register_dumper(Vector, _VectorDumper)
        self._is_writing = False
        self.identity = postgres.database_of(self._db)
        try:
            with self._explained():
                self._db.execute(postgres.SESSION)
                self._find_tables()
        except BaseException:
            self.close()
            raise

    @abstractmethod
    def _find_tables(self) -> None:
        """Set the identity and the layout, or raise an error."""

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._explained():
            self._db.rollback()  # ends a snapshot
            with self._db.transaction():
                self._is_writing = True
                try:
                    yield
                finally:
                    self._is_writing = False

    def outcomes(self, records: Sequence[Record], commit: Commit) -> Iterator[Outcome]:
        return postgres.outcomes_of(records, commit)

    def obstacle(self, record: Record) -> str | None:
        others = {name: value for name, value in record.fields.items() if name != "vectors"}
        if any(_ESCAPES.findall(json.dumps(others, ensure_ascii=False))):
            return "it holds NUL or half of a character, which PostgreSQL refuses"
        return None

    def objections_to_vectors(self) -> Iterator[Refused]:
        if not self._value(postgres.HAS_PGVECTOR):
            yield Refused(
                f"the rows need vectors, and this role cannot use pgvector in {self.identity}",
                code="embeddings-do-not-fit",
                hint="Install it on the server, and have a superuser run CREATE EXTENSION vector "
                "in a schema on this role's search_path.",
            )

    def out_of_reach(self) -> Iterator[str]:
        yield (
            "PostgreSQL keeps deleted rows in its files until it reuses their space. To remove "
            "them now, run VACUUM FULL on the store's tables. Its write-ahead log, replicas and "
            "backups may hold them for longer."
        )

    def close(self) -> None:
        self._db.close()

    def _snapshot_rows(
        self, query: Query, values: Sequence[object], *, hold: bool
    ) -> Iterator[Row]:
        """Yield rows one by one from a new snapshot, which ends with them unless it is held."""
        with self._explained():
            self._db.rollback()
            self._db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            stream = self._db.cursor().stream(query, values)
            try:
                with closing(cast(Generator[Row, None, None], stream)) as rows:
                    yield from rows
            finally:
                if not (hold or self._db.closed):
                    self._db.rollback()

    def _rows(self, query: Query, *values: object) -> list[Row]:
        with self._explained():
            return self._db.execute(query, values or None, binary=True).fetchall()

    def _value(self, query: Query, *values: object) -> object:
        return self._rows(query, *values)[0][0]

    def _write_each(self, query: Query, rows: Sequence[Row]) -> list[Row]:
        """Run a statement for each row, without waiting in between, and give what they return."""
        if not rows:
            return []
        with self._db.cursor() as cursor:
            cursor.executemany(query, rows, returning=True)
            returned = cursor.fetchall()
            while cursor.nextset():
                returned += cursor.fetchall()
        return returned

    def _columns(self, table: str) -> dict[str, Column]:
        found = self._rows(_COLUMNS, table)
        return {name: Column(kind.rpartition(".")[2], size) for name, kind, size in found}

    def _schema_of(self, table: str) -> str:
        return str(self._value(_SCHEMA, table) or "not found")

    def _add_pgvector(self) -> None:
        self._db.execute("CREATE EXTENSION IF NOT EXISTS vector")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise postgres.explain(error, self.identity) from None


def vector_from(sent: bytes) -> str:
    """Decode the result of `vector_send`."""
    return vectors.from_bytes(_other_byte_order(sent[4:]))


def _other_byte_order(data: bytes) -> bytes:
    numbers = array("f", data)
    numbers.byteswap()
    return numbers.tobytes()
