"""The real mem0ai, on stores that memadmin has restored or synced into."""

from pathlib import Path

import pytest

from memadmin.kinds.registry import parse_address
from tests.support.programs import open_mem0, without_downloads
from tests.support.stores import new_opener, tree
from tests.support.vector_stores import whole, write_notes

KINDS = ("mem0", "mem0-postgres")
NOTES = {
    "bees/hives.md": "Hive three swarmed in May\nand was requeened with a Carniolan.",
    "kiln.md": "Never open the kiln above 150 °C.",
    "odd.md": "A NUL \0 and 温室",
}
SCOPES = ({"user_id": "ines"}, {"user_id": "tomo"}, {"agent_id": "scribe"})


@pytest.fixture
def mem0(embedder, monkeypatch, tmp_path):
    for name, value in without_downloads(tmp_path / "fastembed").items():
        monkeypatch.setenv(name, value)
    return lambda address, model="words-256": open_mem0(
        address, embedder.url, model, int(model.rpartition("-")[2])
    )


def fill(memory):
    for number in range(25):  # more than Mem0 lists by default
        memory.add(f"Glaze test {number} cracked", user_id="ines", infer=False)
    details = {"tags": ["a", "ü"], "nested": {"ok": True}, "large": 1e22, "half": 0.5}
    memory.add("Inês takes\nher galão black", user_id="tomo", metadata=details, infer=False)
    memory.add("Answer in metric units", agent_id="scribe", run_id="run-1", infer=False)
    memory.add(
        "The permit is in the car", user_id="tomo", expiration_date="2020-01-31", infer=False
    )


def everything(memory):
    found = (memory.get_all(filters=scope, top_k=99, show_expired=True) for scope in SCOPES)
    return sorted((each for page in found for each in page["results"]), key=lambda each: each["id"])


def best(memory, query, user):
    return memory.search(query, filters={"user_id": user})["results"][0]


def assert_it_goes_on_writing(memory, old_id, user):
    memory.add("Tomo rides a green tandem", user_id=user, infer=False)
    assert best(memory, "green tandem", user)["memory"] == "Tomo rides a green tandem"
    memory.update(old_id, "The studio moved upstairs")
    assert best(memory, "studio moved upstairs", user)["id"] == old_id
    memory.delete(old_id)
    assert memory.get(old_id) is None


@pytest.mark.parametrize("target_kind", KINDS)
@pytest.mark.parametrize("kind", KINDS)
def test_it_lists_a_restored_store_as_it_listed_the_original(
    memadmin, new_store, mem0, kind, target_kind
):
    source, target = whole(new_store(kind, "one")), whole(new_store(target_kind, "two"))
    with mem0(source) as memory:
        fill(memory)
        original = everything(memory)
    assert len(original) == 28

    memadmin("store", "backup", source, "backup.jsonl").expect(0)
    memadmin("store", "restore", "backup.jsonl", target, "--execute").expect(0)

    with mem0(target) as memory:
        assert everything(memory) == original
        found = best(memory, "galão black", "tomo")
        assert found["memory"] == "Inês takes\nher galão black"
        assert_it_goes_on_writing(memory, found["id"], "tomo")
    assert memadmin("store", "inspect", target, "--json").expect(0).json["count"] == 28


@pytest.mark.parametrize("in_use", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_its_own_search_finds_a_synced_memory(memadmin, new_store, mem0, embedder, kind, in_use):
    target = new_store(kind, "one")
    sync = ("store", "sync", write_notes(NOTES), target, "--merge", "--execute", "--json")
    if in_use:
        with mem0(target) as memory:
            fill(memory)
        wrong = memadmin(*sync, *embedder.options("other-256"))
        assert wrong.expect(3).code == "embedding-mismatch"
    memadmin(*sync, *embedder.options("words-256")).expect(0)
    write_notes({"kiln.md": "Candle overnight before the bisque firing."})
    assert memadmin(*sync, *embedder.options("words-256")).expect(0).json["updated"] == 1

    with mem0(target) as memory:
        assert best(memory, "bisque firing", "ines")["memory"].startswith("Candle overnight")
        found = best(memory, "which hive swarmed", "ines")
        assert found["memory"] == NOTES["bees/hives.md"]
        memory.update(found["id"], "Hive three is calm again.")
        assert_it_goes_on_writing(memory, best(memory, "bisque firing", "ines")["id"], "ines")

    memadmin("store", "sync", target, "memory-tool:back", "--execute").expect(0)
    assert Path("back/bees/hives.md").read_text() == "Hive three is calm again."
    assert Path("back/odd.md").read_text() == NOTES["odd.md"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_copy_with_another_model_is_searched_with_that_model(
    memadmin, new_store, mem0, embedder, kind
):
    source, target = whole(new_store(kind, "one")), whole(new_store(kind, "two"))
    with mem0(source) as memory:
        fill(memory)
    options = ("--include-expired", "--execute", *embedder.options("other-128"))
    memadmin("store", "copy", source, target, *options).expect(0)
    with mem0(target, "other-128") as memory:
        assert best(memory, "Glaze test 17", "ines")["memory"] == "Glaze test 17 cracked"


def test_memadmin_and_local_qdrant_keep_each_other_out(memadmin, mem0):
    with mem0("mem0:one") as memory:
        memory.add("something", user_id="ines", infer=False)
        assert memadmin("store", "inspect", "mem0:one", "--json").expect(5).code == "locked"
    with new_opener() as opener:
        opener.source(parse_address("mem0:one"))
        with pytest.raises(RuntimeError, match="already accessed"), mem0("mem0:one"):
            pass


def test_a_keyword_vector_is_restored(memadmin, mem0):
    from qdrant_client import QdrantClient, models

    sparse = models.SparseVector(indices=[7, 90], values=[1.5, 0.25])
    with mem0("mem0:one") as memory:
        [added] = memory.add("something", user_id="ines", infer=False)["results"]
        update = models.PointVectors(id=added["id"], vector={"bm25": sparse})
        memory.vector_store.client.update_vectors("mem0", [update])
    memadmin("store", "backup", "mem0:one", "backup.jsonl").expect(0)
    memadmin("store", "restore", "backup.jsonl", "mem0:two", "--execute").expect(0)

    client = QdrantClient(path="two")
    [found] = client.query_points("mem0", sparse, using="bm25", with_vectors=True).points
    client.close()
    assert found.vector["bm25"] == sparse


def test_a_synced_row_gets_the_keyword_vector_that_mem0_would_give_it(
    memadmin, mem0, embedder, monkeypatch
):
    with mem0("mem0:one") as memory:
        memory.add("Bought peanuts for the party", user_id="ines", infer=False)
        text = "Is allergic to the peanuts"
        expected = memory.vector_store._encode_bm25(text)
    sync = ("store", "sync", write_notes({"a.md": text}), "mem0:one#mem0/ines", "--merge")
    options = ("--execute", "--json", *embedder.options("words-256"))

    with monkeypatch.context() as offline:
        offline.setenv("FASTEMBED_CACHE_PATH", "empty")
        assert memadmin(*sync, *options).expect(3).code == "keywords-unavailable"
    memadmin(*sync, *options).expect(0)

    with mem0("mem0:one") as memory:
        [found] = memory.vector_store.client.query_points(
            "mem0", memory.vector_store._encode_bm25("allergic"), using="bm25", with_vectors=True
        ).points
    assert dict(zip(*found.vector["bm25"].model_dump().values(), strict=True)) == pytest.approx(
        dict(zip(expected.indices, expected.values, strict=True))
    )


@pytest.mark.parametrize("target_kind", KINDS)
def test_its_entities_raise_the_same_memories_after_a_copy(memadmin, new_store, mem0, target_kind):
    def boosts(memory):
        return memory._compute_entity_boosts([("PROPER", "Rui")], {"user_id": "ines"})

    with mem0("mem0:one") as memory:
        for text in ("Rui sells glaze", "Rui moved", "Likes tea"):
            [added] = memory.add(text, user_id="ines", infer=False)["results"]
            memory._upsert_entity(text.split()[0], "PROPER", added["id"], {"user_id": "ines"})
        original = boosts(memory)
    target = whole(new_store(target_kind, "two"))
    memadmin("store", "copy", "mem0:one", target, "--execute").expect(0)
    with mem0(target) as memory:
        assert (boosts(memory), len(original)) == (pytest.approx(original), 2)


def test_an_erasure_leaves_nothing_in_its_history(memadmin, mem0):
    with mem0("mem0:one") as memory:
        [added] = memory.add("Ada Quillon has asthma", user_id="ines", infer=False)["results"]
        memory.update(added["id"], "Ada Quillon is well")
        memory.db.save_messages([{"role": "user", "content": "Ask Ada Quillon"}], "user_id=ines")
        [kept] = memory.add("Likes tea", user_id="ines", infer=False)["results"]
    erase = ("store", "erase", "mem0:one", "--match", "Ada Quillon", "--confirm-count", "1")
    memadmin(*erase, "--execute").expect(0)
    assert not any(b"Quillon" in (data or b"") for data in tree(".").values())
    with mem0("mem0:one") as memory:
        assert len(memory.history(kept["id"])) == 1
