import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from memadmin.kinds.memedge.store import MemedgeStore
from tests.support.stores import sample, sqlite, sqlite_dump, texts_of, tree

FILE = "memedge.sqlite"
RESTORE = ("store", "restore", "backup.jsonl", "memedge:restored.sqlite", "--execute", "--json")
ARCHIVE = "INSERT INTO archival_memory VALUES (?, ?, 1, NULL, NULL)"


@pytest.fixture(autouse=True)
def store(isolated):
    return sample(FILE)


def back_up(memadmin, path=FILE):
    return memadmin("store", "backup", f"memedge:{path}", "backup.jsonl", "--json").expect(0).json


def test_a_restore_has_every_row_column_index_and_sequence(memadmin):
    sqlite(FILE, ARCHIVE, "", "NUL \0 inside")
    sqlite(FILE, ARCHIVE, None, b"a blob \xff")
    sqlite(FILE, "INSERT INTO archival_memory VALUES (NULL, CAST(x'ff41' AS TEXT), 1.5, '', 7)")
    sqlite(FILE, "UPDATE sqlite_sequence SET seq = 90 WHERE name = 'conversation_summaries'")
    sqlite(FILE, "DELETE FROM memory_embeddings")
    before = tree(".")

    back_up(memadmin)
    memadmin(*RESTORE).expect(0)

    assert before.items() <= tree(".").items()
    assert set(tree(".")) == {FILE, "backup.jsonl", "restored.sqlite"}
    assert sqlite_dump("restored.sqlite") == sqlite_dump(FILE)
    assert not sqlite("restored.sqlite", "PRAGMA foreign_key_check")
    with pytest.raises(sqlite3.IntegrityError, match="CHECK"):
        sqlite("restored.sqlite", "UPDATE memory_blocks SET type = 'other'")


@pytest.mark.parametrize("beside", [["-wal"], ["-wal", "-shm"]])
def test_data_that_is_still_in_the_wal_file_is_read_and_left_there(memadmin, beside):
    Path("left").mkdir()
    with closing(sqlite3.connect("live.sqlite")) as live, closing(sqlite3.connect(FILE)) as source:
        live.executescript("PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 0")
        live.executescript("\n".join(source.iterdump()))
        for suffix in ("", *beside):
            shutil.copy(f"live.sqlite{suffix}", "left")
    before = tree("left")
    assert b"MK-memedge" not in before["live.sqlite"]

    back_up(memadmin, "left/live.sqlite")

    assert tree("left") == before
    memadmin("store", "diff", "archive:backup.jsonl", f"memedge:{FILE}").expect(0)


def kill_in_the_middle_of_a_write(journal_mode):
    script = f"""
import os, sqlite3
db = sqlite3.connect({FILE!r})
db.executescript("PRAGMA journal_mode = {journal_mode}; PRAGMA cache_size = 1")
db.executemany({ARCHIVE!r}, ((str(n), "unfinished " * 500) for n in range(200)))
os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == -9


def test_a_pending_rollback_is_named_with_the_way_to_run_it(memadmin):
    before = texts_of(f"memedge:{FILE}")
    kill_in_the_middle_of_a_write("DELETE")
    files = tree(".")

    refused = memadmin("store", "inspect", f"memedge:{FILE}", "--json").expect(1)

    assert refused.code == "recovery-pending"
    assert tree(".") == files
    sqlite(FILE, refused.json["error"]["hint"].split("'")[-2])
    assert texts_of(f"memedge:{FILE}") == before


def test_a_log_that_a_killed_program_left_is_read(memadmin):
    before = texts_of(f"memedge:{FILE}")
    kill_in_the_middle_of_a_write("WAL")
    files = tree(".")
    assert texts_of(f"memedge:{FILE}") == before
    assert tree(".") == files


def test_a_hosts_own_tables_are_named_and_left_out(memadmin):
    sqlite(FILE, "CREATE TABLE invoices AS SELECT 'host text'")
    sqlite(FILE, "CREATE TABLE _cf_KV (key)")
    assert [each["name"] for each in back_up(memadmin)["leftOut"]] == ["invoices", "_cf_KV"]
    assert "host text" not in Path("backup.jsonl").read_text()
    assert len(memadmin(*RESTORE).expect(0).json["leftOut"]) == 2
    assert "invoices" not in sqlite_dump("restored.sqlite")


def test_an_absent_table_stays_absent(memadmin):
    sqlite(FILE, "DROP TABLE memory_blocks")
    back_up(memadmin)
    memadmin(*RESTORE).expect(0)
    assert sqlite_dump("restored.sqlite") == sqlite_dump(FILE)


def test_a_database_of_another_program_is_not_a_source(memadmin):
    sqlite("other.sqlite", "CREATE TABLE agent_memory (something_else)")
    assert "none of Memedge's" in memadmin("store", "inspect", "memedge:other.sqlite").expect(1).err


def test_reads_come_from_the_listings_snapshot():
    sqlite(FILE, "PRAGMA journal_mode = WAL")
    with closing(MemedgeStore(Path(FILE), may_create=False)) as store:
        listed = {stub.id: stub.version for stub in store.list()}
        sqlite(FILE, "UPDATE memory_blocks SET content = 'edited'")
        assert {record.id: record.version for record in store.read(list(listed))} == listed
        assert {stub.id: stub.version for stub in store.list()} != listed


def test_a_merge_attaches_no_embedding_or_child_to_another_row(memadmin):
    shutil.copy(FILE, "theirs.sqlite")
    for statement in (
        "UPDATE memory_blocks SET content = 'their own' WHERE id = 'human'",
        "DELETE FROM memory_embeddings",
        "DELETE FROM conversation_summaries_v2 WHERE parent_summary_id IS NOT NULL",
        "UPDATE conversation_summaries_v2 SET summary = 'their summary ' || id",
    ):
        sqlite("theirs.sqlite", statement)
    copy = ("store", "copy", f"memedge:{FILE}", "memedge:theirs.sqlite", "--merge", "--execute")

    memadmin(*copy).expect(0)

    assert sqlite("theirs.sqlite", "SELECT block_id FROM memory_embeddings") == [("projects",)]
    children = "SELECT id FROM conversation_summaries_v2 WHERE parent_summary_id IS NOT NULL"
    assert not sqlite("theirs.sqlite", children)
    assert set(texts_of(f"memedge:{FILE}")) < set(texts_of("memedge:theirs.sqlite"))
    assert memadmin(*copy, "--json").expect(0).json["copied"] == 0


def test_a_file_that_may_not_be_written_gets_nothing_beside_it(memadmin, monkeypatch):
    sqlite(FILE, "PRAGMA journal_mode = WAL")
    monkeypatch.setattr("os.access", lambda *_: False)  # root could write whatever its mode
    back_up(memadmin)
    assert set(tree(".")) == {FILE, "backup.jsonl"}


def test_another_programs_database_as_a_target_is_warned_of_or_refused(memadmin):
    plan = ("store", "copy", f"memedge:{FILE}", "memedge:shop.sqlite", "--private=include")
    sqlite("shop.sqlite", "CREATE TABLE orders (id)")
    assert "orders" in memadmin(*plan).expect(0).err
    sqlite("shop.sqlite", "CREATE TABLE archival_memory (id, body)")
    assert "does not have Memedge's columns" in memadmin(*plan).expect(3).err


@pytest.mark.parametrize("main_file", [True, False])
def test_a_log_without_its_main_file_is_left_alone(memadmin, main_file):
    Path("cut.sqlite-wal").write_bytes(b"the only copy" * 100)
    if main_file:
        Path("cut.sqlite").touch()
    before = tree(".")
    memadmin("store", "inspect", "memedge:cut.sqlite").expect(1)
    memadmin("store", "copy", f"memedge:{FILE}", "memedge:cut.sqlite", "--execute").expect(1)
    assert tree(".") == before


def test_an_orphaned_embedding_does_not_attach_to_the_targets_own_block(memadmin):
    shutil.copy(FILE, "theirs.sqlite")
    sqlite("theirs.sqlite", "DELETE FROM memory_embeddings")
    sqlite(FILE, "DELETE FROM memory_blocks WHERE id = 'human'")
    memadmin(
        "store", "copy", f"memedge:{FILE}", "memedge:theirs.sqlite", "--merge", "--execute"
    ).expect(0)
    assert sqlite("theirs.sqlite", "SELECT block_id FROM memory_embeddings") == [("projects",)]


def test_inspect_names_the_rows_that_break_memedges_listing_and_search(memadmin):
    def findings():
        seen = memadmin("store", "inspect", "memedge:memedge.sqlite", "--json").json["findings"]
        return {each["code"]: each["ids"] for each in seen}

    path, codes = sample("memedge.sqlite"), ("unparsable-metadata", "vector-size")
    assert findings().keys().isdisjoint(codes)
    sqlite(path, "UPDATE memory_blocks SET metadata = '{' WHERE id = 'human'")
    sqlite(path, "REPLACE INTO memory_embeddings VALUES ('human', '[0.5]', 0)")
    assert [findings()[each] for each in codes] == [
        ["memory_blocks/human"],
        ["memory_embeddings/human"],
    ]
