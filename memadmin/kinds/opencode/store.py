"""OpenCode Memory's table in PostgreSQL."""

import math
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any, cast

import psycopg
from psycopg.rows import dict_row

from memadmin.base.errors import Refused
from memadmin.base.javascript import stringify
from memadmin.kinds.opencode import sql as statements
from memadmin.kinds.opencode.format import OPENCODE
from memadmin.kinds.opencode.rows import keyed_id, keyless_id
from memadmin.kinds.shared.postgres import (
    HAS_PGVECTOR,
    SESSION,
    Unstorable,
    connect,
    database_of,
    explain,
    outcomes_of,
)
from memadmin.kinds.store import (
    BATCH_BYTES,
    CHANGED_MEANWHILE,
    Erasing,
    Listed,
    ListOptions,
    Rejected,
    Scan,
    Store,
    Stored,
    Unanswered,
    WriteCheck,
    Writes,
    not_a_store,
)
from memadmin.model.memory import LeftOut
from memadmin.model.overview import Overview
from memadmin.model.record import Fields, Layout, Record

_ALWAYS_INDEXABLE = 50_000  # characters whose text-search vector cannot reach its 1 MiB limit
_ORDINARY_ROW_BYTES = 4096


class OpenCodeStore(Store):
    format = OPENCODE

    def __init__(self, variable: str, *, may_create: bool, timeout: float) -> None:
        self._db = connect(variable, purpose="OpenCode Memory's PostgreSQL URL", timeout=timeout)
        self.erasing = Erasing(self._out_of_reach)
        self._db.row_factory = dict_row
        self._numbers: dict[str, int] = {}
        self._large_rows: dict[int, int] = {}  # the size of each, by its number
        self._identity = "the database"
        try:
            with self._explained():
                self._find_table(may_create)
        except BaseException:
            self.close()
            raise

    @property
    def identity(self) -> str:
        return self._identity

    def _scan(self, options: ListOptions) -> Scan:
        """List from one snapshot, which ends with the listing unless it is to be held."""
        self._numbers, self._large_rows = {}, {}
        with self._explained():
            self._db.rollback()  # ends a snapshot that was held
            self._db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            self._read_columns()
            overview = self._read_overview()
            if self._columns:
                yield from self._list_rows()
            if not options.holds_snapshot:
                self._db.rollback()
        return overview

    def _list_rows(self) -> Iterator[Listed]:
        identical_rows: Counter[str] = Counter()
        query = statements.select(self._columns, embedding=False) + " ORDER BY id"
        # Row by row, so that large rows take little memory.
        with closing(cast(Generator[Fields, None, None], self._db.cursor().stream(query))) as rows:
            for row in map(_json_safe, rows):
                if (size := len(row["content"]) + len(row["metadata"])) > _ORDINARY_ROW_BYTES:
                    self._large_rows[row["id"]] = size
                if row["key"] is None:  # nothing stops two such rows from being identical
                    identical_rows[name := keyless_id(row)] += 1
                    record_id = f"{name}/{identical_rows[name]}"
                else:
                    record_id = keyed_id(row)
                self._numbers[record_id] = row["id"]
                yield Listed.of(self.format.record(record_id, row))

    def read(self, ids: Sequence[str]) -> Iterator[Record]:
        start = size = 0
        for end, record_id in enumerate(ids, start=1):
            size += self._large_rows.get(self._numbers[record_id], _ORDINARY_ROW_BYTES)
            if size >= BATCH_BYTES or end == len(ids):
                yield from self._read_together(ids[start:end])
                start, size = end, 0

    def _read_together(self, ids: Sequence[str]) -> list[Record]:
        query = statements.select(self._columns, embedding=True) + " WHERE id = ANY(%s)"
        with self._explained():
            found = self._db.execute(query, ([self._numbers[each] for each in ids],))
            rows = {row["id"]: _json_safe(row) for row in found}
        return [
            self.format.record(each, row)
            for each in ids
            if (row := rows.get(self._numbers[each])) and _still_has_id(row, each)
        ]

    def check_writes(self, writes: Writes) -> WriteCheck:
        return WriteCheck(list(self._objections(writes.layout)))

    def _objections(self, layout: Layout) -> Iterator[Refused]:
        if "dimensions" not in layout:
            return
        theirs, ours = layout["dimensions"], self._columns.get("embedding")
        with self._explained():
            has_pgvector = self._one(HAS_PGVECTOR)["available"]
        if ours not in (None, theirs):
            yield Refused(
                f"the source's embeddings have {theirs} dimensions, and the target's {ours}",
                code="embeddings-do-not-fit",
                hint="Use a database that has no agent_memories table yet.",
            )
        elif not has_pgvector:
            yield Refused(
                "the source has embeddings, and this role cannot use pgvector in the target",
                code="embeddings-do-not-fit",
                hint="Install it on the server, and have a superuser run CREATE EXTENSION vector "
                "in a schema on this role's search_path.",
            )

    def obstacle(self, record: Record) -> str | None:
        if len(record.fields["content"]) > _ALWAYS_INDEXABLE:
            try:
                with self._explained(), self._db.transaction():
                    self._db.execute(statements.TRY_INDEXING, (record.fields["content"],))
            except Unstorable:
                return "its text-search vector would be over PostgreSQL's 1 MiB"
        return None

    def prepare(self, layout: Layout) -> None:
        with self._transaction():
            if not self._columns:
                self._db.execute(statements.CREATE)
            elif not self._columns.keys() >= set(statements.LATER_COLUMNS):
                self._db.execute(statements.ADD_LATER_COLUMNS)
            if "dimensions" in layout and "embedding" not in self._columns:
                index = layout.get("embeddingIndex")
                self._db.execute(statements.add_embeddings(layout["dimensions"], index))
            self._db.execute(statements.ADVANCE_SEQUENCE, (layout.get("sequence", 0),))
            self._read_columns()

    def write(self, records: Sequence[Record]) -> Iterator[Stored | Rejected | Unanswered]:
        return self._in_one_transaction(records, self._insert)

    def replace(
        self, records: Sequence[Record], *, only_if: Callable[[Record], bool]
    ) -> Iterator[Stored | Rejected | Unanswered]:
        return self._in_one_transaction(records, lambda some: self._update(some, only_if))

    def _insert(self, records: Sequence[Record]) -> list[Stored | Rejected]:
        rows = stringify([record.fields for record in records]).decode()
        insert = statements.insert(embedding="embedding" in self._columns)
        keys = {keyed_id(row) for row in self._db.execute(insert, (rows,))}
        return [
            Stored(record)
            if keyed_id({"key": None} | record.fields) in keys
            else Rejected("its key is taken")
            for record in records
        ]

    def _update(
        self, records: Sequence[Record], only_if: Callable[[Record], bool]
    ) -> list[Stored | Rejected]:
        ids = [record.id for record in records if record.id in self._numbers]
        self._db.execute(statements.LOCK_ROWS, ([self._numbers[each] for each in ids],))
        allowed = {old.id for old in self.read(ids) if only_if(old)}
        rows = [r.fields | {"id": self._numbers[r.id]} for r in records if r.id in allowed]
        update = statements.update(embedding="embedding" in self._columns)
        self._db.execute(update, (stringify(rows).decode(),))
        return [Stored(r) if r.id in allowed else Rejected(CHANGED_MEANWHILE) for r in records]

    def _in_one_transaction(
        self,
        records: Sequence[Record],
        store: Callable[[Sequence[Record]], list[Stored | Rejected]],
    ) -> Iterator[Stored | Rejected | Unanswered]:
        def commit(some: Sequence[Record]) -> list[Stored | Rejected]:
            with self._transaction():
                return store(some)

        return outcomes_of(records, commit)

    def delete(self, ids: Sequence[str], *, only_if: Callable[[Record], bool]) -> Iterator[bool]:
        with self._transaction():
            self._db.execute(statements.LOCK_ROWS, ([self._numbers[each] for each in ids],))
            deleted = {record.id for record in self.read(ids) if only_if(record)}
            self._db.execute(statements.DELETE_ROWS, ([self._numbers[each] for each in deleted],))
        yield from (record_id in deleted for record_id in ids)

    def _out_of_reach(self) -> Iterator[str]:
        yield (
            "PostgreSQL keeps old row versions until the table is rewritten: run VACUUM FULL "
            "agent_memories, which locks it meanwhile. Its write-ahead log, replicas and backups "
            "keep them too."
        )

    def close(self) -> None:
        self._db.close()

    def _one(self, query: str) -> Fields:
        row: Any = self._db.execute(query).fetchone()
        return dict(row)

    def _find_table(self, may_create: bool) -> None:
        schema = self._one(statements.TABLE_SCHEMA)["name"]
        self._identity = f"opencode:{database_of(self._db)} (schema {schema or 'not found'})"
        self._db.execute(SESSION)
        self._read_columns()
        self.exists = bool(self._columns)
        if not self.exists and not (may_create and schema):
            raise not_a_store(
                f"{self.identity} has no agent_memories table",
                "Check the database and the search_path in its URL.",
            )
        lacking = statements.COLUMNS.keys() - self._columns.keys() - set(statements.LATER_COLUMNS)
        if self.exists and lacking:
            raise not_a_store(
                f"agent_memories in {self.identity} is not OpenCode Memory's: it lacks "
                + ", ".join(sorted(lacking)),
                "Check the database in the URL.",
            )

    def _read_columns(self) -> None:
        """Learn each column's name and type modifier. For a vector, that is its dimensions."""
        found: Any = self._db.execute(statements.TABLE_COLUMNS)
        self._columns: dict[str, int] = {row["attname"]: row["atttypmod"] for row in found}

    def _read_overview(self) -> Overview:
        added = self._columns.keys() - statements.COLUMNS.keys() - {"embedding"}
        left_out = [
            LeftOut(f"agent_memories.{n}", "a column that the application added")
            for n in sorted(added)
        ]
        left_out += [
            LeftOut(name, "a table that the application added")
            for name in self._one(statements.OTHER_TABLES)["names"]
        ]
        if not self._columns:
            return Overview({}, left_out)
        layout = self._one(statements.LAYOUT)
        if name := layout.pop("readableSequence"):
            layout["sequence"] = max(
                layout["sequence"], self._one(statements.last_drawn(name))["last"]
            )
        else:
            left_out.append(LeftOut("the id sequence", "this role cannot read it"))
        if "embedding" in self._columns:
            return Overview(layout | {"dimensions": self._columns["embedding"]}, left_out)
        return Overview({"sequence": layout["sequence"]}, left_out)

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._explained():
            self._db.rollback()  # ends a listing that was left unfinished
            with self._db.transaction():
                yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            raise explain(error, self.identity) from None


def _still_has_id(row: Fields, record_id: str) -> bool:
    """Whether the row still has its listed id. If an edit changed that, the record is gone."""
    if row["key"] is None:
        return record_id.startswith(f"{keyless_id(row)}/")
    return record_id == keyed_id(row)


def _json_safe(row: Any) -> Fields:
    """Return the row with a confidence of NaN or infinity as text, since JSON has neither."""
    if not math.isfinite(row["confidence"]):
        row["confidence"] = str(row["confidence"])
    return dict(row)
