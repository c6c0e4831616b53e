"""The real LangGraph stores, on databases that memadmin has restored or synced into."""

import pytest

from tests.support.embedder import vector_of
from tests.support.programs import open_langgraph
from tests.support.vector_stores import sql, whole, write_notes

KINDS = ("langgraph", "langgraph-postgres")
INES = ("memories", "ines")
NOTES = {
    "bees/hives.md": "Hive three swarmed in May\nand was requeened with a Carniolan.",
    "kiln.md": "Never open the kiln above 150 °C.",
}


def langgraph(address, model="words-256", fields=("$",)):
    size = int(model.rpartition("-")[2])
    return open_langgraph(address, lambda text: vector_of(text, model), size, fields)


def fill(store):
    for number in range(12):  # more than LangGraph lists by default
        steps = [{"say": f"weigh {number}"}, {"say": f"sieve batch{number}"}]
        store.put(INES, f"glaze/{number}", {"text": f"Glaze {number} cracked", "steps": steps})
    store.put(("memories", "ines2"), "drink", {"text": "Inês takes her galão black"})
    store.put(("profiles",), "ines", {"langs": ["pt", "日本語"], "n": 1e22}, index=False)
    store.put(("memories", "tomo"), "lasting", {"text": "Lives for a year"}, ttl=525_600)
    store.put(("memories", "tomo"), "expired", {"text": "Gone already"}, ttl=-60)


def everything(store):
    found = store.search((), limit=99, refresh_ttl=False)
    return sorted(
        (item.dict() for item in found), key=lambda item: (item["namespace"], item["key"])
    )


def best(store, query):
    return store.search(("memories",), query=query, refresh_ttl=False)[0]


def assert_it_goes_on_writing(store, old):
    store.put(INES, "bike", {"text": "Tomo rides a green tandem"})
    assert best(store, "rides a green tandem").key == "bike"
    store.put(old.namespace, old.key, {"text": "The studio moved upstairs"})
    assert best(store, "studio moved upstairs").key == old.key
    store.delete(old.namespace, old.key)
    assert store.get(old.namespace, old.key) is None


@pytest.mark.parametrize("target_kind", KINDS)
@pytest.mark.parametrize("kind", KINDS)
def test_it_lists_a_restored_store_as_it_listed_the_original(
    memadmin, new_store, kind, target_kind
):
    source, target = whole(new_store(kind, "one")), whole(new_store(target_kind, "two"))
    with langgraph(source) as store:
        fill(store)
        original = everything(store)
    assert len(original) == 16

    memadmin("store", "backup", source, "backup.jsonl").expect(0)
    memadmin("store", "restore", "backup.jsonl", target, "--execute").expect(0)

    with langgraph(target) as store:
        listed = everything(store)
        if kind != target_kind:  # LangGraph gives a time zone only on PostgreSQL
            for item in (*listed, *original):
                for name in ("created_at", "updated_at"):
                    item[name] = item[name].removesuffix("+00:00")
        assert listed == original
        assert store.sweep_ttl() == 1
        found = best(store, "takes her galão black")
        assert found.key == "drink"
        assert_it_goes_on_writing(store, found)
    if target_kind == "langgraph-postgres":
        assert sql(
            target, "SELECT 1 FROM pg_indexes WHERE indexname = 'store_vectors_embedding_idx'"
        )


@pytest.mark.parametrize("fields", [None, ["$"], ["text", "steps[*].say"]])
@pytest.mark.parametrize("kind", KINDS)
def test_its_own_search_finds_a_synced_memory(memadmin, new_store, embedder, kind, fields):
    target = new_store(kind, "one")
    sync = ("store", "sync", write_notes(NOTES), target, "--merge", "--execute", "--json")
    if fields:
        with langgraph(target, fields=fields) as store:
            fill(store)
        assert memadmin(*sync).expect(3).code == "embeddings-needed"
        wrong = memadmin(*sync, *embedder.options("other-256"))
        assert wrong.expect(3).code == "embedding-mismatch"
    memadmin(*sync, *embedder.options("words-256")).expect(0)

    with langgraph(target, fields=fields or ["$"]) as store:
        found = best(store, "which hive swarmed in May")
        key = "text" if fields else "content"  # as the store's own items have it
        assert (found.namespace, found.value[key]) == (INES, NOTES["bees/hives.md"])
        assert_it_goes_on_writing(store, found)


@pytest.mark.parametrize("kind", KINDS)
def test_another_model_gives_the_vectors_that_langgraph_would(memadmin, new_store, embedder, kind):
    one, two, three = (whole(new_store(kind, name)) for name in ("one", "two", "three"))
    fields = ["$", "text", "steps[*].say", "steps[-1]"]
    for address, model in ((one, "words-256"), (three, "other-128")):
        with langgraph(address, model, fields) as store:
            fill(store)
    options = ("--include-expired", "--execute", *embedder.options("other-128"))
    memadmin("store", "copy", one, two, *options).expect(0)

    query = "SELECT prefix, key, field_name, embedding FROM store_vectors WHERE key <> 'ines'"
    assert sorted(sql(two, query)) == sorted(sql(three, query)) != []


def test_langmems_background_manager_works_with_a_copy(memadmin, new_store, embedder):
    from langchain_core.language_models import FakeMessagesListChatModel
    from langchain_core.messages import AIMessage
    from langmem import create_memory_store_manager

    class Model(FakeMessagesListChatModel):
        def bind_tools(self, *_, **__):
            return self

    def remember(store, text):
        call = {"name": "Memory", "args": {"content": text}, "id": text}
        model = Model(responses=[AIMessage("", tool_calls=[call])])
        manager = create_memory_store_manager(model, namespace=INES, store=store)
        manager.invoke({"messages": [{"role": "user", "content": text}]})

    target = new_store("langgraph", "one")
    with langgraph(target) as store:
        remember(store, "Keeps bees")
    sync = ("store", "sync", write_notes(NOTES), target, "--merge", "--execute")
    memadmin(*sync, *embedder.options("words-256")).expect(0)
    with langgraph(target) as store:
        remember(store, "Fires the kiln on Fridays")
        texts = {item.value["content"]["content"] for item in store.search(INES)}
    assert texts == {"Keeps bees", "Fires the kiln on Fridays", *NOTES.values()}
    assert sql(target, "SELECT DISTINCT field_name FROM store_vectors") == [("$",)]
