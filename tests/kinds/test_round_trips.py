"""A store that is synced through another kind into an empty store of its own kind is itself again.

The suite takes each sample through one other kind. Set EVERY_ROUND_TRIP=1 to try every pair.
"""

import json
import os
import shutil
from collections import Counter
from pathlib import Path

import pytest

from memadmin.kinds.registry import FORMATS, parse_address
from memadmin.model.format import Site
from memadmin.model.memory import LeftOut, Memory
from tests.support.embedder import shared_embedder
from tests.support.folders import counts
from tests.support.kinds import KINDS
from tests.support.stores import SAMPLES, load_opencode_sample, new_opener, sqlite, tree
from tests.support.vector_stores import SAMPLE_OF, load_sample, part_of

QUICK = ("--settle", "0", "--rate-limit", "off", "--json")
FILES = {
    "memory-tool": "memories",
    "monok": "monok/1",
    "memedge": "memedge.sqlite",
    "claude-code": "claude-code/projects/-home-ines-studio/memory",
    "openclaw": "openclaw/workspace",
    "hermes": "hermes",
    "mcp-memory": "mcp-memory/memory.jsonl",
}
THROUGH = {
    "memory-tool": "claude-code",
    "monok": "mcp-memory",
    "memedge": "openclaw",
    "claude-code": "monok",
    "openclaw": "claude-code",
    "mcp-memory": "memedge",
    "hermes": "table",
    "opencode": "memory-tool",
    "agent-memory": "memory-tool",
    "mem0": "memedge",
    "langgraph": "claude-code",
}
PAIRS = list(THROUGH.items())
if os.environ.get("EVERY_ROUND_TRIP"):
    MIDDLES = [kind for kind in KINDS if kind != "hermes"]  # its marks have no room for columns
    PAIRS = [(one, other) for one in THROUGH | SAMPLE_OF for other in MIDDLES if other != one]

# What the program assigns or derives, and what no memory carries.
NOT_COMPARED = {
    *("modified", "embedding", "last_accessed_at", "access_count"),
    *("vectors", "vector_times", "bm25", "entities"),
}
NOT_COMPARED_IN = {
    "opencode": {"id"},
    "agent-memory": {"id", "type", "summary", "createdAt", "updatedAt"},
    "langgraph": {"created_at", "updated_at"},
}
LOST_IN_AGENT_MEMORY = {"created_at", "updated_at", "importance", "confidence"}


@pytest.fixture
def sync(memadmin):
    def run(source, target, *more):
        needs_vectors = target.startswith(("mem0", "langgraph"))
        options = (*QUICK, *(shared_embedder().options() if needs_vectors else ()), *more)
        everything = ("--private", "include", "--include-expired")
        return memadmin("store", "sync", source, target, "--execute", *everything, *options)

    return run


@pytest.fixture
def sample_of(new_store, request):
    def load(kind):
        if kind in FILES:
            path = SAMPLES / FILES[kind]
            Path("sample").mkdir()
            copy = shutil.copytree if path.is_dir() else shutil.copy
            return f"{kind}:{copy(path, 'sample/1')}"
        if kind in SAMPLE_OF:
            return part_of(load_sample(kind, new_store), "ines")
        address = new_store(kind, "SAMPLE" if kind == "opencode" else "sample")
        if kind == "opencode":
            load_opencode_sample(os.environ["SAMPLE"])
        else:
            request.getfixturevalue("service").seed("sample", ["Keeps bees.", "Tea\n\nno sugar"])
        return address

    return load


def contents(address, through):
    """Count the records that hold a memory, with every field that must come back."""
    with new_opener() as opener:
        store = opener.source(parse_address(address))
        ignored = NOT_COMPARED | NOT_COMPARED_IN.get(store.format.name, set())
        if through in ("agent-memory", "worker"):
            ignored |= LOST_IN_AGENT_MEMORY
        found = Counter()
        for record in list(store.read([each.id for each in store.list()])):
            if not all(isinstance(part, LeftOut) for part in store.site.read(record)):
                fields = {k: v for k, v in record.fields.items() if k not in ignored}
                if "payload" in fields:  # Mem0's lemmas come from a language model
                    fields["payload"] = fields["payload"] | {"text_lemmatized": None}
                name = record.id if store.format.ids_are_paths else ""  # a row's fields have it
                found[name, json.dumps(fields, sort_keys=True)] += 1
        return found


@pytest.mark.parametrize(("kind", "through"), PAIRS)
def test_a_sample_comes_back_as_it_was(sync, sample_of, new_store, lose_journal, kind, through):
    original, back = sample_of(kind), new_store(kind, "back")
    middle = new_store(through, "ines" if through == "monok" else "middle")  # the rows' owner
    sync(original, middle).expect(0)
    sync(middle, back).expect(0)
    assert contents(back, through) == contents(original, through) != Counter()
    for _ in range(2):
        assert counts(sync(middle, back, "--delete").expect(0)).startswith("unchanged")
        lose_journal()
    assert contents(back, through) == contents(original, through)


def entity(name, kind, *observations):
    return {"type": "entity", "name": name, "entityType": kind, "observations": list(observations)}


def test_an_awkward_graph_comes_back_and_then_follows_edits_of_its_copies(sync):
    lines = [
        entity("a/b c", "Big Thing", "two\n\nparagraphs", "ends in a line feed\n", "", "last"),
        entity("no facts", ""),
        {"type": "relation", "from": "a/b c", "to": "no facts", "relationType": "is part of"},
    ]

    def lines_that_came_back():
        return sorted(map(json.loads, Path("back").read_text().splitlines()), key=str)

    Path("graph").write_text("\n".join(map(json.dumps, lines)))
    sync("mcp-memory:graph", "memory-tool:notes").expect(0)
    sync("memory-tool:notes", "mcp-memory:back").expect(0)
    assert lines_that_came_back() == lines

    [note], [relation] = (Path("notes").glob(f"{each}/*") for each in ("big-thing", "relation"))
    note.write_text(note.read_text().partition("two\n")[0] + "one\n\nanother")
    relation.unlink()
    done = sync("memory-tool:notes", "mcp-memory:back", "--delete").expect(0)
    assert counts(done) == "updated 1, deleted 1, unchanged 1"
    assert lines_that_came_back() == [entity("a/b c", "Big Thing", "one", "another"), lines[1]]


@pytest.mark.parametrize("through", ["mcp-memory", "openclaw"])
@pytest.mark.parametrize("links", ["", "- [Tea](tea.md) - what Noor drinks\n"])
def test_an_index_with_notes_in_it_is_the_index_again(sync, through, links):
    Path("a").mkdir()
    Path("a/MEMORY.md").write_text(f"# Memory\n\nNever release on a Friday.\n\n{links}")
    if links:
        Path("a/tea.md").write_text("likes tea")
    sync("claude-code:a", f"{through}:middle").expect(0)
    assert not Path("middle/MEMORY.md").exists()  # it is not OpenClaw's long-term memory
    for _ in range(2):
        sync(f"{through}:middle", "claude-code:b").expect(0)
        assert tree("b") == tree("a")


def test_notes_in_a_sources_index_still_arrive_once_the_agent_has_changed_the_targets(sync):
    stores = "memory-tool:notes", "claude-code:c"
    Path("notes").mkdir()
    Path("notes/MEMORY.md").write_text("Use tabs.\n")
    Path("notes/tea.md").write_text("Oolong")
    sync(*stores).expect(0)
    Path("c/MEMORY.md").write_text("Use tabs.\nThe agent's own.\n")
    sync(*stores).expect(0)
    assert sorted(tree("c")) == ["MEMORY.md", "tea.md"]
    Path("notes/MEMORY.md").write_text("Use spaces.\n")
    sync(*stores).expect(0)
    assert Path("c/imported-MEMORY.md").read_text() == "Use spaces.\n"


@pytest.mark.parametrize("kind", ["mcp-memory", "memedge", "monok"])
def test_what_came_back_as_marked_copies_is_neither_rewritten_nor_doubled(
    sync, sample_of, new_store, lose_journal, monkeypatch, kind
):
    back = new_store(kind, "back")
    sync(sample_of(kind), "memory-tool:middle").expect(0)
    with monkeypatch.context() as as_release_one:
        as_release_one.setattr("memadmin.model.format.original_of", lambda *_: None)
        as_release_one.setattr("memadmin.model.originals.original_of", lambda *_: None)
        created = sync("memory-tool:middle", back).expect(0).json["created"]
    for _ in range(2):
        done = sync("memory-tool:middle", back, "--delete").expect(0)
        assert (counts(done), done.json["indexes"]) == (f"unchanged {created}", [])
        lose_journal()


FORGED = [
    ("memedge:memory_blocks/a", '{"type":"other"}'),
    ("memedge:memory_blocks/a", '{"id":"human"}'),
    ("memedge:archival_memory/a", '{"created_at":"now"}'),
    ("memedge:archival_memory/a", '{"metadata":"{"}'),
    ("memedge:memory_embeddings/a", None),
    ("memedge:other_table/a", None),
    ("opencode:global|note|a", '{"importance":99999999999}'),
    ("opencode:global|note|a", '{"created_at":"soon"}'),
    ("opencode:global|note|a", '{"metadata":"{"}'),
    ("opencode:global|note|a", '{"key":"another"}'),
    ("mem0:00000000-0000-0000-0000-000000000000", '{"user_id":"tomo"}'),
    ("mem0:no-uuid", '{"user_id":"ines"}'),
    ("langgraph:tomo/a", None),
    ("mcp-memory:relation/a/0123456789abcdef", None),
    ("monok:identity", None),
]


@pytest.mark.parametrize(("origin", "rest"), FORGED)
def test_a_mark_that_tells_of_an_impossible_record_gives_an_ordinary_copy(origin, rest):
    site = Site(FORMATS[origin.partition(":")[0]], partition="ines")
    [record] = next(site.places(Memory(origin, "a", "a b c", kind="note", rest=rest)))
    assert site.memories(record)[0].marked


def test_a_block_does_not_come_back_into_the_prompt_of_a_memedge_store_in_use():
    block = Memory("memedge:memory_blocks/plans", "Plans", "Sow in May", kind="note")
    new, in_use = (Site(FORMATS["memedge"], listed=ids) for ids in ((), ["memory_blocks/human"]))
    assert next(new.places(block))[0].id == "memory_blocks/plans"
    assert next(in_use.places(block))[0].id.startswith("archival_memory/")


def test_a_secret_is_redacted_in_the_rest_of_a_record_too(sync, sample_of):
    original, token = sample_of("memedge"), "ghp_" + "a1B2" * 9
    metadata = json.dumps({"token": token})  # with a space, which only the rest can keep
    sqlite("sample/1", "UPDATE archival_memory SET metadata = ?", metadata)
    sync(original, "memory-tool:notes", "--secrets", "redact").expect(0)
    assert b"rest:" in (written := b"".join(filter(None, tree("notes").values())))
    assert token.encode() not in written
