import json
from contextlib import closing
from pathlib import Path

import pytest
from freezegun import freeze_time

from memadmin.kinds.opencode.store import OpenCodeStore
from memadmin.kinds.store import ListOptions
from tests.support.postgres import PASSWORD
from tests.support.stores import (
    SAMPLES,
    load_opencode_sample,
    postgres,
    postgres_dump,
    texts_of,
)

RESTORE = ("store", "restore", "backup.jsonl", "opencode:TARGET", "--execute", "--json")


@pytest.fixture
def source(database):
    url = database("OC_MEMORY_DATABASE_URL")
    load_opencode_sample(url)
    return url


@pytest.fixture
def target(database):
    return database("TARGET")


def back_up(memadmin):
    return memadmin("store", "backup", "opencode:", "backup.jsonl", "--json").expect(0).json


def test_a_restore_has_every_row_column_index_and_sequence(memadmin, source, target):
    postgres(
        source,
        "INSERT INTO agent_memories (content, metadata, confidence, created_at, expires_at) VALUES"
        " ('twin', '{\"n\": 1.10000000000000000001}', 0.1, '2020-01-01 00:00:00.123456Z', NULL),"
        " ('twin', '{\"n\": 1.10000000000000000001}', 0.1, '2020-01-01 00:00:00.123456Z', NULL),"
        " ('', 'null', 'NaN', '-infinity', 'infinity');"
        " SELECT setval('agent_memories_id_seq', 500); CREATE TABLE invoices ()",
    )
    before = postgres_dump(source)

    assert [each["name"] for each in back_up(memadmin)["leftOut"]] == ["invoices"]
    memadmin(*RESTORE).expect(0)
    assert memadmin(*RESTORE).expect(0).json["copied"] == 0

    assert postgres_dump(target) == postgres_dump(source) == before


def test_embeddings_are_restored_with_their_index(memadmin, source, target):
    if not postgres(source, "SELECT 1 FROM pg_available_extensions WHERE name = 'vector'"):
        pytest.skip("this PostgreSQL lacks pgvector")
    postgres(
        source,
        "CREATE EXTENSION vector; ALTER TABLE agent_memories ADD embedding vector(3);"
        " UPDATE agent_memories SET embedding = '[0.1,1e-30,3]' WHERE id < 5;"
        " CREATE INDEX agent_memories_embedding_hnsw_idx ON agent_memories"
        " USING hnsw (embedding vector_cosine_ops)",
    )
    back_up(memadmin)
    memadmin(*RESTORE).expect(0)
    assert postgres_dump(target) == postgres_dump(source)

    postgres(
        target, "TRUNCATE agent_memories; ALTER TABLE agent_memories ALTER embedding TYPE vector(4)"
    )
    assert memadmin(*RESTORE).expect(3).code == "embeddings-do-not-fit"
    assert memadmin(*RESTORE[:4], "--json").expect(3).code == "embeddings-do-not-fit"


def test_an_old_table_without_the_later_columns_is_copied(memadmin, source, target):
    later = ("last_accessed_at", "access_count", "last_confirmed_at")
    postgres(source, f"ALTER TABLE agent_memories {', '.join(f'DROP {name}' for name in later)}")
    back_up(memadmin)
    memadmin(*RESTORE).expect(0)
    memadmin("store", "diff", "opencode:", "opencode:TARGET", "--include-expired").expect(0)


def open_source():
    return closing(OpenCodeStore("OC_MEMORY_DATABASE_URL", may_create=False, timeout=20))


def test_a_row_that_was_deleted_or_renamed_since_the_listing_is_not_read(source):
    postgres(source, "TRUNCATE agent_memories")
    postgres(
        source,
        "INSERT INTO agent_memories (key, content) VALUES"
        " ('a', 'deleted'), ('b', 'renamed'), (NULL, 'edited'), ('c', 'kept'), (NULL, 'kept')",
    )
    with open_source() as store:
        ids = [listed.id for listed in store.list()]
        postgres(
            source,
            "DELETE FROM agent_memories WHERE key = 'a';"
            " UPDATE agent_memories SET key = 'z' WHERE key = 'b';"
            " UPDATE agent_memories SET content = 'new' WHERE content = 'edited'",
        )
        assert [record.id for record in store.read(ids)] == ids[3:]


def test_a_search_is_no_change_and_a_held_snapshot_serves_the_reads(source):
    with open_source() as store:
        listed = {stub.id: stub.version for stub in store.list()}
        postgres(source, "UPDATE agent_memories SET access_count = 9, last_accessed_at = now()")
        held = store.list(ListOptions(holds_snapshot=True))
        assert {stub.id: stub.version for stub in held} == listed
        postgres(source, "DELETE FROM agent_memories")
        assert {record.id: record.version for record in store.read(list(listed))} == listed


def test_a_backup_reads_the_rows_as_they_were_listed(memadmin, source, monkeypatch):
    read = OpenCodeStore.read

    def edit_then_read(store, ids):
        postgres(source, "UPDATE agent_memories SET importance = importance + 1")
        return read(store, ids)

    monkeypatch.setattr(OpenCodeStore, "read", edit_then_read)
    [(rows,)] = postgres(source, "SELECT count(*) FROM agent_memories")
    postgres(source, "INSERT INTO agent_memories (content) VALUES ('an edit changes its id')")
    saved = back_up(memadmin)
    assert (saved["count"], saved["stable"]) == (rows + 1, False)


def test_a_merge_overwrites_no_key_or_number(memadmin, source, target):
    load_opencode_sample(target)
    postgres(target, "DELETE FROM agent_memories WHERE id > 2")
    postgres(target, "UPDATE agent_memories SET content = 'their own ' || id, id = id + 3")
    theirs = postgres_dump(target)[0]
    back_up(memadmin)

    assert len(memadmin(*RESTORE, "--merge").expect(0).json["renamed"]) == 2

    assert set(theirs) < set(postgres_dump(target)[0])
    assert set(texts_of("opencode:")) < set(texts_of("opencode:TARGET"))
    assert memadmin(*RESTORE, "--merge").expect(0).json["copied"] == 0
    postgres(target, "INSERT INTO agent_memories (content) VALUES ('the sequence is ahead')")


def test_text_that_postgresql_refuses_is_escaped_or_split(memadmin, target):
    Path("notes").mkdir()
    Path("notes/nul.md").write_text("a \0 b")
    Path("notes/words.md").write_text(" ".join(f"w{number:07}" for number in range(150_000)))
    Path("notes/fine.md").write_text("fine")
    copy = ("store", "copy", "memory-tool:notes", "opencode:TARGET", "--execute", "--json")
    assert memadmin(*copy).expect(0).json["copied"] == 3
    memadmin("store", "diff", "memory-tool:notes", "opencode:TARGET").expect(0)


def test_inspect_selects_what_the_real_server_did(memadmin, source):
    answers = json.loads((SAMPLES / "opencode-answers.json").read_bytes())
    with freeze_time(answers["as_of"]):
        findings = memadmin("store", "inspect", "opencode:", "--json").expect(0).json["findings"]
    ids = {finding["code"]: list(map(int, finding["ids"])) for finding in findings}
    assert ids["cleanup-candidate"] == answers["memory_cleanup_default_ids"]
    assert ids["review-candidate"] == answers["memory_review_candidates_limit20_ids"]
    assert ids["expired"] == [10, 11, 12, 13]
    assert (ids["permanent-with-expiry"], ids["private"]) == ([10], [7])


@pytest.mark.parametrize(
    ("old", "new", "status", "cause"),
    [
        ("", "", 0, "127.0.0.1"),
        (PASSWORD, f"{PASSWORD}x", 1, "refused the password"),
        (PASSWORD, f"a@{PASSWORD}", 1, "not a PostgreSQL URL"),
        (PASSWORD, f"a/{PASSWORD}", 1, "not a PostgreSQL URL"),
        (PASSWORD, f"%z{PASSWORD}", 1, "not a PostgreSQL URL"),
        ("postgresql:", "http:", 1, "not a PostgreSQL URL"),
        ("/db_", "/db?sslmode=require&application_name=", 1, "sslmode"),
        ("/db_", "/no_", 1, "no such database"),
        ("/db_", "/postgres?application_name=", 1, "no agent_memories table"),
        ("/db_", "/db?port=0&application_name=", 5, "unreachable"),
    ],
)
def test_the_url_never_appears(memadmin, source, monkeypatch, old, new, status, cause):
    monkeypatch.setenv("OC_MEMORY_DATABASE_URL", source.replace(old, new))
    result = memadmin("store", "backup", "opencode:", "backup.jsonl", "--json", "-v").expect(status)
    assert cause in result.out
    written = "".join(path.read_text() for path in Path().iterdir())
    assert PASSWORD not in result.out + result.err + written


def test_a_confirmed_row_is_other_data_and_a_merge_does_not_double_it(memadmin, source, target):
    back_up(memadmin)
    memadmin(*RESTORE).expect(0)
    postgres(target, "UPDATE agent_memories SET last_confirmed_at = now(), updated_at = now()")
    memadmin(*RESTORE).expect(3)
    assert memadmin(*RESTORE, "--merge").expect(0).json["copied"] == 0


def test_a_restarted_sequence_goes_on_from_the_same_number(memadmin, source, target):
    postgres(source, "SELECT setval('agent_memories_id_seq', 100, false)")
    back_up(memadmin)
    memadmin(*RESTORE).expect(0)
    assert postgres(target, "SELECT nextval('agent_memories_id_seq')") == [(100,)]


def test_a_role_that_cannot_read_the_sequence_is_told_so(memadmin, source, monkeypatch):
    role = f"reader_{source.rpartition('_')[2]}"
    postgres(
        source,
        f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'; GRANT SELECT ON agent_memories TO {role}",
    )
    monkeypatch.setenv("OC_MEMORY_DATABASE_URL", source.replace("//memories:", f"//{role}:"))
    assert [each["name"] for each in back_up(memadmin)["leftOut"]] == ["the id sequence"]


def test_one_database_under_two_host_names_is_the_same_store(memadmin, source, monkeypatch):
    monkeypatch.setenv("TARGET", source.replace("127.0.0.1", "localhost"))
    assert memadmin("store", "copy", "opencode:", "opencode:TARGET", "--json").code == "same-store"


def test_the_one_of_two_keyless_twins_that_was_lost_comes_back(memadmin, source):
    postgres(source, "INSERT INTO agent_memories (content, importance) VALUES ('a', 1), ('a', 9)")
    before = postgres_dump(source)
    back_up(memadmin)
    postgres(source, "DELETE FROM agent_memories WHERE content = 'a' AND importance = 1")
    memadmin("store", "restore", "backup.jsonl", "opencode:", "--execute").expect(0)
    assert postgres_dump(source) == before


def test_an_expired_row_does_not_stand_for_a_live_memory(memadmin, source):
    back_up(memadmin)
    postgres(source, "UPDATE agent_memories SET expires_at = '2020-01-01' WHERE id = 1")
    restore = ("store", "restore", "backup.jsonl", "opencode:", "--merge", "--execute", "--json")
    assert [memadmin(*restore).expect(0).json["copied"] for _ in range(2)] == [1, 0]
