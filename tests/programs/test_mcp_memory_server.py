"""The real MCP memory server, on graphs that memadmin has written."""

import asyncio
import json
import shutil
from pathlib import Path

from mcp import Client, StdioServerParameters

from tests.support.commands import ROOT
from tests.support.stores import SAMPLES, texts_of

# `make test-programs` installs it.
SERVER = ROOT / "tests/programs/node_modules/@modelcontextprotocol/server-memory/dist/index.js"
ODD_TEXT = 'A line\u2028separator, "quotes", \\ and\r\nan emoji 🐝'


def ask(graph, *calls):
    """Start the server on a graph, and return its answer to each (tool, arguments)."""

    async def converse():
        variables = {"MEMORY_FILE_PATH": str(Path(graph).resolve())}
        server = StdioServerParameters(command="node", args=[str(SERVER)], env=variables)
        async with Client(server) as client:
            return [await client.call_tool(*call) for call in calls]

    results = asyncio.run(converse())
    assert not any(result.is_error for result in results), results
    return [result.structured_content for result in results]


def create(name, *observations):
    entity = {"name": name, "entityType": "person", "observations": observations}
    return "create_entities", {"entities": [entity]}


def test_it_lists_a_restored_graph_as_it_listed_the_original_and_goes_on_writing(memadmin):
    shutil.copy(SAMPLES / "mcp-memory/memory.jsonl", "original.jsonl")
    _, original = ask("original.jsonl", create("rui", ODD_TEXT), ("read_graph", {}))
    assert (len(original["entities"]), len(original["relations"])) == (5, 2)

    memadmin("store", "backup", "mcp-memory:original.jsonl", "backup.jsonl").expect(0)
    memadmin("store", "restore", "backup.jsonl", "mcp-memory:new.jsonl", "--execute").expect(0)

    restored, _, grown = ask("new.jsonl", ("read_graph", {}), create("eva"), ("read_graph", {}))
    assert restored == original
    assert [entity["name"] for entity in grown["entities"]][-2:] == ["rui", "eva"]
    difference = ("store", "diff", "mcp-memory:original.jsonl", "mcp-memory:new.jsonl", "--json")
    assert memadmin(*difference).expect(1).json["onlyInB"] == ["entity/eva"]


def test_it_finds_a_synced_memory_and_its_own_writes_survive_the_next_sync(memadmin):
    shutil.copytree(SAMPLES / "openclaw/workspace", "workspace")
    ask("graph.jsonl", create("rui", ODD_TEXT))
    sync = ("store", "sync", "openclaw:workspace", "mcp-memory:graph.jsonl", "--execute", "--json")
    assert memadmin(*sync, "--merge").expect(0).json["created"] == 5

    query = json.loads((SAMPLES / "openclaw/expected.json").read_bytes())["query"]
    relation = {"from": "rui", "to": "memory/people/amal.md", "relationType": "read"}
    found, _ = ask(
        "graph.jsonl",
        ("search_nodes", {"query": query}),
        ("create_relations", {"relations": [relation]}),
    )
    [entity] = found["entities"]
    assert entity["observations"][0] == Path("workspace", entity["name"]).read_text()

    # The server has saved the whole file again, and none of the copies looks edited.
    Path("workspace/memory/people/amal.md").write_text("Hive three is calm again.")
    done = memadmin(*sync).expect(0).json
    assert (done["updated"], done["unchanged"], done["conflicts"]) == (1, 4, [])
    stale, fresh = ask("graph.jsonl", *(("search_nodes", {"query": q}) for q in (query, "calm")))
    assert (stale["entities"], len(fresh["entities"]), fresh["relations"]) == ([], 1, [relation])
    assert any(ODD_TEXT in text for text in texts_of("mcp-memory:graph.jsonl"))
