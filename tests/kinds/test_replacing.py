"""Overwriting and deleting a record, and what must go or stay with it."""

import os
from pathlib import Path

import pytest

from memadmin.kinds.registry import parse_address
from memadmin.kinds.store import Rejected, Stored
from memadmin.model.memory import Memory
from tests.support.stores import new_opener, postgres, sample, sqlite, tree

LOCAL_KINDS = ["memory-tool", "monok", "memedge", "opencode"]


@pytest.fixture
def opened():
    with new_opener() as opener:

        def open_and_list(address):
            store = opener.target(parse_address(address))
            list(store.list())
            return store

        yield open_and_list


def note(store, name, text, **fields):
    memory = Memory(f"other:{name}", name, text, **fields)
    return next(store.site.places(memory))[0]


def fill(store, *records):
    store.prepare({})
    assert all(isinstance(outcome, Stored) for outcome in store.write(records))
    list(store.list())


def versions(store):
    ids = [listed.id for listed in store.list()]
    return {record.id: record.version for record in store.read(ids)}


def always(record):
    return True


@pytest.mark.parametrize("kind", LOCAL_KINDS)
def test_only_a_record_that_passes_the_condition_is_replaced(kind, new_store, opened):
    store = opened(new_store(kind, "store"))
    a, b = note(store, "a", "old"), note(store, "b", "old")
    fill(store, a, b)
    rich = {"tags": ("é", "x"), "importance": 7, "details": (("zz", "1\n\x1f"), ("é", "2"))}
    new = [note(store, name, "new\0", confidence=0.25, **rich) for name in "abc"]
    outcomes = store.replace(new, only_if=lambda old: old.version == a.version)
    assert [type(outcome) for outcome in outcomes] == [Stored, Rejected, Rejected]
    assert versions(store) == {a.id: new[0].version, b.id: b.version}


def test_a_replaced_file_keeps_its_mode_and_owner_and_leaves_no_draft(opened):
    store = opened("memory-tool:notes")
    fill(store, note(store, "a", "old"), note(store, "b", "old"))
    path = Path("notes/note/a.md")
    path.chmod(0o664)
    if os.geteuid() == 0:
        os.chown(path, 1234, 5678)
    before = path.stat()
    with path.open() as reader:
        list(store.replace([note(store, "a", "new")], only_if=always))
        assert reader.read().endswith("old")
    list(store.replace([note(store, "b", "new")], only_if=lambda old: False))
    after = path.stat()
    assert (after.st_mode, after.st_uid, after.st_gid) == (0o100664, before.st_uid, before.st_gid)
    assert path.read_text().endswith("new")
    assert tree("notes").keys() == {"note", "note/a.md", "note/b.md"}


def test_a_link_or_a_read_only_file_is_not_replaced(opened):
    store = opened("memory-tool:notes")
    fill(store, note(store, "a", "old"))
    Path("notes/note/b.md").symlink_to("a.md")
    Path("notes/note/a.md").chmod(0o444)
    before = tree("notes")
    list(store.list())
    outcomes = store.replace([note(store, name, "new") for name in "ab"], only_if=always)
    assert [type(outcome) for outcome in outcomes] == [Rejected, Rejected]
    assert tree("notes") == before


def test_a_memedge_row_takes_its_embedding_with_it(opened):
    path = sample("memedge.sqlite")
    sqlite(path, "DELETE FROM archival_embeddings")
    store = opened(f"memedge:{path}")
    notes = [note(store, name, "old") for name in ("replaced", "deleted", "retagged", "untouched")]
    fill(store, *notes)
    store.close()
    for each in notes:
        sqlite(path, "INSERT INTO archival_embeddings VALUES (?, '[1]', 0)", each.fields["id"])
    list(store.list())
    new = [note(store, "replaced", "new"), note(store, "retagged", "old", importance=9)]
    list(store.replace(new, only_if=always))
    assert list(store.delete([notes[1].id], only_if=always)) == [True]
    left = sqlite(path, "SELECT entry_id FROM archival_embeddings ORDER BY 1")
    assert left == [(each.fields["id"],) for each in notes[2:]]
    # An undo goes on to delete the embedding, which must not count as one that stayed.
    embedding = f"archival_embeddings/{notes[1].fields['id']}"
    assert list(store.delete([embedding], only_if=always)) == [True]


def test_a_replaced_opencode_row_loses_its_embedding_and_keeps_its_number(database, opened):
    url = database("STORE")
    store = opened("opencode:STORE")
    fill(store, note(store, "a", "old"), note(store, "b", "old"))
    postgres(url, "ALTER TABLE agent_memories ADD embedding text DEFAULT '[1]'")
    postgres(url, "UPDATE agent_memories SET access_count = 4")
    list(store.list())
    list(store.replace([note(store, "a", "new")], only_if=always))
    query = "SELECT id, content, access_count, embedding FROM agent_memories ORDER BY id"
    assert postgres(url, query) == [(1, "new", 4, None), (2, "old", 4, "[1]")]
