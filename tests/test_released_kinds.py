"""The `store` commands answer as the release did, for each kind. See support/released.py."""

import shutil
from pathlib import Path

import pytest

from tests.support.folders import put
from tests.support.kinds import KINDS
from tests.support.released import Interface
from tests.support.service import QUICK
from tests.support.stores import SAMPLES

RELEASED_KINDS = (
    *("agent-memory", "worker", "monok", "memory-tool", "memedge", "opencode", "claude-code"),
    *("openclaw", "mcp-memory", "mem0", "mem0-postgres", "langgraph", "langgraph-postgres"),
)
NOTES = "memory-tool:notes"
NO_PACING = ("--rate-limit", "off")


@pytest.fixture
def interface(memadmin, monkeypatch):
    return Interface(memadmin, monkeypatch, "interface-kinds.json")


@pytest.fixture(params=RELEASED_KINDS)
def kind(request):
    return request.param


@pytest.fixture
def store(interface, kind, request):
    """Checks a `store` command, with the options that make it quick for this kind."""
    needs_vectors = kind.startswith(("mem0", "langgraph"))
    vectors = request.getfixturevalue("embedder").options() if needs_vectors else ()
    writing = (*QUICK, *vectors)
    options = {"sync": writing, "copy": writing, "restore": writing, "undo": QUICK}

    def check(case, command, *arguments):
        more = options.get(command, NO_PACING)
        return interface.check(f"{kind}: {case}", "store", command, *arguments, *more)

    return check


def test_the_life_of_a_store(store, kind, request):
    one, two = (KINDS[kind](name, request.getfixturevalue) for name in ("one", "two"))
    put("notes", "bees=Hives tea=Oolong")
    store("sync plan", "sync", NOTES, one)
    store("sync", "sync", NOTES, one, "--execute")
    store("sync again", "sync", NOTES, one, "--execute")

    store("inspect", "inspect", one)
    found = store("search", "search", "Oolong", one)["matches"][-1]
    store("search, no match", "search", "Rooibos", one)
    store("show", "show", one, found["name"])
    store("show, no such memory", "show", one, "absent")
    store("diff, same", "diff", one, one)

    store("backup", "backup", one, "backup.jsonl")
    store("backup, file exists", "backup", one, "backup.jsonl")
    store("restore plan", "restore", "backup.jsonl", two)
    store("restore", "restore", "backup.jsonl", two, "--execute")
    store("restore again", "restore", "backup.jsonl", two, "--execute")

    put("notes", "bees=Swarms")
    store("sync, edit and deletion", "sync", NOTES, one, "--execute", "--delete")
    store("diff, different", "diff", one, two)

    erase = ("erase", two, "--match", "Oolong")
    store("erase plan", *erase)
    store("erase, wrong count", *erase, "--execute", "--confirm-count", "9")
    store("erase", *erase, "--execute", "--confirm-count", "1")


def test_a_copy_and_its_undo(store, kind, request):
    target = KINDS[kind]("one", request.getfixturevalue)
    put("notes", "bees=Hives tea=Oolong")
    put("others", "cats=Tabby")
    store("copy plan", "copy", NOTES, target)
    store("copy", "copy", NOTES, target, "--execute")
    store("copy again", "copy", NOTES, target, "--execute")
    store("copy, unrelated", "copy", "memory-tool:others", target, "--execute")
    store("undo plan", "undo", NOTES, target)
    store("undo", "undo", NOTES, target, "--execute")


def test_finding_stores(interface):
    interface.check("find, nothing", "store", "find")
    shutil.copytree(SAMPLES / "claude-code", Path.home() / ".claude")
    shutil.copytree(SAMPLES / "openclaw", Path.home() / ".openclaw")
    interface.check("find", "store", "find")
