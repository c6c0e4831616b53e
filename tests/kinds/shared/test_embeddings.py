"""When memadmin embeds, what it sends, and what it refuses."""

from pathlib import Path

import pytest

from memadmin.kinds.registry import parse_address
from memadmin.model import vectors
from tests.support.embedder import vector_of
from tests.support.stores import fill, new_opener, texts_of
from tests.support.vector_stores import SAMPLE_OF, sql, write_notes

MEM0 = "mem0:one#mem0/ines"
NOTES = {"a.md": "apples\nand pears", "b.md": "bees"}
KEY = "sk-embedding-key-123"


@pytest.fixture
def sync(memadmin):
    def run(*options, notes=NOTES, target=MEM0):
        return memadmin("store", "sync", write_notes(notes), target, "--merge", "--json", *options)

    return run


def vectors_in(address):
    with new_opener() as opener:
        store = opener.source(parse_address(address))
        records = store.read([listed.id for listed in store.list()])
        return sorted(each for record in records for each in record.fields["vectors"].values())


def embedded(texts, model="words-64", dimensions=None):
    return sorted(vectors.from_numbers(vector_of(text, model, dimensions)) for text in texts)


@pytest.mark.parametrize("kind", SAMPLE_OF)
def test_a_target_with_vectors_takes_only_its_own_model(memadmin, sync, new_store, embedder, kind):
    target = new_store(kind, "one")
    fill(memadmin, target.replace("ines", "tomo"), ["his own"])
    fill(memadmin, target, ["another", "her own"])
    for mode in ((), ("--execute",)):
        assert sync(*mode, target=target).expect(3).code == "embeddings-needed"
    for model in ("other-64", "words-32", "words-128"):
        refused = sync("--execute", *embedder.options(model), target=target)
        assert refused.expect(3).code == "embedding-mismatch"
    assert set(embedder.texts) == {"another", "her own"}
    assert texts_of(target) == ["another", "her own"]

    sync("--execute", *embedder.options(), target=target).expect(0)
    assert vectors_in(target) == embedded(["another", "her own", *NOTES.values()])


def test_the_check_sends_no_text_of_another_user(memadmin, sync, embedder):
    fill(memadmin, "mem0:one#mem0/tomo", ["his own"])
    assert sync("--execute", *embedder.options("words-32")).expect(3).code == "embedding-mismatch"
    assert "cannot be checked" in sync("--execute", *embedder.options()).expect(0).out
    fill(memadmin, "mem0:two#mem0/ines", ["more"])
    embedder.requests.clear()
    merge = ("store", "copy", "mem0:two", "mem0:one", "--execute", *embedder.options())
    memadmin(*merge).expect(3)
    assert embedder.requests == []  # the run was refused for another reason
    memadmin(*merge, "--merge").expect(0)
    assert set(embedder.texts) == {"apples and pears", "bees", "more"}


def test_a_new_user_gets_the_model_that_the_store_had_before(sync, embedder):
    sync("--execute", *embedder.options(), target="mem0:one#mem0/tomo").expect(0)
    embedder.requests.clear()
    for mode in ((), ("--execute",)):
        assert sync(*mode, *embedder.options("other-64")).expect(3).code == "unchecked-vectors"
    assert embedder.requests == []
    sync("--execute", *embedder.options()).expect(0)
    changed = ("--execute", *embedder.options("other-64"))
    sync(*changed, "--allow", "unchecked-vectors", target="mem0:one#mem0/amal").expect(0)
    sync(*changed, target="mem0:one#mem0/rui").expect(0)


def test_the_check_sends_no_text_from_a_namespace_below(memadmin, sync, embedder):
    fill(memadmin, "langgraph:one.db#memories.tomo", ["his own"])
    sync("--execute", *embedder.options(), target="langgraph:one.db#memories").expect(0)
    assert "his own" not in embedder.texts


def test_the_plan_says_what_goes_where_and_sends_nothing(memadmin, sync, embedder):
    fill(memadmin, MEM0, ["own"])
    plan = sync(*embedder.options()).expect(0)
    assert (
        f"2 records goes to {embedder.url.split('/')[2]}, to be embedded with words-64" in plan.out
    )
    assert (embedder.requests, texts_of(MEM0)) == ([], ["own"])


def test_texts_go_in_batches_and_only_when_they_change(sync, embedder):
    notes = {f"{number}.md": f"note\n{number}" for number in range(130)} | {"twin.md": "note\n0"}
    sync("--execute", *embedder.options(), notes=notes).expect(0)
    assert [len(texts) for texts in embedder.requests] == [1, 64, 64, 2]
    assert "note 0" in embedder.texts  # Mem0 sends a newline as a space

    embedder.requests.clear()
    sync("--execute", *embedder.options(), notes={}).expect(0)
    assert embedder.requests == []
    sync("--execute", *embedder.options(), notes={"7.md": "edited"}).expect(0)
    assert embedder.requests[1:] == [["edited"]]


def test_a_change_of_details_keeps_the_vector(memadmin, embedder):
    source = "langgraph:source.db"
    fill(memadmin, f"{source}#ines", ["any"])
    sync = ("store", "sync", source, MEM0, "--execute", "--json", *embedder.options())
    sql(source, """UPDATE store SET value = '{"content": "bees", "topic": "one"}'""")
    memadmin(*sync).expect(0)
    sql(source, """UPDATE store SET value = '{"content": "bees", "topic": "two"}'""")
    embedder.requests.clear()
    assert memadmin(*sync).expect(0).json["updated"] == 1
    assert (len(embedder.requests), vectors_in(MEM0)) == (1, embedded(["bees"]))


@pytest.mark.parametrize("kind", ["mem0", "langgraph"])
def test_vectors_travel_within_a_kind_unless_a_model_is_named(memadmin, new_store, embedder, kind):
    one, two, three = (new_store(kind, name) for name in ("one", "two", "three"))
    fill(memadmin, one, ["apples", "bees"])
    memadmin("store", "sync", one, two, "--execute").expect(0)
    assert vectors_in(two) == embedded(["apples", "bees"])
    memadmin("store", "copy", one, three, "--execute", *embedder.options("other-32")).expect(0)
    assert vectors_in(three) == embedded(["apples", "bees"], "other-32")

    fill(memadmin, one, ["cider"])
    for command in ("copy", "sync"):
        refused = memadmin("store", command, one, three, "--merge", "--json")
        assert refused.expect(3).code == "embeddings-do-not-fit"


def test_langgraph_without_an_index_needs_no_endpoint(memadmin, sync):
    plain, indexed = "langgraph:plain.db#a", "langgraph:indexed.db#a"
    sync("--execute", target=plain).expect(0)
    assert (len(texts_of(plain)), vectors_in(plain)) == (2, [])
    fill(memadmin, indexed, ["own"])
    refused = memadmin("store", "copy", plain, indexed, "--merge", "--json")
    assert refused.expect(3).code == "embeddings-needed"


def test_the_check_sends_no_private_text_and_forgives_a_stale_vector(memadmin, sync, embedder):
    target = "langgraph:one.db#a"
    fill(memadmin, target, ["[private] diary", "AKIA" + "J7Q2" * 4, "one", "two", "stale"])
    sql(target, "UPDATE store SET value = replace(value, 'stale', 'fresh')")
    sync("--execute", *embedder.options(), target=target).expect(0)
    assert sorted(embedder.requests[0]) == ["fresh", "one", "two"]


@pytest.mark.parametrize("user", ["ines", "tomo"])
def test_a_model_is_asked_for_the_size_that_the_target_has(memadmin, sync, embedder, user):
    fill(memadmin, f"mem0:one#mem0/{user}", ["own"])
    embedder.can_shorten = True
    sync("--execute", *embedder.options("words-128")).expect(0)
    assert vectors_in("mem0:one") == embedded(["own", *NOTES.values()])


@pytest.mark.parametrize("status", [400, 500])
def test_a_text_that_is_too_long_is_stored_whole_and_embedded_in_part(sync, embedder, status):
    embedder.longest, embedder.refusal = 1000, status
    text = "start " * 150 + "end " * 200
    done = sync("--execute", *embedder.options(), notes={**NOTES, "long.md": text}).expect(0)
    assert "only its beginning" in done.err
    assert text in texts_of(MEM0)
    assert vectors_in(MEM0) == embedded([*NOTES.values(), text[:850]])


@pytest.mark.parametrize(("faults", "status"), [(1, 0), (2, 0), (99, 5)])
def test_an_outage_is_not_taken_for_a_text_that_is_too_long(sync, embedder, faults, status):
    text = "start " * 150 + "end " * 200
    embedder.next_answers = [None, *[(500, {})] * faults]
    sync("--execute", "--timeout", "0.3", *embedder.options(), notes={"a.md": text}).expect(status)
    assert status or vectors_in(MEM0) == embedded([text])


def test_a_passing_fault_is_retried(sync, embedder):
    embedder.next_answers = [None, (500, {}), (429, {})]
    sync("--execute", "--timeout", "1", *embedder.options()).expect(0)
    assert vectors_in(MEM0) == embedded(NOTES.values())


def answer(*numbers):
    return 200, {"data": [{"index": n, "embedding": each} for n, each in enumerate(numbers)]}


@pytest.mark.parametrize(
    ("reply", "status", "code"),
    [
        ((401, {"error": KEY}), 1, "embedding-refused"),
        ((404, {}), 1, "embedding-failed"),
        ((400, {"error": "bees"}), 1, "embedding-failed"),
        ((500, {}), 5, "unavailable"),
        ((429, {}), 5, "rate-limited"),
        (answer([1.0]), 1, "embedding-failed"),
        (answer([1.0], [0.0]), 1, "embedding-failed"),
        (answer([1.0], [1.0, 2.0]), 1, "embedding-failed"),
        (answer([1.0], [float("nan")]), 1, "embedding-failed"),
        (answer([1.0], ["1"]), 1, "embedding-failed"),
    ],
)
def test_a_failing_endpoint_leaves_no_row_without_a_vector(
    sync, embedder, monkeypatch, reply, status, code
):
    monkeypatch.setenv("MEMADMIN_EMBED_API_KEY", KEY)
    embedder.next_answers = [None, *[reply] * 50]
    failed = sync("--execute", "--timeout", "0.2", *embedder.options()).expect(status)
    assert (failed.code, KEY in failed.err, "bees" in failed.err) == (code, False, False)
    assert not Path("one").exists()

    embedder.next_answers.clear()
    sync("--execute", *embedder.options()).expect(0)
    assert embedder.keys == {f"Bearer {KEY}"}


def test_the_key_does_not_go_over_plain_http(monkeypatch, embedder, sync):
    monkeypatch.setenv("MEMADMIN_EMBED_API_KEY", KEY)
    monkeypatch.setattr("memadmin.base.endpoints.is_loopback", lambda url: False)
    assert sync(*embedder.options()).expect(1).code == "insecure-url"
    assert embedder.requests == []
    monkeypatch.delenv("MEMADMIN_EMBED_API_KEY")
    assert "unencrypted" in sync("--execute", *embedder.options()).expect(0).out
    assert embedder.keys == {None}


def test_the_options_go_together_and_only_to_a_target_with_vectors(sync, embedder):
    sync("--embed-url", embedder.url).expect(2)
    sync("--embed-model", "words-64").expect(2)
    sync(*embedder.options(), target="memedge:one.sqlite").expect(2)


def test_a_saved_plan_binds_the_endpoint_and_the_model(memadmin, sync, embedder, monkeypatch):
    monkeypatch.setenv("MEMADMIN_EMBED_API_KEY", KEY)
    sync("--save-plan", "plan.json", *embedder.options("other-32")).expect(0)
    saved = Path("plan.json").read_text()
    assert KEY not in saved
    assert embedder.url in memadmin("plan", "show", "plan.json").expect(0).out
    Path("edited.json").write_text(saved.replace("other-32", "words-64"))
    assert memadmin("plan", "apply", "edited.json", "--json").expect(1).code == "bad-plan"

    memadmin("plan", "apply", "plan.json", "--execute").expect(0)
    assert vectors_in(MEM0) == embedded(NOTES.values(), "other-32")
