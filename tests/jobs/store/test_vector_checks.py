"""What only the vectors show, and runs between two parts of one Mem0 or LangGraph database."""

import pytest

from memadmin.kinds.registry import parse_address
from memadmin.kinds.shared.vectors.store import VectorStore
from memadmin.model.record import Record
from tests.support.stores import fill, new_opener, texts_of
from tests.support.vector_stores import (
    SAMPLE_OF,
    dump,
    load_sample,
    part_of,
    rows_of,
    sql,
    whole,
    write_notes,
)

each_kind = pytest.mark.parametrize("kind", SAMPLE_OF)
each_program = pytest.mark.parametrize("kind", ["mem0", "langgraph"])
EXECUTE = ("--execute", "--json")
OVERWRITE = ("--overwrite", "--backup", "overwritten.jsonl")


def without_vectors(row):
    return Record(row.id, row.version, row.fields | {"vectors": {}})


@each_kind
def test_a_lost_vector_is_noticed_and_can_be_restored(memadmin, new_store, kind):
    store = load_sample(kind, new_store)
    before, row = (
        dump(store),
        next(r for r in rows_of(store).values() if "Carniolan" in str(r.fields)),
    )
    memadmin("store", "backup", store, "backup.jsonl").expect(0)
    with new_opener() as opener:
        target = opener.target(parse_address(store))
        list(target.replace([without_vectors(row)], only_if=lambda _: True))
    if kind == "mem0-postgres":  # memadmin writes no NULL, which would make Mem0's search fail
        lost = sql(store, "UPDATE mem0 SET vector = NULL WHERE vector_norm(vector) = 0 RETURNING 1")
        assert len(lost) == 1

    diff = memadmin("store", "diff", "archive:backup.jsonl", store, "--json").expect(1).json
    assert (diff["onlyInA"], diff["onlyInB"]) == ([row.id], [])
    seen = memadmin("store", "inspect", store, "--json").expect(0).json
    assert row.id in {each["code"]: each["ids"] for each in seen["findings"]}["no-vector"]
    restore = ("store", "restore", "backup.jsonl", store)
    assert memadmin(*restore, "--json").expect(3).code == "vectors-differ"
    assert row.id in memadmin(*restore, "--merge", *EXECUTE).expect(0).err
    assert memadmin(*restore, *OVERWRITE, *EXECUTE).expect(0).json["copied"] == 1
    assert dump(store) == before
    assert memadmin("store", "inspect", "archive:overwritten.jsonl", "--json").json["stable"]


@each_program
def test_another_models_vectors_are_noticed(memadmin, new_store, embedder, kind):
    source, target = new_store(kind, "one"), whole(new_store(kind, "two"))
    memadmin("store", "sync", write_notes({"a.md": "a"}), source, *EXECUTE, *embedder.options())
    copy = ("store", "copy", source, target, "--verify", "full", *EXECUTE)
    memadmin(*copy, *embedder.options("other-64")).expect(0)
    assert "different vectors for 1 row" in memadmin("store", "diff", source, target).expect(0).err
    assert memadmin(*copy).expect(3).code == "vectors-differ"


def test_a_full_verification_reads_the_written_vectors(memadmin, new_store, monkeypatch):
    source, write = load_sample("mem0", new_store), VectorStore.write
    monkeypatch.setattr(
        VectorStore, "write", lambda s, rows: write(s, [*map(without_vectors, rows)])
    )
    copy = memadmin("store", "copy", source, "mem0:two", "--verify", "full", *EXECUTE)
    assert copy.expect(4).code == "vectors-differ"


@each_program
def test_a_redacted_row_does_not_keep_its_vector(memadmin, new_store, embedder, kind):
    source, target = new_store(kind, "one"), new_store(kind, "two")
    notes = write_notes({"a.md": "the key is AKIA" + "A" * 16})
    sync = ("store", "sync", notes, source, "--secrets=warn")
    memadmin(*sync, *EXECUTE, *embedder.options()).expect(0)
    copy = ("store", "copy", source, target, "--secrets", "redact")
    assert memadmin(*copy, "--json").expect(3).code == "embeddings-needed"
    embedder.requests.clear()
    memadmin(*copy, *EXECUTE, *embedder.options()).expect(0)
    assert "AKIA" not in str(embedder.texts)
    [copy_of_row], [row] = rows_of(target).values(), rows_of(source).values()
    assert copy_of_row.fields["vectors"] != row.fields["vectors"]
    memadmin(*copy, *EXECUTE).expect(0)  # it has nothing left to embed


@each_kind
def test_one_user_syncs_to_another_in_the_same_store(memadmin, new_store, embedder, kind):
    ana, bo = (part_of(store, user) for store in [new_store(kind, "one")] for user in ("ana", "bo"))
    fill(memadmin, ana, ["her own"])
    memadmin(
        "store", "sync", ana, bo, "--allow=another-owner", *EXECUTE, *embedder.options()
    ).expect(0)
    assert len(texts_of(ana)) == len(texts_of(bo)) == 1
    memadmin("store", "diff", ana, bo).expect(0)
    wider = [whole(ana)] + [f"{whole(ana)}#memories"] * kind.startswith("langgraph")
    for source in wider:
        refused = memadmin("store", "sync", source, bo, "--merge", *EXECUTE, *embedder.options())
        assert refused.expect(3).code == "same-store"
    memadmin("store", "undo", ana, bo, *EXECUTE).expect(0)
    assert len(texts_of(whole(ana))) == 1


def test_one_command_can_use_two_collections_of_a_qdrant_folder(memadmin, new_store):
    folder = load_sample("mem0", new_store)
    both = f"{folder}#mem0", f"{folder}#second"
    memadmin("store", "copy", *both, "--include-expired", *EXECUTE).expect(0)
    erase = ("store", "erase", *both, "--match", "Carniolan", "--confirm-count", "2")
    memadmin(*erase, *EXECUTE).expect(0)
    assert [len(texts_of(each)) for each in both] == [9, 9]


@each_program
def test_a_synced_memory_matches_and_stays_out_once_erased(memadmin, new_store, embedder, kind):
    notes, store = write_notes({"a.md": "peanuts", "b.md": "tea"}), new_store(kind, "one")
    sync = ("store", "sync", notes, store, "--recreate", *EXECUTE, *embedder.options())
    memadmin(*sync).expect(0)
    memadmin("store", "diff", notes, store).expect(0)
    memadmin("store", "backup", store, "backup.jsonl").expect(0)
    memadmin("store", "erase", store, "--match", "peanuts", "--confirm-count", "1", *EXECUTE)
    memadmin(*sync).expect(0)
    memadmin("store", "restore", "backup.jsonl", store, *EXECUTE).expect(0)
    assert texts_of(store) == ["tea"]


def filled(memadmin, embedder, address, model, **notes):
    folder = write_notes({f"{name}.md": text for name, text in notes.items()}, "-".join(notes))
    memadmin(
        "store", "sync", folder, address, "--merge", *EXECUTE, *embedder.options(model)
    ).expect(0)
    return address


@each_program
@pytest.mark.parametrize("command", ["copy", "sync"])
def test_a_merge_needs_a_sign_that_both_stores_use_one_model(
    memadmin, new_store, embedder, kind, command
):
    source = filled(memadmin, embedder, new_store(kind, "one"), "words-64", a="apples")
    target = filled(memadmin, embedder, new_store(kind, "two"), "words-64", b="bees")
    merge = ("store", command, source, target, "--merge", *EXECUTE)
    assert memadmin(*merge).expect(3).code == "unchecked-vectors"
    memadmin(*merge, "--allow", "unchecked-vectors").expect(0)
    filled(memadmin, embedder, source, "words-64", c="cider")
    memadmin(*merge).expect(0)
    assert texts_of(target) == ["apples", "bees", "cider"]


@each_program
def test_vectors_do_not_follow_rows_that_were_embedded_again(memadmin, new_store, embedder, kind):
    source = filled(memadmin, embedder, new_store(kind, "one"), "words-64", a="apples")
    sync = ("store", "sync", source, new_store(kind, "two"), *EXECUTE)
    memadmin(*sync, *embedder.options("other-64")).expect(0)
    filled(memadmin, embedder, source, "words-64", b="bees")
    assert memadmin(*sync, "--allow", "unchecked-vectors").expect(3).code == "embedding-mismatch"


def test_users_can_be_moved_and_restored_one_at_a_time(memadmin, new_store):
    source = load_sample("mem0", new_store)
    for user in ("ines", "tomo"):
        copy = ("store", "copy", part_of(source, user), "mem0:two", "--merge", *EXECUTE)
        memadmin(*copy).expect(0)
    tomo = part_of("mem0:two", "tomo")
    memadmin("store", "backup", tomo, "tomo.jsonl").expect(0)
    before = texts_of(tomo)
    memadmin("store", "undo", part_of(source, "tomo"), "mem0:two", *EXECUTE).expect(0)
    assert texts_of(tomo) == []
    memadmin("store", "restore", "tomo.jsonl", tomo, *EXECUTE).expect(0)
    assert texts_of(tomo) == before != []
