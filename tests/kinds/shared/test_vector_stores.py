"""Mem0 and LangGraph on their four back ends, starting from stores that the programs wrote."""

import itertools
import json
from pathlib import Path

import pytest

from memadmin.kinds.registry import parse_address
from memadmin.kinds.store import ListOptions, Rejected, Stored
from memadmin.model.memory import Memory
from tests.support.stores import fill, new_opener, texts_of, tree
from tests.support.vector_stores import (
    SAMPLE_OF,
    dump,
    expected,
    load_sample,
    mem0_row,
    part_of,
    put_rows,
    rows_of,
    sql,
    whole,
    write_notes,
)

each_kind = pytest.mark.parametrize("kind", SAMPLE_OF)
each_program = pytest.mark.parametrize("kind", ["mem0", "langgraph"])
EXECUTE = ("--execute", "--json")
NOTES = {
    "a/plain.md": "plain",
    "nul and its symbol.md": "a\0b\u2400c\0",
    "blank.txt": " \n",
    "温室/é.md": "\ufeff---\r\nkind: profile\r\n---\r\n\\u0000 '%s' 🌱",
}


@each_kind
def test_a_restored_sample_has_every_row_and_vector(memadmin, new_store, kind):
    source, target = load_sample(kind, new_store), whole(new_store(kind, "restored"))
    if kind.startswith("langgraph"):
        sql(source, "UPDATE store SET expires_at = '2020-01-31 00:00:00' WHERE key = 'k2'")
    files = tree(".")
    texts = texts_of(source)
    assert all(any(t.startswith(text) for t in texts) for text in expected(kind)["texts"][:3])
    assert tree(".") == files

    memadmin("store", "backup", source, "backup.jsonl").expect(0)
    assert memadmin("store", "restore", "backup.jsonl", target, *EXECUTE).expect(0).json["copied"]

    assert dump(target) == dump(source)
    assert len(texts) == len(expected(kind)["records"])


@each_program
def test_a_store_is_unchanged_by_a_stay_on_the_other_back_end(memadmin, new_store, kind):
    source = load_sample(kind, new_store)
    stops = [source, whole(new_store(f"{kind}-postgres", "there")), whole(new_store(kind, "back"))]
    for one, other in itertools.pairwise(stops):
        memadmin("store", "copy", one, other, "--include-expired", *EXECUTE).expect(0)
    assert dump(stops[-1]) == dump(source)


@each_kind
def test_files_come_back_with_their_paths_and_bytes(
    memadmin, new_store, embedder, lose_journal, kind
):
    notes, address = write_notes(NOTES), new_store(kind, "one")
    there = ("store", "sync", notes, address, *EXECUTE, *embedder.options())
    assert memadmin(*there).expect(0).json["created"] == len(NOTES)
    lose_journal()
    assert memadmin(*there).expect(0).json["created"] == 0
    memadmin("store", "sync", address, "memory-tool:back", *EXECUTE).expect(0)
    assert tree("back") == tree("notes")
    home = memadmin("store", "sync", address, notes, *EXECUTE).expect(0).json
    assert (home["created"], home["updated"]) == (0, 0)


@each_kind
def test_a_row_is_replaced_or_deleted_only_if_it_passes_the_check(new_store, kind):
    address = new_store(kind, "one")
    with new_opener(address) as opener:
        store = opener.target(parse_address(address))

        def row(name, text):
            return next(store.site.places(Memory(name, name, text, path=name)))[0]

        def is_a(record):
            return record.id == row("a", "any").id

        list(store.write([row("a", "old a"), row("b", "old b")]))
        before = {record.id: record for record in store.read([e.id for e in store.list()])}
        new = [row("a", "something new"), row("b", "new b"), row("c", "new c")]
        outcomes = store.replace(new, only_if=is_a)
        assert [type(each) for each in outcomes] == [Stored, Rejected, Rejected]
        a, b = store.read([each.id for each in new])
        assert (a.version, b) == (new[0].version, before[b.id])
        assert a.fields["vectors"] != before[a.id].fields["vectors"]
        assert list(store.delete([a.id, b.id, new[2].id], only_if=is_a)) == [True, False, False]
    assert texts_of(address) == ["old b"]
    if kind.startswith("langgraph"):
        assert sql(address, "SELECT count(*) FROM store_vectors") == [(1,)]


@each_kind
def test_an_address_covers_one_user_and_no_other(memadmin, new_store, kind):
    source = load_sample(kind, new_store)
    seen = memadmin("store", "inspect", part_of(source, "ines"), "--json").expect(0).json
    if kind.startswith("mem0"):
        assert seen["byUser"] == {"ines": 5}
    else:  # and not memories.ines2
        assert seen["byNamespace"] == {"memories.ines": 1, "memories.ines.notes": 1}
    misspelt = memadmin("store", "backup", part_of(source, "ine"), "backup.jsonl", "--json")
    assert misspelt.expect(3).code == "empty-source"


@each_program
def test_only_sync_moves_rows_to_another_user(memadmin, new_store, embedder, kind):
    source, target = load_sample(kind, new_store), part_of(new_store(kind, "two"), "tomo")
    memadmin("store", "backup", source, "backup.jsonl").expect(0)
    restore = ("store", "restore", "backup.jsonl", target, "--json")
    assert memadmin(*restore).expect(3).code == "mixed-owners"
    assert memadmin(*restore, "--skip-unfit", "--execute").expect(0).json["copied"] == 2

    other = part_of(new_store(kind, "three"), "ana")
    fill(memadmin, other, ["her own"])
    sync = ("store", "sync", target, other, "--merge", "--allow=another-owner", "--json")
    if kind == "mem0":  # a LangGraph item keeps its vectors
        assert "2 records would have no vector" in memadmin(*sync).expect(3).err
    assert memadmin(*sync, "--execute", *embedder.options()).expect(0).json["created"] == 2
    assert len(texts_of(other)) == 3


@each_program
def test_a_memory_from_another_kind_needs_a_user(memadmin, new_store, embedder, kind):
    sync = ("store", "sync", write_notes(NOTES), whole(new_store(kind, "one")), *EXECUTE)
    assert memadmin(*sync, *embedder.options()).expect(3).code == "no-user-or-namespace"
    assert (embedder.texts, [each.name for each in Path().iterdir()]) == ([], ["notes"])


@each_kind
def test_erase_takes_the_text_and_says_what_it_cannot_reach(memadmin, new_store, kind):
    source = load_sample(kind, new_store)
    erase = ("store", "erase", source, "--match", "Carniolan", "--confirm-count", "1")
    erased = memadmin(*erase, *EXECUTE).expect(0).json
    assert not any("Carniolan" in text for text in texts_of(source))
    holders = [Path(name).name for name, data in tree(".").items() if b"Carniolan" in (data or b"")]
    assert set(holders) - {"expected.json"} == set()
    gaps = " ".join(erased["outOfReach"])
    assert ("MEMADMIN_MEM0_HISTORY" in gaps) == (kind == "mem0-postgres")
    assert ("checkpointer" in gaps) == kind.startswith("langgraph")
    assert ("VACUUM FULL" in gaps) == kind.endswith("postgres")


def test_inspect_names_the_history_and_the_rows_that_search_cannot_find(memadmin, new_store):
    def findings(address):
        seen = memadmin("store", "inspect", address, "--json").expect(0).json
        return {each["code"]: each["ids"] for each in seen["findings"]}

    history = str(Path("mem0-qdrant/history.db").resolve())
    assert findings(load_sample("mem0", new_store))["history"] == [history]
    address = load_sample("mem0-postgres", new_store)
    [(row,)] = sql(
        address, "UPDATE mem0 SET vector = NULL WHERE payload->>'n' = '1' RETURNING id::text"
    )
    assert {"history": ["history.db"], "no-vector": [row]}.items() <= findings(address).items()


@pytest.mark.parametrize(
    ("kind", "change", "named"),
    [
        ("mem0", "ALTER TABLE points ADD COLUMN more", "points(id, point)"),
        ("mem0", "UPDATE points SET point = x'80' WHERE rowid = 1", "0d463b5c-bb0e"),
        ("mem0", "UPDATE points SET id = 'gARLAS4=' WHERE rowid = 2", "row 2"),
        ("mem0-postgres", "ALTER TABLE mem0 ADD COLUMN more int", "columns"),
        ("mem0-postgres", "UPDATE mem0 SET payload = payload - 'data'", "no text under `data`"),
        ("langgraph", "INSERT INTO store_migrations VALUES (5)", "version 5"),
        ("langgraph", "INSERT INTO vector_migrations VALUES (1)", "version 1"),
        ("langgraph", "ALTER TABLE store ADD COLUMN more", "unknown columns more"),
        ("langgraph", "UPDATE store SET value = '[]' WHERE key = 'k2'", "extracted.ines/k2"),
        ("langgraph", "UPDATE store SET created_at = 'soon' WHERE key = 'k2'", "a time"),
        ("langgraph", "UPDATE store_vectors SET embedding = 'text' WHERE key = 'k2'", "a vector"),
        ("langgraph-postgres", "INSERT INTO store_migrations VALUES (4)", "version 4"),
        ("langgraph-postgres", "ALTER TABLE store RENAME prefix TO namespace_path", "prefix"),
    ],
)
def test_what_is_not_understood_is_named_and_refused(memadmin, new_store, kind, change, named):
    source = load_sample(kind, new_store)
    sql(source, change)
    refused = memadmin("store", "backup", source, "backup.jsonl", "--json").expect(1)
    assert (refused.code, named in refused.err) == ("not-understood", True)
    assert not Path("backup.jsonl").exists()


@pytest.mark.parametrize(
    "address",
    [
        *("mem0:one#../up", "mem0:one#mem0/", "mem0:one#mem0/two words", "mem0-postgres:"),
        *("langgraph:one#", "langgraph:one#a..b", "langgraph:one#langgraph.x"),
        "langgraph-postgres:host=db user=hunter2#a",
    ],
)
def test_a_bad_address_is_refused(memadmin, address):
    refused = memadmin("store", "sync", write_notes(NOTES), address, *EXECUTE).expect(2)
    assert (refused.code, "hunter2" in refused.err) == ("bad-address", False)


@pytest.mark.parametrize(
    ("given", "absolute"),
    [
        ("mem0:q", "mem0:{}/q"),
        ("mem0:q#mem0/a/../b", "mem0:{}/q#mem0/a/../b"),
        ("langgraph:c#/s.db#*", "langgraph:{}/c#/s.db#*"),
        ("claude-code:#.", "claude-code:#{}"),
    ],
)
def test_only_the_path_of_an_address_is_made_absolute(given, absolute):
    assert str(parse_address(given).absolute()) == absolute.format(Path.cwd())


def test_postgresql_is_not_given_what_it_cannot_hold(memadmin, new_store):
    source, target = load_sample("langgraph", new_store), new_store("langgraph-postgres", "two")
    for key, text in (("k2", "a\0b"), ("k5", "not a NUL: \\u0000")):
        sql(source, "UPDATE store SET value = ? WHERE key = ?", json.dumps({"text": text}), key)
    plan = memadmin("store", "copy", source, whole(target), "--json").expect(3).json
    assert [each["name"] for each in plan["unfit"]] == ["extracted.ines/k2"]
    memadmin("store", "copy", source, whole(target), "--skip-unfit", *EXECUTE).expect(0)


def test_a_vector_that_langgraph_left_behind_does_not_attach_to_a_new_row(memadmin, new_store):
    source = load_sample("langgraph", new_store)
    before = dump(source)
    memadmin("store", "backup", source, "backup.jsonl").expect(0)
    sql(source, "DELETE FROM store WHERE key = 'k2'")
    sql(source, "UPDATE store_vectors SET field_name = 'stale' WHERE key = 'k2'")
    memadmin("store", "restore", "backup.jsonl", source, *EXECUTE).expect(0)
    assert dump(source) == before


def test_a_read_that_renews_an_expiry_is_no_edit(memadmin, new_store):
    source = load_sample("langgraph", new_store)
    memadmin("store", "copy", source, "langgraph:two.db", *EXECUTE).expect(0)
    sql(source, "UPDATE store SET expires_at = '2040-01-01 00:00:00' WHERE key = 'ttl'")
    memadmin("store", "diff", source, "langgraph:two.db").expect(0)
    sql(source, "UPDATE store SET expires_at = NULL")
    memadmin("store", "diff", source, "langgraph:two.db").expect(1)


def test_a_long_run_does_not_hold_up_the_application(new_store):
    source = load_sample("langgraph", new_store)
    with new_opener() as opener:
        store = opener.source(parse_address(source))
        reading = store.read([listed.id for listed in store.list()])
        next(reading)
        sql(source, "DELETE FROM store")  # a reader's lock would make this fail


@pytest.mark.parametrize("kind", ["langgraph-postgres", "mem0-postgres"])
def test_a_backup_reads_as_of_its_listing(new_store, kind):
    source = load_sample(kind, new_store)
    with new_opener() as opener:
        store = opener.source(parse_address(source))
        ids = [listed.id for listed in store.list(ListOptions(holds_snapshot=True))]
        sql(source, f"DELETE FROM {'mem0' if kind.startswith('mem0') else 'store'}")
        assert [record.id for record in store.read(ids)] == ids


def test_a_text_too_large_for_the_full_text_index_is_stored(new_store, memadmin):
    address, text = new_store("mem0-postgres", "one"), " ".join(f"w{n}" for n in range(150_000))
    fill(memadmin, address, [text])
    assert texts_of(address) == [text]


def test_half_precision_vectors_are_restored_as_such(new_store, memadmin):
    source = load_sample("langgraph-postgres", new_store)
    target = whole(new_store("langgraph-postgres", "two"))
    sql(source, "DROP INDEX store_vectors_embedding_idx")
    sql(source, "ALTER TABLE store_vectors ALTER embedding TYPE halfvec(64)")
    memadmin("store", "copy", source, target, *EXECUTE).expect(0)
    assert dump(target) == dump(source)
    assert sql(target, "SELECT DISTINCT pg_typeof(embedding)::text FROM store_vectors") == [
        ("halfvec",)
    ]


@each_kind
def test_an_edited_copy_changes_only_the_text_of_its_row(memadmin, new_store, embedder, kind):
    store = part_of(new_store(kind, "one"), "amal")
    fill(memadmin, store, ["a first row, which makes the tables"])
    own = {"data": "keeps bees", "user_id": "amal", "agent_id": "scribe"}
    fields = {"payload": own}
    row_id = "6b0f1f0e-4f0a-4c58-9f43-0d6f3a1c2b7e"
    if kind.startswith("langgraph"):
        own = {"kind": "Memory", "content": {"content": "keeps bees"}}
        times = dict.fromkeys(("created_at", "updated_at", "expires_at", "ttl_minutes"))
        fields = {"prefix": "memories.amal.hives", "key": "k5", "value": own, **times}
        row_id = "memories.amal.hives/k5"

    def row():
        with new_opener() as opener:
            return next(opener.source(parse_address(store)).read([row_id])).fields

    with new_opener(store) as opener:
        target = opener.target(parse_address(store))
        list(target.write([target.format.record(row_id, fields)]))
    before = row()
    memadmin("store", "sync", store, "memory-tool:notes", *EXECUTE).expect(0)
    [file] = (each for each in Path("notes").rglob("*.md") if "keeps bees" in each.read_text())
    file.write_text(file.read_text().replace("\nkeeps bees", "\nkeeps wasps"))

    back = ("store", "sync", "memory-tool:notes", store, *EXECUTE)
    assert memadmin(*back).expect(3).code == "embeddings-needed"
    assert memadmin(*back, *embedder.options()).expect(0).json["updated"] == 1

    after, column = row(), "payload" if kind.startswith("mem0") else "value"
    assert after[column] == json.loads(json.dumps(before[column]).replace("bees", "wasps"))
    assert after["vectors"].keys() == before["vectors"].keys()
    assert after["vectors"] != before["vectors"]
    again = memadmin("store", "sync", store, "memory-tool:notes", *EXECUTE).expect(0).json
    assert (again["created"], again["updated"], again["changedInTarget"]) == (0, 0, [])


def test_langgraph_items_move_to_another_namespace_as_they_are(memadmin, new_store, lose_journal):
    source = load_sample("langgraph", new_store)
    sync = ("store", "sync", f"{source}#memories", "langgraph:new.db#staging", *EXECUTE)
    done = memadmin(*sync, "--include-expired").expect(0)
    assert not done.err
    for query in (
        "SELECT substr(prefix, ?), key, json(CAST(value AS TEXT)) FROM store",
        "SELECT substr(prefix, ?), key, field_name, embedding FROM store_vectors"
        " JOIN store USING (prefix, key)",
    ):
        query += " WHERE prefix LIKE ? ORDER BY 1, 2, 3"
        moved = sql("langgraph:new.db", query, len("staging."), "%")
        assert moved == sql(source, query, len("memories."), "memories.%")
        assert len({row[0] for row in moved}) > 1
    lose_journal()
    assert memadmin(*sync, "--include-expired").expect(0).json["created"] == 0
    sql("langgraph:new.db", "DELETE FROM store_vectors")
    assert "without its vector" in " ".join(memadmin(*sync).expect(0).err.split())


def test_a_namespace_moves_whole_into_one_below_it(memadmin, new_store):
    source = load_sample("langgraph", new_store)
    memadmin("store", "sync", f"{source}#memories", "langgraph:b.db#memories.ines", *EXECUTE)
    prefixes = {each for (each,) in sql("langgraph:b.db", "SELECT prefix FROM store")}
    assert {"memories.ines.ines", "memories.ines.tomo"} <= prefixes


@pytest.mark.parametrize(("added", "status"), [('"city": "Porto"', 0), ('"data": "2 GB"', 3)])
def test_edited_json_goes_back_only_if_it_still_reads_as_json(memadmin, new_store, added, status):
    store = load_sample("langgraph", new_store)
    for table in ("store_vectors", "vector_migrations"):
        sql(store, f"DROP TABLE {table}")
    [(before,)] = sql(store, query := "SELECT value FROM store WHERE prefix = 'profiles'")
    memadmin("store", "sync", f"{store}#profiles", "memory-tool:notes", *EXECUTE).expect(0)
    file = Path("notes/note/ines.md")
    file.write_text(file.read_text().replace('"age": null', f'"age": null, {added}'))
    back = ("store", "sync", "memory-tool:notes", f"{store}#profiles", *EXECUTE)
    done = memadmin(*back).expect(status)
    assert not status or done.code == "conflicts"
    [(after,)] = sql(store, query)
    assert json.loads(after) == json.loads(before) | ({} if status else {"city": "Porto"})


def test_a_plan_knows_that_a_new_store_gets_the_sources_index(memadmin, new_store):
    sync = ("store", "sync", load_sample("langgraph", new_store), "langgraph:new.db#all", "--json")
    sync += ("--allow", "mixed-owners")
    for command in (sync, (*sync, "--execute")):
        assert memadmin(*command).expect(3).code == "embeddings-needed"
    assert not Path("new.db").exists()


@pytest.mark.parametrize("first", [(), ("--precopy",)])
@each_program
def test_a_sync_after_a_copy_carries_later_changes_over(memadmin, new_store, kind, first):
    source, target = load_sample(kind, new_store), whole(new_store(kind, "two"))
    if kind == "mem0":  # neither another collection nor another table holds a deletion up
        put_rows(f"{source}#other", mem0_row(1, "any"))
        source += "#mem0"
    else:
        sql(source, "CREATE TABLE checkpoints (any)")
    memadmin("store", "copy", source, target, *first, *EXECUTE).expect(0)
    copied = rows_of(target)
    gone, edited = (
        next(row for row in copied.values() if word in str(row.fields))
        for word in ("Carniolan", "galão")
    )
    fields = json.loads(json.dumps(edited.fields).replace("gal\\u00e3o", "tea"))
    with new_opener() as opener:
        store = opener.target(parse_address(source))
        list(store.delete([gone.id], only_if=lambda _: True))
        list(store.replace([store.format.record(edited.id, fields)], only_if=lambda _: True))

    done = memadmin("store", "sync", source, target, "--delete", *EXECUTE).expect(0).json
    assert (done["created"], done["updated"], done["deleted"]) == (0, 1, 1)
    assert rows_of(target) == {i: row for i, row in rows_of(source).items() if i in copied}


def test_a_sync_after_a_copy_keeps_the_copy_of_a_row_that_it_leaves_out(memadmin):
    put_rows("mem0:one", mem0_row(1, "tea"), mem0_row(2, "AKIA" + "J7Q2" * 4))
    memadmin("store", "copy", "mem0:one", "mem0:two", "--secrets", "warn", *EXECUTE).expect(0)
    sync = ("store", "sync", "mem0:one", "mem0:two", "--delete", "--secrets", "skip", *EXECUTE)
    assert memadmin(*sync).expect(0).json["deleted"] == 0
