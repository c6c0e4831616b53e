"""A copy looks like the items that are already there."""

import json

import pytest

from memadmin.kinds.langgraph.format import LANGGRAPH, TIMES, id_of
from memadmin.model import vectors
from tests.support.embedder import vector_of
from tests.support.stores import texts_of, tree
from tests.support.vector_stores import (
    load_dump,
    load_sample,
    put_rows,
    rows_of,
    sql,
    whole,
    write_notes,
)

EXECUTE = ("--execute", "--json")
STORE = "langgraph:one.db"
MANAGED = {"kind": "Memory", "content": {"content": "ferry"}}


def put_item(prefix, value, field):
    row = {"prefix": prefix, "key": "own", "value": value, "ttl_minutes": None, "vectors": {}}
    item = LANGGRAPH.record(id_of(prefix, "own"), row | dict.fromkeys(TIMES))
    text = LANGGRAPH.embedded_text(item, field)
    item.fields["vectors"][field] = vectors.from_numbers(vector_of(text))
    put_rows(STORE, item)


@pytest.mark.parametrize(
    ("prefix", "own", "field", "value"),
    [
        ("memories.ana", MANAGED, "$", MANAGED),
        ("memories.ana", {"kind": "Triple", "content": {"subject": "a"}}, "content", MANAGED),
        ("memories.bo", MANAGED, "content.content", MANAGED),
        ("memories.ana", {"text": "own", "n": 1}, "text", {"text": "ferry"}),
        ("memories.ana", {"content": "own"}, "$", {"content": "ferry"}),
        ("elsewhere.ana", MANAGED, "kind", {"content": "ferry"}),
    ],
)
def test_a_copy_takes_the_shape_and_field_of_its_neighbours(
    memadmin, embedder, lose_journal, prefix, own, field, value
):
    put_item(prefix, own, field)
    notes, target = write_notes({"a.md": "ferry"}), f"{STORE}#memories.ana"
    sync = ("store", "sync", notes, target, "--merge", *EXECUTE, *embedder.options())
    memadmin(*sync).expect(0)
    [copy] = (row.fields for row in rows_of(target).values() if row.fields["key"] != "own")
    assert copy["value"] == value | {"memadmin": copy["value"]["memadmin"]}
    assert copy["vectors"] == {field: vectors.from_numbers(vector_of("ferry"))}

    lose_journal()
    again = memadmin(*sync).expect(0).json
    assert (again["created"], again["updated"]) == (0, 0)
    memadmin("store", "sync", target, "memory-tool:back", "--include", "a.md", *EXECUTE).expect(0)
    assert tree("back") == tree("notes")


def test_a_store_from_before_expiry_is_read_and_written(memadmin, new_store):
    old = load_dump("langgraph-postgres", new_store, "older/langgraph-postgres-2.0.15.sql")
    before = texts_of(old)
    memadmin("store", "backup", old, "backup.jsonl").expect(0)
    sql(old, "DELETE FROM store")
    memadmin("store", "restore", "backup.jsonl", old, *EXECUTE).expect(0)
    assert (texts_of(old), len(before)) == (before, 3)

    plan = memadmin("store", "copy", load_sample("langgraph", new_store), whole(old), "--json")
    assert "no expiry" in json.dumps(plan.expect(3).json["unfit"])
