"""The Mem0 and LangGraph samples, and raw ways to see what such a store holds."""

import json
import os
import pickle
import re
import uuid
from io import BytesIO
from pathlib import Path

import psycopg

from memadmin.kinds.mem0.format import MEM0
from memadmin.kinds.registry import parse_address
from memadmin.kinds.store import Stored
from memadmin.model import vectors
from tests.support.embedder import vector_of
from tests.support.stores import SAMPLES, new_opener, postgres, sample, sqlite

# The sample that the real program wrote on each back end.
SAMPLE_OF = {
    "mem0": "mem0-qdrant",
    "mem0-postgres": "mem0-pgvector",
    "langgraph": "langgraph-sqlite",
    "langgraph-postgres": "langgraph-postgres",
}
PART = {"mem0": "#mem0/", "langgraph": "#memories."}  # what stands before a user's name
POINTS = "collection/mem0/storage.sqlite"


def whole(address):
    return address.partition("#")[0]


def part_of(address, user):
    return whole(address) + PART[address.partition(":")[0].removesuffix("-postgres")] + user


def expected(kind):
    return json.loads((SAMPLES / SAMPLE_OF[kind] / "expected.json").read_text(encoding="utf-8"))


def load_sample(kind, new_store):
    """Return the address of a copy of the kind's sample."""
    if kind == "mem0":
        return f"mem0:{sample('mem0-qdrant')}/qdrant"
    if kind == "langgraph":
        return f"langgraph:{sample('langgraph-sqlite')}/store.db"
    return load_dump(kind, new_store, f"{SAMPLE_OF[kind]}/dump.sql")


def load_dump(kind, new_store, name):
    address = whole(new_store(kind, "SAMPLE"))
    dump = (SAMPLES / name).read_text(encoding="utf-8")
    with psycopg.connect(os.environ["SAMPLE"]) as db:
        db.execute(re.sub(r"(?m)^(\\|SET transaction_timeout).*", "", dump))
    return address


def sql(address, statement, *values):
    """Run a statement on the store's database, whichever that is."""
    kind, _, place = whole(address).partition(":")
    if kind.endswith("postgres"):
        return postgres(os.environ[place], statement.replace("?", "%s"), *values)
    return sqlite(Path(place, POINTS) if kind == "mem0" else place, statement, *values)


class _Fields(dict):
    def __setstate__(self, state):
        self.update(state["__dict__"])


class _Unpickler(pickle.Unpickler):
    def find_class(self, module, name):
        return _Fields


def dump(address):
    """Every row and vector, read without memadmin's code."""
    kind = address.partition(":")[0]
    if kind == "mem0":
        rows = sql(address, "SELECT id, point FROM points")
        return {key: _Unpickler(BytesIO(point)).load() for key, point in rows}
    if kind == "mem0-postgres":
        indexes = "SELECT indexdef FROM pg_indexes WHERE tablename = 'mem0' ORDER BY 1"
        return sql(address, "SELECT m::text FROM mem0 m ORDER BY id"), sql(address, indexes)
    items = sql(address, "SELECT * FROM store ORDER BY 1, 2")
    if kind == "langgraph":  # an expiry may or may not name its zone, which is always UTC
        items = [
            (prefix, key, json.loads(value), *times, expiry and expiry.removesuffix("+00:00"), ttl)
            for prefix, key, value, *times, expiry, ttl in items
        ]
    vectors = "SELECT v.* FROM store_vectors v JOIN store USING (prefix, key) ORDER BY 1, 2, 3"
    return items, sql(address, vectors), sql(address, "SELECT v FROM store_migrations ORDER BY v")


def rows_of(address):
    """Every record, by its id."""
    with new_opener() as opener:
        store = opener.source(parse_address(address))
        return {row.id: row for row in store.read([listed.id for listed in store.list()])}


def put_rows(address, *rows):
    """Write records as the store's own program would have."""
    with new_opener() as opener:
        store = opener.target(parse_address(address))
        assert all(isinstance(each, Stored) for each in list(store.write(rows)))


def mem0_id(number):
    return str(uuid.UUID(int=number))


def mem0_row(number, text, user="ines", fields=None, **payload):
    vector = vectors.from_numbers(vector_of(text))
    payload = {"data": text, "user_id": user, **payload}
    return MEM0.record(
        mem0_id(number), {"payload": payload, "vectors": {"": vector}, **(fields or {})}
    )


def write_notes(notes, folder="notes"):
    for name, text in notes.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    return f"memory-tool:{folder}"
