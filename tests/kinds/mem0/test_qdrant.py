"""What is particular to Mem0's local Qdrant folder: its pickles, its lock and its collections."""

import fcntl
import json
import pickle
import sqlite3
import sys
from contextlib import closing
from datetime import date
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import pytest

from memadmin.kinds.mem0 import qdrant_points
from memadmin.kinds.mem0.format import MEM0
from memadmin.kinds.registry import parse_address
from memadmin.model import vectors
from memadmin.model.record import Record
from tests.support.stores import fill, new_opener, texts_of, tree
from tests.support.vector_stores import (
    load_sample,
    mem0_id,
    mem0_row,
    put_rows,
    rows_of,
    sql,
    write_notes,
)

ID = "0d463b5c-bb0e-4276-9310-c479cc73069f"
FOLDER = Path("mem0-qdrant/qdrant")


@pytest.fixture
def address(new_store):
    return load_sample("mem0", new_store)


def point(payload, point_id=ID, **fields):
    record = Record(point_id, "", {"payload": payload, "vectors": {}, **fields})
    return qdrant_points.dump(record, with_bm25=True)


class MakesAFile:
    def __reduce__(self):
        return open, ("was-run", "w")


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (pickle.dumps(MakesAFile()), "Python object"),
        (point({"data": "text", "more": MakesAFile()}), "Python object"),
        (point({"data": "text", "more": b"\xff"}), "cannot show as JSON"),
        (point({"data": "text", "more": {(1,): 2}}), "neither text nor a number"),
        (point({"data": None}), "not JSON with text"),
        (point({"data": "text"}, ID.replace("0d", "1d")), "different ids"),
        (point({"data": "text"}, vectors={"image": "AAAAAA=="}), "does not write"),
        (point({"data": "text"}, vectors={"": "AAAAAA=="}), "not the size"),
        (point({"data": "text"}, bm25={"indices": [1], "values": []}), "sparse"),
        (pickle.dumps({"id": ID}), "not one of Qdrant's points"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_strange_pickle_is_refused_and_runs_nothing(memadmin, address, data, why):
    sql(address, "UPDATE points SET point = ? WHERE rowid = 1", data)
    refused = memadmin("store", "inspect", address, "--json").expect(1)
    assert (refused.code, ID in refused.err, why in refused.err) == ("not-understood", True, True)
    assert not Path("was-run").exists()


def test_plain_python_values_survive_a_backup_and_restore_as_qdrant_shows_them(memadmin, address):
    given = {"order": UUID(ID), "price": Decimal("1.10"), "seen": {"a"}, "on": date(2026, 1, 2)}
    shown = {"order": ID, "price": "1.10", "seen": ["a"], "on": "2026-01-02"}
    data = point({"data": "text"} | given, vectors={"": vectors.from_numbers([1] * 1536)})
    sql(address, "UPDATE points SET point = ? WHERE rowid = 1", data)
    memadmin("store", "backup", address, "backup.jsonl").expect(0)
    memadmin("store", "restore", "backup.jsonl", "mem0:new", "--execute").expect(0)
    key = qdrant_points.keys_of(ID)[0]
    with closing(sqlite3.connect("new/collection/mem0/storage.sqlite")) as db:
        [(restored,)] = db.execute("SELECT point FROM points WHERE id = ?", [key])
    payload = qdrant_points.load(restored, ID, with_vectors=False)["payload"]
    assert payload == {"data": "text"} | shown


def test_a_point_that_memadmin_wrote_is_read_again_however_it_repeats():
    payload = {"data": "text", "rows": [{"k" * 5000: 1}] * 500}
    assert qdrant_points.load(point(payload), ID, with_vectors=False)["payload"] == payload


def test_a_redacted_point_loses_the_keywords_of_its_old_text():
    fields = {"payload": {"data": "new"}, "vectors": {}, "bm25": {"indices": [1], "values": [1]}}
    assert "bm25" not in MEM0.edited(Record(ID, "", fields), fields).fields


def test_the_latest_of_a_points_rows_counts_and_all_are_erased(memadmin, address):
    other_key = qdrant_points.keys_of(ID)[1]
    sql(address, "INSERT INTO points VALUES (?, ?)", other_key, point({"data": "a later text"}))
    texts = texts_of(address)
    assert (len(texts), "a later text" in texts) == (10, True)
    erase = ("store", "erase", address, "--match", "a later text", "--confirm-count", "1")
    memadmin(*erase, "--execute").expect(0)
    assert sql(address, "SELECT count(*) FROM points") == [(9,)]


@pytest.mark.parametrize("command", ["inspect {}", "backup {} new.jsonl", "restore old.jsonl {}"])
def test_a_folder_that_the_application_has_open_is_left_alone(memadmin, address, command):
    memadmin("store", "backup", address, "old.jsonl").expect(0)
    before = tree(".")
    with (FOLDER / ".lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        refused = memadmin("store", *command.format(address).split(), "--json").expect(5)
    assert (refused.code, tree(".")) == ("locked", before)


def test_readers_share_the_lock_and_keep_a_writer_out(memadmin, address):
    memadmin("store", "backup", address, "backup.jsonl").expect(0)
    sql(address, "DELETE FROM points WHERE rowid = 1")
    restore = ("store", "restore", "backup.jsonl", address, "--execute")
    with new_opener() as opener:
        opener.source(parse_address(address))
        memadmin("store", "inspect", address).expect(0)
        memadmin(*restore).expect(5)
    memadmin(*restore).expect(0)


def test_a_collection_must_be_named_only_among_several(memadmin, address):
    before = json.loads((FOLDER / "meta.json").read_text())
    fill(memadmin, f"{address}#mem0_entities/ines", ["Carniolan"])
    seen = memadmin("store", "inspect", address, "--json").expect(0).json
    assert (seen["count"], [each["name"] for each in seen["leftOut"]]) == (10, [])

    fill(memadmin, f"{address}#second/ines", ["one"])
    assert memadmin("store", "inspect", address, "--json").expect(2).code == "which-collection"
    assert "It has mem0, second" in memadmin("store", "inspect", f"{address}#ines").expect(1).err
    after = json.loads((FOLDER / "meta.json").read_text())
    assert after["collections"]["mem0"] == before["collections"]["mem0"]


@pytest.mark.parametrize(
    "meta",
    [
        "{",
        '{"collections": []}',
        '{"collections": {"mem0": {"vectors": {"text": {"size": 4, "distance": "Cosine"}}}}}',
        '{"collections": {"mem0": {"vectors": {"size": 1536, "distance": "New"}}}}',
    ],
)
def test_settings_that_are_not_mem0s_are_refused(memadmin, address, meta):
    (FOLDER / "meta.json").write_text(meta)
    assert memadmin("store", "inspect", address, "--json").expect(1).code == "not-understood"


def test_a_folder_with_other_files_does_not_become_a_store(memadmin, address):
    refused = memadmin("store", "copy", address, "mem0:..", "--execute", "--json").expect(1)
    assert refused.code == "not-a-store"


def test_rows_without_keyword_vectors_need_the_extra_to_join_others(
    memadmin, embedder, monkeypatch
):
    monkeypatch.setitem(sys.modules, "fastembed", None)
    keywords = {"bm25": {"indices": [7], "values": [1.5]}}
    put_rows("mem0:one", mem0_row(1, "peanuts", fields=keywords), mem0_row(2, "tea"))
    sync = ("store", "sync", write_notes({"a.md": "a"}), "mem0:one#mem0/ines", "--merge", "--json")
    refused = memadmin(*sync, *embedder.options()).expect(3)
    assert (refused.code, "[bm25]" in refused.err) == ("missing-extra", True)
    for number in (1, 2):  # a store's own rows go as they are
        only = ("--include", mem0_id(number), "--merge", "--execute")
        memadmin("store", "copy", "mem0:one", "mem0:two", *only).expect(0)
    assert rows_of("mem0:two") == rows_of("mem0:one")
