"""Mem0 on a Qdrant server, through Qdrant's own client. The server is a stand-in."""

import pytest

from memadmin.model import vectors
from tests.support.stores import sample, texts_of
from tests.support.vector_stores import load_sample, mem0_row, put_rows, rows_of

EXECUTE = ("--execute", "--json")


@pytest.fixture
def server(qdrant):
    return f"mem0-qdrant:{qdrant.url}"


def test_a_store_is_unchanged_by_a_stay_on_a_server(memadmin, server):
    source = f"mem0-sqlite:{sample('mem0-typescript')}/vector_store.db"
    keywords = {"bm25": {"indices": [7], "values": [1.5]}}
    put_rows(source, *(mem0_row(n, f"note {n}") for n in range(450)))  # several pages
    memadmin("store", "copy", source, "mem0:local", *EXECUTE).expect(0)
    put_rows("mem0:local", mem0_row(999, "peanuts", fields=keywords))

    memadmin("store", "copy", "mem0:local", server, "--verify", "full", *EXECUTE).expect(0)
    memadmin("store", "backup", server, "backup.jsonl").expect(0)
    memadmin("store", "restore", "backup.jsonl", "mem0:back", *EXECUTE).expect(0)

    before, after = rows_of("mem0:local"), rows_of("mem0:back")
    assert before.keys() == after.keys()
    for row in before.values():
        ours, theirs = row.fields.pop("vectors"), after[row.id].fields.pop("vectors")
        assert after[row.id] == row
        assert all(vectors.are_alike(ours[name], theirs[name]) for name in ours)
    assert any("entities" in row.fields for row in after.values())


def test_an_erasure_takes_the_point_and_its_entity(memadmin, server, qdrant):
    source = f"mem0-sqlite:{sample('mem0-typescript')}/vector_store.db"
    memadmin("store", "copy", source, server, *EXECUTE).expect(0)
    assert qdrant.local.count("mem0_entities").count == 1
    erase = ("store", "erase", f"{server}#mem0/ines", "--match", "harbour", "--confirm-count", "1")
    memadmin(*erase, *EXECUTE).expect(0)
    assert [qdrant.local.count(name).count for name in ("mem0", "mem0_entities")] == [2, 0]


def test_a_failed_write_is_resumed(memadmin, new_store, server, qdrant):
    source = load_sample("mem0", new_store)
    copy = ("store", "copy", source, server, "--include-expired", "--settle", "0", *EXECUTE)
    qdrant.failures["PUT /collections/NAME/points"] = 503
    assert memadmin(*copy).expect(5).code == "unavailable"
    memadmin(*copy).expect(0)
    assert texts_of(server) == texts_of(source)


def test_the_key_comes_from_a_variable(memadmin, server, qdrant, monkeypatch):
    put_rows(server, mem0_row(1, "any"))
    qdrant.key = "the-servers-key"
    assert memadmin("store", "inspect", server, "--json").expect(1).code == "qdrant-refused"
    monkeypatch.setenv("MEMADMIN_QDRANT_API_KEY", qdrant.key)
    assert qdrant.key not in memadmin("store", "inspect", server, "--json").expect(0).out
    monkeypatch.setattr("memadmin.base.endpoints.is_loopback", lambda url: False)
    assert memadmin("store", "inspect", server, "--json").expect(1).code == "insecure-url"


def test_a_point_that_mem0_did_not_write_is_refused(memadmin, server, qdrant):
    put_rows(server, mem0_row(1, "any"))
    qdrant.local.clear_payload("mem0", [mem0_row(1, "any").id])
    assert (
        memadmin("store", "backup", server, "b.jsonl", "--json").expect(1).code == "not-understood"
    )
