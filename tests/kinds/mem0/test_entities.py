"""A Mem0 store is its memories and their entities."""

from pathlib import Path

import pytest

from memadmin.model import vectors
from tests.support.embedder import vector_of
from tests.support.stores import sqlite, texts_of, tree
from tests.support.vector_stores import mem0_id, mem0_row, put_rows, rows_of, whole

EXECUTE = ("--execute", "--json")
KEY = "AKIA" + "J7Q2" * 4


def entity(number, text, memories, user="ines"):
    links = [mem0_id(each) for each in memories]
    return mem0_row(number, text, user, entity_type="PROPER", linked_memory_ids=links)


def entities_in(address):
    payloads = (row.fields["payload"] for row in rows_of(f"{address}#mem0_entities").values())
    return {
        each["data"]: sorted(int(n[-2:], 16) for n in each["linked_memory_ids"])
        for each in payloads
    }


@pytest.fixture
def store(new_store, request):
    address = whole(new_store(getattr(request, "param", "mem0"), "one"))
    memories = ("Rui sells glaze", "Rui moved to Braga", "Likes tea")
    put_rows(address, *(mem0_row(n, text) for n, text in enumerate(memories, start=1)))
    put_rows(address, mem0_row(4, "Works in Porto", "tomo"))
    entities = entity(11, "Rui", [1, 2]), entity(12, "Braga", [2]), entity(13, "Porto", [4], "tomo")
    put_rows(f"{address}#mem0_entities", *entities)
    return address


@pytest.mark.parametrize(
    ("store", "kind"), [("mem0", "mem0-postgres"), ("mem0-postgres", "mem0")], indirect=["store"]
)
def test_a_restore_and_its_undo_take_the_entities_along(memadmin, new_store, store, kind):
    target = whole(new_store(kind, "two"))
    assert memadmin("store", "backup", store, "backup.jsonl", "--json").expect(0).json["count"] == 4
    memadmin("store", "restore", "backup.jsonl", target, *EXECUTE).expect(0)
    assert rows_of(f"{target}#mem0_entities") == rows_of(f"{store}#mem0_entities")
    memadmin("store", "undo", "archive:backup.jsonl", target, *EXECUTE).expect(0)
    assert entities_in(target) == {}


def test_only_the_entities_of_the_copied_memories_go(memadmin, store):
    memadmin("store", "copy", f"{store}#mem0/tomo", "mem0:two", *EXECUTE).expect(0)
    assert entities_in("mem0:two") == {"Porto": [4]}
    for number, expected in ((1, {"Rui": [1]}), (2, {"Rui": [1, 2], "Braga": [2]})):
        only = ("--include", mem0_id(number), "--merge")
        memadmin("store", "copy", store, "mem0:three", *only, *EXECUTE).expect(0)
        assert entities_in("mem0:three") == expected


def test_a_sync_unlinks_what_it_deletes(memadmin, store):
    sync = ("store", "sync", store, "mem0:two", "--delete", "--backup", "deleted.jsonl", *EXECUTE)
    memadmin(*sync).expect(0)
    erase = ("store", "erase", store, "--match", "moved", "--confirm-count", "1")
    memadmin(*erase, *EXECUTE).expect(0)
    memadmin(*sync).expect(0)
    assert entities_in("mem0:two") == entities_in(store) == {"Rui": [1], "Porto": [4]}


def test_lost_entities_are_noticed_and_can_be_restored(memadmin, store):
    before = entities_in(store)
    memadmin("store", "backup", store, "backup.jsonl").expect(0)
    sqlite("one/collection/mem0_entities/storage.sqlite", "DELETE FROM points")
    memadmin("store", "diff", "archive:backup.jsonl", store).expect(1)
    restore = ("store", "restore", "backup.jsonl", store, *EXECUTE)
    assert memadmin(*restore).expect(3).code == "vectors-differ"
    memadmin(*restore, "--overwrite").expect(0)
    assert entities_in(store) == before


def test_another_model_embeds_the_entities_too(memadmin, store, embedder):
    memadmin("store", "copy", store, "mem0:two", *EXECUTE, *embedder.options("new-32")).expect(0)
    vector = rows_of("mem0:two#mem0_entities")[mem0_id(12)].fields["vectors"][""]
    assert vector == vectors.from_numbers(vector_of("Braga", "new-32"))


def test_no_part_of_a_redacted_secret_stays_as_an_entity(memadmin, store, embedder):
    put_rows(store, mem0_row(5, f"Lisbon has the key {KEY}"))
    entities = entity(14, KEY, [5]), entity(15, KEY[:12], [5]), entity(16, "Lisbon", [5])
    put_rows(f"{store}#mem0_entities", *entities)
    redact = ("--secrets", "redact", *embedder.options())
    memadmin("store", "copy", store, "mem0:two", *redact, *EXECUTE).expect(0)
    assert entities_in("mem0:two").keys() == {"Rui", "Braga", "Porto", "Lisbon"}


def test_an_erasure_takes_stale_and_stray_entities_and_keeps_their_memories(memadmin, store):
    stale, stray = entity(14, "Ada Quillon", [3]), entity(15, "Dr Quillon", [99])
    put_rows(f"{store}#mem0_entities", stale, stray)
    memadmin("store", "backup", store, "backup.jsonl").expect(0)
    erase = ("store", "erase", store, "archive:backup.jsonl", "--match", "Quillon")
    memadmin(*erase, "--confirm-count", "0", *EXECUTE).expect(0)
    assert [name for name, data in tree(".").items() if b"Quillon" in (data or b"")] == []
    assert len(texts_of(store)) == len(texts_of("archive:backup.jsonl")) == 4
    assert b"Braga" in Path("backup.jsonl").read_bytes()


def test_the_type_of_an_entity_is_not_searched(memadmin, store):
    assert memadmin("store", "erase", store, "--match", "proper", "--json").json["count"] == 0
