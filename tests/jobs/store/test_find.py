"""`store find`, with a home folder and a temporary folder of its own."""

import json
import shlex
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import click
import pytest

from tests.support.stores import SAMPLES, sqlite, tree

GRAPH = SAMPLES / "mcp-memory/memory.jsonl"
WORKSPACE = SAMPLES / "openclaw/workspace"
MEMORY = SAMPLES / "claude-code/projects/-home-ines-studio/memory"
PACKAGE = "home/.npm/_npx/1a2b/node_modules/@modelcontextprotocol/server-memory/dist"


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch, isolated):
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    return tmp_path


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, str):
        path.write_text(content, encoding="utf-8")
    else:
        (shutil.copytree if content.is_dir() else shutil.copy)(content, path)


def found(memadmin, root):
    stores = memadmin("store", "find", "--json").expect(0).json["stores"]
    return {each["address"].replace(f"{root}/", ""): each for each in stores}


def test_it_lists_every_kind_with_its_size_and_changes_nothing(memadmin, root):
    put(root / "home/.claude/projects/-a/memory", MEMORY)
    (root / "home/.claude/projects/-empty/memory").mkdir(parents=True)
    put(root / "home/.openclaw/workspace", WORKSPACE)
    put(root / "home/.openclaw/workspace/SOUL.md", "not counted")
    put(root / PACKAGE / "memory.jsonl", GRAPH)
    put(root / "tmp/qdrant/meta.json", '{"collections": {"mem0": {}}}')
    put(root / "tmp/qdrant/collection/mem0/storage.sqlite", "12345")
    for table in ("store", "store_migrations"):
        sqlite("store.db", f"CREATE TABLE {table} (a)")
    sqlite("other.db", "CREATE TABLE store (a)")
    Path("text.db").write_text("not a database" * 20)
    before = tree(root)

    stores = found(memadmin, root)

    assert {address: (each["records"], each["bytes"]) for address, each in stores.items()} == {
        "claude-code:home/.claude/projects/-a/memory": (5, 1250),
        "openclaw:home/.openclaw/workspace": (5, 492),
        f"mcp-memory:{PACKAGE}/memory.jsonl": (6, 901),
        "mem0:tmp/qdrant": (None, 5),
        "langgraph:work/store.db": (None, Path("store.db").stat().st_size),
    }
    assert tree(root) == before


@pytest.mark.parametrize(
    ("variable", "place", "kind", "content"),
    [
        ("CLAUDE_CONFIG_DIR", "there/projects/-a/memory", "claude-code", MEMORY),
        ("OPENCLAW_STATE_DIR", "there/workspace-second", "openclaw", WORKSPACE),
        ("OPENCLAW_HOME", "there/.openclaw/workspace", "openclaw", WORKSPACE),
        ("OPENCLAW_WORKSPACE_DIR", "there", "openclaw", WORKSPACE),
        ("MEMORY_FILE_PATH", "there", "mcp-memory", GRAPH),
    ],
)
def test_it_follows_variables(memadmin, root, monkeypatch, variable, place, kind, content):
    put(root / place, content)
    monkeypatch.setenv(variable, str(root / "there"))
    assert list(found(memadmin, root)) == [f"{kind}:{place}"]


@pytest.mark.parametrize(
    ("settings", "text", "kind", "content"),
    [
        (".claude/settings.json", '\ufeff{"autoMemoryDirectory": "~/é"}', "claude-code", MEMORY),
        (".openclaw/openclaw.json", "{a: {workspace: '~/é'}, // mine\n}", "openclaw", WORKSPACE),
        (".claude.json", '{"env": {"MEMORY_FILE_PATH": "HOME/\\u00e9"}}', "mcp-memory", GRAPH),
        (".codex/config.toml", 'env = { MEMORY_FILE_PATH = "HOME/é" }', "mcp-memory", GRAPH),
    ],
)
def test_it_follows_settings(memadmin, root, settings, text, kind, content):
    put(root / "home/é", content)
    put(root / "home" / settings, text.replace("HOME", str(root / "home")))
    assert list(found(memadmin, root)) == [f"{kind}:home/é"]


def test_it_follows_openclaws_settings_file_wherever_that_is(memadmin, root, monkeypatch):
    put(root / "other/mine", WORKSPACE)
    put(root / "claw.json", "{workspace: '~/mine'}")
    monkeypatch.setenv("OPENCLAW_CONFIG_PATH", str(root / "claw.json"))
    monkeypatch.setenv("OPENCLAW_HOME", str(root / "other"))
    assert list(found(memadmin, root)) == ["openclaw:other/mine"]


@pytest.mark.parametrize(
    "place",
    [
        "home/.claude/agent-memory/a",
        "work/.claude/agent-memory/a",
        "work/.claude/agent-memory-local/a",
    ],
)
def test_it_lists_the_memory_of_subagents(memadmin, root, place):
    put(root / place, MEMORY)
    assert list(found(memadmin, root)) == [f"claude-code:{place}"]


@pytest.mark.parametrize(
    ("settings", "path", "place"),
    [
        ("work/.vscode/mcp.json", "${workspaceFolder}/g", "work/g"),
        ("home/.cursor/mcp.json", "${workspaceFolder}/g", "work/g"),
        ("work/.cursor/mcp.json", "${userHome}/g", "home/g"),
        ("work/.mcp.json", "${HOME}/g", "home/g"),
        ("work/.mcp.json", "${UNSET:-~}/g", "home/g"),
        ("home/.gemini/settings.json", "$HOME/g", "home/g"),
        ("home/.config/Code/User/mcp.json", "${env:HOME}/g", "home/g"),
    ],
)
def test_it_fills_in_the_variables_of_a_graphs_path(memadmin, root, settings, path, place):
    put(root / place, GRAPH)
    put(root / settings, json.dumps({"env": {"MEMORY_FILE_PATH": path}}))
    assert list(found(memadmin, root)) == [f"mcp-memory:{place}"]


def test_mem0s_default_folder_does_not_follow_tmpdir(memadmin, root):
    put(root / "shared-tmp/qdrant/meta.json", '{"collections": {"mem0": {}}}')
    assert list(found(memadmin, root)) == ["mem0:shared-tmp/qdrant"]
    assert memadmin("store", "backup", "machine:", "b/", "--json").expect(3).code == "empty-source"


def test_each_of_mem0s_collections_has_an_address(memadmin, root):
    names = dict.fromkeys(("mem0", "mem0_entities", "work"), 0)
    put(root / "tmp/qdrant/meta.json", json.dumps({"collections": names}))
    assert list(found(memadmin, root)) == ["mem0:tmp/qdrant#mem0", "mem0:tmp/qdrant#work"]


def test_a_damaged_store_is_named_and_hides_no_other(memadmin, root):
    put(root / PACKAGE / "memory.jsonl", "{")
    put(root / "tmp/qdrant/meta.json", "[]")
    put(root / "home/.openclaw/workspace", WORKSPACE)
    assert [bool(each["problem"]) for each in found(memadmin, root).values()] == [False, True, True]
    assert "line 1 of" in memadmin("store", "find").expect(0).err


def test_a_terminal_gets_addresses_that_fit_it_and_can_be_pasted(memadmin, root):
    assert "No memories were found" in memadmin("store", "find").expect(0).out
    put(root / "home/.openclaw/workspace-ana's $HOME, with quite a long name", WORKSPACE)
    lines = click.unstyle(memadmin.on_terminal("store", "find", columns=80).out).splitlines()
    assert max(map(len, lines)) <= 80
    [address] = shlex.split(next(line for line in lines if "openclaw:~/" in line))
    assert memadmin("store", "backup", address, "b.jsonl", "--json").expect(0).json["count"] == 5


def test_a_database_whose_tables_are_still_in_its_wal_file_is_found(memadmin, root):
    with closing(sqlite3.connect("live.db")) as db:
        db.executescript(
            "PRAGMA journal_mode = WAL; CREATE TABLE store (a); CREATE TABLE store_migrations (v)"
        )
        assert list(found(memadmin, root)) == ["langgraph:work/live.db"]
