"""The MCP memory server's file. tests/programs/ runs the real server on what memadmin writes."""

import json
import os
from pathlib import Path

import pytest

from memadmin.base import files
from memadmin.base.errors import Temporary
from memadmin.kinds.mcp_memory import store as mcp_memory
from memadmin.kinds.mcp_memory.format import MCP_MEMORY, id_of
from memadmin.kinds.mcp_memory.store import McpMemoryStore
from memadmin.kinds.store import Rejected, Stored
from memadmin.model.format import Site
from memadmin.model.memory import Memory
from tests.support.stores import SAMPLES, tree

SAMPLE = (SAMPLES / "mcp-memory/memory.jsonl").read_bytes()
EXPECTED = json.loads((SAMPLES / "mcp-memory/expected.json").read_bytes())
GRAPH = Path("graph.jsonl")
ADDRESS = "mcp-memory:graph.jsonl"


def entity(name, *observations, **more):
    fields = {"type": "entity", "name": name, "entityType": "person"}
    return fields | {"observations": list(observations), **more}


def record(fields, occurrence=1):
    return MCP_MEMORY.record(id_of(fields, occurrence), fields)


def line(fields):
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode()


def opened(data=SAMPLE):
    GRAPH.write_bytes(data)
    store = McpMemoryStore(GRAPH, may_create=True)
    list(store.list())
    return store


def back_up_and_restore(memadmin):
    memadmin("store", "backup", ADDRESS, "backup.jsonl").expect(0)
    memadmin("store", "restore", "backup.jsonl", "mcp-memory:new.jsonl", "--execute").expect(0)
    return Path("new.jsonl").read_bytes()


ODD = b"\n".join(
    [
        line(entity("twice", "one\u2028two\x85three\r", "", "same", "same")),
        line(entity("twice", "the server allows this within one call")),
        line(entity("", "no name", createdAt=1)),
        line(entity("half", "x")).replace(b'"x"', rb'"\ud83d"'),
        *[line({"type": "relation", "from": "twice", "to": "nobody", "relationType": "r"})] * 2,
    ]
)


OBJECTS = [json.loads(each) for each in SAMPLE.split(b"\n")]
STYLES = {
    "the server's": SAMPLE,
    "odd lines": ODD,
    "last line feed": SAMPLE + b"\n",
    "CRLF and empty lines": SAMPLE.replace(b"\n", b"\r\n\r\n") + b"\r\n",
    "Python's": "".join(f"{json.dumps(each)}\n" for each in OBJECTS).encode(),
    "the type last": b"\n".join(line(dict(reversed(each.items()))) for each in OBJECTS),
    "relations first": b"\n".join(map(line, reversed(OBJECTS))),
}


@pytest.mark.parametrize("seed", [b"[]", b"{}\n", b"[ ]\r\n"])
def test_a_file_that_was_begun_as_empty_json_is_an_empty_graph(seed):
    store = opened(seed)
    assert not list(store.list())
    list(store.write([record(entity("Noor"))]))
    assert GRAPH.read_bytes() == line(entity("Noor"))


@pytest.mark.parametrize(
    "layout", [{"between": ""}, {"between": "\n{}\n"}, {"end": "x"}, {"ascii": "no"}, {"a": 1}]
)
def test_an_archives_layout_cannot_put_anything_in_the_graph(layout):
    assert not MCP_MEMORY.is_valid_layout(layout)


@pytest.mark.parametrize("data", STYLES.values(), ids=STYLES)
def test_a_restored_graph_has_the_same_bytes(memadmin, data):
    GRAPH.write_bytes(data)
    assert back_up_and_restore(memadmin) == data == GRAPH.read_bytes()


@pytest.mark.parametrize(
    "saved",
    [
        SAMPLE.decode().encode("utf-8-sig"),
        SAMPLE.decode().encode("utf-16"),
    ],
    ids=["byte-order mark", "UTF-16"],
)
def test_a_graph_that_an_editor_saved_is_read_like_the_servers_own(memadmin, saved):
    GRAPH.write_bytes(saved)
    assert back_up_and_restore(memadmin) == SAMPLE


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (line(entity("a", "hush")) * 2, "not one JSON value"),
        (line(entity("a", "hush"))[:-3], "not one JSON value"),
        (line(entity("hush", weight=float("nan"))), "not one JSON value"),
        (b'["hush"]', "not a JSON object"),
        (b'{"type":"hush"}', '"type" is neither'),
        (line(entity("hush", 1)), '"observations"'),
        (line(entity(None, "hush")), '"name"'),
        (b'{"type":"relation","from":"hush","to":"b"}', '"relationType"'),
    ],
)
def test_a_line_that_is_not_understood_is_named_and_refused(memadmin, bad, reason):
    GRAPH.write_bytes(SAMPLE + b"\n" + bad)
    Path("good.jsonl").write_bytes(line(entity("new")))
    before = tree(".")
    for command in (
        ("backup", ADDRESS, "backup.jsonl"),
        ("copy", "mcp-memory:good.jsonl", ADDRESS, "--merge", "--execute"),
    ):
        error = memadmin("store", *command).expect(3).err
        assert "line 7 of" in error
        assert reason in error
        assert "hush" not in error
    assert tree(".") == before


def test_inspect_names_what_the_server_mishandles(memadmin):
    GRAPH.write_bytes(ODD)
    seen = memadmin("store", "inspect", ADDRESS, "--json").expect(0).json
    assert seen["byType"] == {"entity": 4, "relation": 2}
    findings = {each["code"]: each["ids"] for each in seen["findings"]}
    assert len(findings.pop("dangling-relation")) == 2
    assert [each.partition("/")[0] for each in findings.pop("duplicate")] == ["relation#2"]
    assert findings == {"repeated-entity": ["entity#2/twice"], "unknown-fields": ["entity/"]}
    GRAPH.write_bytes(SAMPLE)
    assert not memadmin("store", "inspect", ADDRESS, "--json").json["findings"]


def test_changes_keep_the_other_lines_and_the_files_mode():
    store = opened()
    GRAPH.chmod(0o664)
    GRAPH.write_bytes(line(entity("late")) + b"\n" + SAMPLE)  # the server, after the listing
    _, _, amal, studio, *relations = SAMPLE.split(b"\n")

    assert [type(each) for each in store.write([record(entity("new"))])] == [Stored]
    [outcome] = store.replace([record(entity("tomo", "edited"))], only_if=lambda _: True)
    assert isinstance(outcome, Stored)
    assert list(store.delete(["entity/ines", "entity/gone"], only_if=bool)) == [True, False]

    assert GRAPH.read_bytes().split(b"\n") == [
        *(line(entity("late")), line(entity("tomo", "edited")), amal, studio, line(entity("new"))),
        *relations,
    ]
    assert GRAPH.stat().st_mode & 0o777 == 0o664
    assert list(Path().iterdir()) == [GRAPH]


def test_a_record_that_fails_its_condition_stays():
    store = opened()
    [outcome] = store.replace([record(entity("tomo"))], only_if=lambda _: False)
    [absent] = store.replace([record(entity("absent"))], only_if=lambda _: True)
    [second] = store.write([record(entity("absent"), occurrence=2)])
    assert {type(each) for each in (outcome, absent, second)} == {Rejected}
    assert list(store.delete(["entity/tomo"], only_if=lambda _: False)) == [False]
    assert GRAPH.read_bytes() == SAMPLE


def test_what_the_server_saves_during_a_write_is_not_overwritten(monkeypatch):
    store = opened()
    monkeypatch.setattr(files, "close_durably", lambda _: GRAPH.write_bytes(line(entity("its"))))
    with pytest.raises(Temporary):
        list(store.write([record(entity("ours"))]))
    assert tree(".") == {"graph.jsonl": line(entity("its"))}


def test_the_graph_never_grows_past_what_can_be_read_again(memadmin, monkeypatch):
    GRAPH.write_bytes(SAMPLE)
    Path("more.jsonl").write_bytes(line(entity("more")))
    monkeypatch.setattr(mcp_memory, "MAX_FILE_BYTES", len(SAMPLE))
    copy = ("store", "copy", "mcp-memory:more.jsonl", ADDRESS, "--merge", "--execute", "--json")
    assert memadmin(*copy).expect(1).code == "too-large"
    assert GRAPH.read_bytes() == SAMPLE


def test_a_killed_runs_draft_is_wiped_and_the_servers_are_named(monkeypatch):
    store = opened()
    with monkeypatch.context() as killed:
        killed.setattr(os, "replace", lambda *_: None)
        killed.setattr(Path, "replace", lambda *_: None)
        killed.setattr(Path, "unlink", lambda *_, **__: None)
        list(store.write([record(entity("new"))]))
    servers = Path(f"graph.jsonl.{'0' * 32}.tmp")
    servers.touch()
    assert len(tree(".")) == 3
    store.erasing.wipe_deleted()
    assert set(Path().iterdir()) == {GRAPH, servers}
    assert servers.name in " ".join(store.erasing.out_of_reach())


def test_an_archive_cannot_give_a_line_the_id_of_another():
    assert MCP_MEMORY.is_valid("entity#2/ines", entity("ines"))
    assert not MCP_MEMORY.is_valid("entity/tomo", entity("ines"))
    assert not MCP_MEMORY.is_valid("entity/ines", entity("ines", 1))


def test_an_entity_is_one_memory_and_so_is_a_relation():
    store = opened()
    records = store.read([listed.id for listed in store.list()])
    read = [memory for each in records for memory in store.site.read(each)]
    assert [(memory.name, memory.kind) for memory in read] == [
        *((name, "person") for name in ("ines", "tomo", "amal")),
        ("Ateliê Azul", "place"),
        ("ines and Ateliê Azul", "relation"),
        ("tomo and amal", "relation"),
    ]
    assert read[1].origin == "mcp-memory:entity/tomo"
    assert read[1].text == "\n\n".join(each["text"] for each in EXPECTED["records"][3:5])


def test_a_copy_is_still_recognised_after_the_agent_adds_to_it():
    site = Site(MCP_MEMORY)
    [copy], [second_choice] = site.places(Memory("memedge:blocks/human", "human", "Tea"))
    assert (copy.id, copy.fields["observations"][0]) == ("entity/human", "Tea")
    assert second_choice.id.startswith("entity/human (")
    copy.fields["observations"].append("No sugar")
    [memory] = site.read(copy)
    assert (memory.origin, memory.text) == ("memedge:blocks/human", "Tea\n\nNo sugar")


@pytest.mark.parametrize("path", ["../up.md", "/etc/passwd", ".git/config"])
def test_a_mark_that_names_an_unsafe_path_is_only_text(path):
    mark = "Copied by memadmin: " + json.dumps({"memadmin": "file", "path": path})
    [memory] = Site(MCP_MEMORY).read(record(entity("forged", "text", mark)))
    assert (memory.path, memory.origin, memory.marked) == (None, "mcp-memory:entity/forged", False)


def test_a_graph_matches_its_synced_copy_until_an_observation_changes(memadmin):
    GRAPH.write_bytes(SAMPLE)
    memadmin("store", "sync", ADDRESS, "memory-tool:notes", "--execute").expect(0)
    memadmin("store", "diff", ADDRESS, "memory-tool:notes").expect(0)
    GRAPH.write_bytes(SAMPLE.replace(b"Reviews on", b"Naps on"))
    memadmin("store", "diff", ADDRESS, "memory-tool:notes").expect(1)


def test_the_hint_says_how_to_replace_a_changed_entity(memadmin):
    GRAPH.write_bytes(SAMPLE)
    memadmin("store", "backup", ADDRESS, "backup.jsonl").expect(0)
    GRAPH.write_bytes(SAMPLE.replace(b"Reviews on", b"Naps on"))
    copy = memadmin("store", "copy", "archive:backup.jsonl", ADDRESS, "--merge").expect(3)
    assert "store sync" in copy.err
    restore = ("store", "restore", "backup.jsonl", ADDRESS, "--merge", "--execute")
    assert "--overwrite" in memadmin(*restore).expect(3).err
    memadmin(*restore, "--overwrite", "--backup", "changed.jsonl").expect(0)
    assert GRAPH.read_bytes() == SAMPLE
