"""Stores that the TypeScript SDK and older releases of Mem0 wrote."""

import json
from pathlib import Path

import pytest

from tests.support.stores import sample, sqlite, texts_of, tree
from tests.support.vector_stores import (
    load_dump,
    mem0_row,
    put_rows,
    rows_of,
    sql,
    whole,
    write_notes,
)

EXECUTE = ("--execute", "--json")
KEY = "AKIA" + "J7Q2" * 4


@pytest.fixture
def typescript():
    return f"mem0-sqlite:{sample('mem0-typescript')}/vector_store.db"


def rows_in(file):
    rows = sqlite(file, "SELECT id, vector, payload FROM vectors ORDER BY 1")
    return [(row_id, vector, json.loads(payload)) for row_id, vector, payload in rows]


def test_a_typescript_store_is_unchanged_by_a_stay_in_qdrant(memadmin, typescript):
    before = tree("mem0-typescript")
    memadmin("store", "copy", typescript, "mem0:qdrant", *EXECUTE).expect(0)
    memadmin("store", "backup", "mem0:qdrant", "backup.jsonl").expect(0)
    memadmin("store", "restore", "backup.jsonl", "mem0-sqlite:new.db", *EXECUTE).expect(0)
    for end in (".db", "_entities.db"):
        assert rows_in(f"new{end}") == rows_in(f"mem0-typescript/vector_store{end}") != []
    assert tree("mem0-typescript") == before


def test_typescripts_times_are_read(memadmin, typescript):
    copy = ("store", "copy", typescript, "mem0:new", "--after", "2026-12-31T11:16:13Z")
    memadmin(*copy, *EXECUTE).expect(0)
    assert texts_of("mem0:new") == ["Tomo is allergic to peanuts"]


def test_an_erasure_takes_typescripts_history_and_entities(memadmin, typescript):
    erase = ("store", "erase", f"{typescript}#ines", "--match", "harbour", "--confirm-count", "1")
    memadmin(*erase, *EXECUTE).expect(0)
    assert not any(b"harbour" in (data or b"") for data in tree(".").values())
    assert sqlite("mem0-typescript/memory.db", "SELECT count(*) FROM memory_history") == [(4,)]


def test_redaction_reaches_typescripts_lemmas(memadmin, embedder):
    put_rows("mem0:one", mem0_row(1, f"The key is {KEY}", textLemmatized=f"key {KEY.lower()}"))
    copy = ("store", "copy", "mem0:one", "mem0:two", "--secrets", "redact", *embedder.options())
    memadmin(*copy, *EXECUTE).expect(0)
    [row] = rows_of("mem0:two").values()
    assert KEY.lower() not in str(row.fields["payload"]).lower()


@pytest.mark.parametrize(
    ("own", "target", "keys"),
    [
        (None, "mem0:one#mem0/ana", {"created_at", "text_lemmatized", "user_id"}),
        (None, "mem0-sqlite:one.db#ana", {"createdAt", "textLemmatized", "user_id"}),
        ({"createdAt": ""}, "mem0:one#mem0/ana", {"createdAt", "textLemmatized", "user_id"}),
        ({"userId": "bo"}, "mem0-sqlite:one.db#ana", {"createdAt", "textLemmatized", "userId"}),
    ],
)
def test_a_copy_is_spelt_as_the_targets_rows_are(
    memadmin, embedder, lose_journal, own, target, keys
):
    if own:
        row = mem0_row(1, "his own", "bo", **own)
        if "userId" in own:
            del row.fields["payload"]["user_id"]
        put_rows(whole(target), row)
    sync = ("store", "sync", write_notes({"a.md": "a"}), target, *EXECUTE, *embedder.options())
    memadmin(*sync).expect(0)
    [copy] = rows_of(target).values()
    assert keys <= copy.fields["payload"].keys()
    lose_journal()
    again = memadmin(*sync).expect(0).json
    assert (again["created"], again["updated"]) == (0, 0)


def test_a_vector_of_another_size_is_named(memadmin, typescript):
    [(row,)] = sql(
        typescript, "UPDATE vectors SET vector = x'0000803f' WHERE rowid = 1 RETURNING id"
    )
    findings = memadmin("store", "inspect", typescript, "--json").expect(0).json["findings"]
    assert {each["code"]: each["ids"] for each in findings}["vector-size"] == [row]


@pytest.mark.parametrize(
    ("target", "status", "code"),
    [
        ("mem0-sqlite:new.sqlite", 2, "bad-address"),
        ("mem0-sqlite:new.db#", 2, "bad-address"),
        ("mem0-sqlite:mem0-typescript/memory.db", 1, "not-a-store"),
    ],
)
def test_a_file_that_mem0_would_not_use_is_refused(memadmin, typescript, target, status, code):
    assert memadmin("store", "copy", typescript, target, *EXECUTE).expect(status).code == code


def test_a_number_is_the_same_user_as_its_text(new_store):
    store = load_dump("mem0-postgres", new_store, "older/mem0-1.0.11-pgvector-number-as-user.sql")
    assert texts_of(f"{store}#mem0/42") == ["User 42 has asthma", "User 42 likes jazz"]


def test_a_table_whose_name_postgresql_lowered_is_found(new_store):
    store = load_dump("mem0-postgres", new_store, "older/mem0-0.1.118-pgvector.sql")
    assert len(texts_of(f"{store}#Mem0")) == 3


@pytest.mark.parametrize(
    "name",
    ["0.1.118-qdrant-client-1.12.1", "1.0.11-qdrant-client-1.16.2", "1.0.11-uuid-in-metadata"],
)
def test_an_old_folder_is_restored_for_the_client_that_made_it(memadmin, name):
    source = f"mem0:{sample(f'older/mem0-{name}')}/qdrant"
    memadmin("store", "backup", source, "backup.jsonl").expect(0)
    assert "on_disk=True" in memadmin("store", "restore", "backup.jsonl", "mem0:new").expect(0).out
    memadmin("store", "restore", "backup.jsonl", "mem0:new", *EXECUTE).expect(0)
    assert rows_of("mem0:new") == rows_of(source) != {}
    assert "modifier" not in Path("new/meta.json").read_text()


def test_postgresql_gets_an_approximate_index_only_if_the_source_had_one(memadmin, new_store):
    old = load_dump("mem0-postgres", new_store, "older/mem0-0.1.118-pgvector.sql")
    put_rows("mem0:exact", mem0_row(1, "any"))
    for source, name, indexes in ((old, "a", 1), ("mem0:exact", "b", 0)):
        done = memadmin("store", "copy", source, f"{whole(old)}#{name}", *EXECUTE).expect(0).json
        query = "SELECT 1 FROM pg_indexes WHERE tablename = ? AND strpos(indexdef, 'hnsw') > 0"
        assert len(sql(old, query, name)) == indexes
        old = f"{whole(old)}#mem0"
    sql(old, done["remarks"][0].partition("run: ")[2])
    assert len(sql(old, query, "b")) == 1
