from datetime import UTC, datetime
from pathlib import Path

import pytest

from memadmin.base.words import count
from memadmin.pages.store import over_time
from tests.support.machines import write
from tests.support.pages import MARKUP, PAGE, attention, page, write_table
from tests.support.registries import secret_of
from tests.support.service import notes
from tests.support.stores import sample

INSPECT = ("store", "inspect")
TRAIN = "On working days the train to the office in town leaves at {} from the second platform"


def test_a_page_of_a_sealed_archive_is_said_to_be_unsealed(memadmin):
    Path("passphrase").write_text("a long enough passphrase")
    opening = ("--passphrase-file", "passphrase")
    store = write_table({"text": "Likes tea"})
    memadmin("store", "backup", store, "sealed/", "--seal", *opening).expect(0)
    inspect = (*INSPECT, "archive:sealed", *opening)
    assert "unsealed" not in memadmin(*inspect).expect(0).err
    assert "page.html has its memories unsealed" in memadmin(*inspect, *PAGE).expect(0).err


def test_owners_findings_and_words_of_a_store_and_of_its_archive(memadmin):
    long = "A long story. " * 30 + "The end."
    texts = ["Likes tea", "Likes  tea", TRAIN.format(6), TRAIN.format(9), long]
    rows = [{"text": text, "user": "ada"} for text in texts]
    store = write_table(*rows, {"text": f"Token {secret_of('a')}", "user": "bo"})
    memadmin("store", "backup", store, "all.jsonl.gz").expect(0)
    for address in (store, "archive:all.jsonl.gz"):
        assert "tea" not in memadmin(*INSPECT, address, *PAGE, "--json").expect(0).out
        titles = [each.partition(":")[0] for each in attention()]
        assert titles == ["Secret", "Duplicate", "Near duplicate"]
        assert attention()[1].endswith(": Likes tea")
        for shown in ("6 memories of 2 owners.", "By owner ada 5 bo 1", "1 pair, side", long):
            assert shown in page().text

    memadmin(*INSPECT, store, *PAGE, "--user-id", "bo").expect(0)
    assert "ada" not in page().text


def test_no_secret_and_no_markup_gets_through(memadmin):
    secret, body = secret_of("a"), "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7"
    key = f"-----BEGIN PRIVATE KEY-----\n{body}\n{body}\n-----END PRIVATE KEY-----"
    store = write_table(
        {"text": f"{'word ' * 36}{secret}\n{key}", "name": secret, "user": secret},
        {"text": f"{MARKUP}\u202e\x1b {'word ' * 50}\n{MARKUP}", "name": MARKUP, "user": MARKUP},
    )
    memadmin(*INSPECT, store, *PAGE).expect(0)
    html = Path("page.html").read_text()
    assert secret[:16] not in html
    assert body not in html
    assert f"{MARKUP}\\u202e\\x1b" in page().text
    assert ("img" in page().tags, page().tags.count("script")) == (False, 1)


@pytest.mark.parametrize(("options", "reads"), [((), 0), (("--deep",), 3)])
def test_the_page_of_a_namespace_costs_no_more_requests(memadmin, service, options, reads):
    service.seed("team", notes(2))
    service.seed("other", notes(1))
    memadmin(*INSPECT, "agent-memory:memory", *options).expect(0)
    without_page = len(service.calls)
    service.calm()
    memadmin(*INSPECT, "agent-memory:memory", *options, *PAGE).expect(0)
    assert (len(service.calls), service.count("read")) == (without_page, reads)
    assert "By store team 2 other 1" in page().text
    assert ("Only summaries were read" in page().text) == (not reads)


def test_the_page_of_a_machine_names_a_store_that_cannot_be_read(new_machine):
    laptop = new_machine("laptop")
    write(laptop.clone("studio") / "kiln.md", "The kiln is hot")
    write(laptop.home / ".mem0/vector_store.db", "not a database")
    laptop("inspect", "machine:", *PAGE).expect(4)
    assert "The kiln is hot" in page().text
    assert "vector_store.db" in attention()[0]


def test_a_page_is_never_written_into_the_store(memadmin):
    write(Path("notes/a.md"), "Likes tea")
    done = memadmin(*INSPECT, "memory-tool:notes", "--report", "notes/page.html", "--json")
    assert done.expect(3).code == "nested-stores"
    assert not Path("notes/page.html").exists()


@pytest.mark.parametrize(
    ("days", "unit", "columns"),
    [
        ([], "day", []),
        (["2030-01-31", "2030-02-02", "2030-01-31"], "day", [2, 0, 1]),
        (["2029-12-01", "2030-02-28"], "month", [1, 0, 1]),
        (["2025-12-31", "2030-01-01"], "year", [1, 0, 0, 0, 0, 1]),
    ],
)
def test_memories_over_time(days, unit, columns):
    found_unit, found = over_time([datetime.fromisoformat(d).replace(tzinfo=UTC) for d in days])
    assert (found_unit, [each.number for each in found]) == (unit, columns)


@pytest.mark.parametrize(
    ("kind", "name", "inside"),
    [
        ("claude-code", "claude-code", "/projects/-home-ines-studio/memory"),
        ("codex", "codex-v1", ""),
        ("hermes", "hermes", ""),
        ("langgraph", "langgraph-sqlite", "/store.db"),
        ("mcp-memory", "mcp-memory", "/memory.jsonl"),
        ("mem0", "mem0-qdrant", "/qdrant"),
        ("memedge", "memedge.sqlite", ""),
        ("monok", "monok", "/user-bramble"),
        ("openclaw", "openclaw", "/workspace"),
    ],
)
def test_the_page_has_every_memory_that_store_list_has(memadmin, kind, name, inside):
    address = f"{kind}:{sample(name)}{inside}"
    listed = memadmin("store", "list", address, "--json").expect(0).json["memories"]
    memadmin(*INSPECT, address, *PAGE).expect(0)
    text = page().text
    assert f"Memories {count(len(listed), 'memory')}" in text
    assert {each["opening"] in text for each in listed} == {True}
