"""What memadmin keeps between runs, as each format's version first wrote it, is still used."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from jsonschema import validate

from memadmin.base import schema
from tests.support.commands import DATA
from tests.support.folders import counts
from tests.support.machines import texts, write
from tests.support.registries import MINT, PUSH, STATUS, secret_of
from tests.support.stores import texts_of

RELEASED = DATA / "released"
HISTORY = Path("registry.history.jsonl")
NOTES = {
    "MEMORY.md": "- [tea](tea.md)\n- [boat](boat.md)\n",
    "boat.md": "Sails.\n",
    "tea.md": "Prefers green tea.\n",
}


def make_later(path, version):
    text = path.read_text()
    path.write_text(text.replace(f'"version": {version}', f'"version": {version + 1}'))


@pytest.fixture
def journal(tmp_path):
    """The folder a syncs both ways with a graph, and a locker's code was erased from b."""
    made = RELEASED / "journal-v3"
    shutil.copytree(made / "stores", Path(), dirs_exist_ok=True)
    (state := tmp_path / "state").mkdir()
    shutil.copy(made / "journal.key", state)
    script = (made / "journal.sql").read_text().replace("/STORES", str(Path.cwd()))
    with closing(sqlite3.connect(state / "journal.sqlite")) as db:
        db.executescript(script)


def test_a_pair_in_a_version_3_journal_goes_on(memadmin, journal):
    graph = Path("g.jsonl")
    graph.write_text(graph.read_text().replace("Sails", "Rows"))
    Path("a/tea.md").write_text("Prefers coffee.\n")
    Path("a/desk.md").unlink()
    both_ways = ("--two-way", "--delete", "--execute", "--json")
    done = memadmin("store", "sync", "memory-tool:a", f"mcp-memory:{graph}", *both_ways)
    assert counts(done.expect(0)) == "updated 2, deleted 1, unchanged 1"
    assert Path("a/boat.md").read_text() == "Rows.\n"
    assert ("coffee" in graph.read_text(), "desk.md" in graph.read_text()) == (True, False)


def test_what_a_version_3_journal_has_as_erased_stays_out(memadmin, journal):
    write(Path("old/pin.md"), "The locker code is plover.\n")
    write(Path("old/new.md"), "Keeps bees.\n")
    done = memadmin("store", "copy", "memory-tool:old", "memory-tool:b", "--merge", "--execute")
    assert "left out pin.md, since an equal text was erased" in done.expect(4).err
    assert list(texts(Path("b"))) == ["kept.md", "new.md"]


@pytest.fixture
def history(sandbox, registry):
    """The revocation of `pruned` was pushed, and that of `unpushed` was not."""
    made = RELEASED / "history-v2"
    shutil.copy(made / "registry.json", registry.path)
    HISTORY.write_text((made / HISTORY).read_text().replace("http://127.0.0.1:18787", sandbox.url))
    secrets = json.loads((made / "worker-secrets.json").read_bytes())
    sandbox.database.change_secrets("memory-server", secrets)


def test_a_version_2_history_lets_a_push_go_on_and_keeps_revoked_secrets_out(memadmin, history):
    for line in HISTORY.read_text().splitlines():
        validate(json.loads(line), schema.load("history-v2"))
    events = memadmin("registry", "log", "--json").expect(0).json["events"]
    assert " ".join(each["action"] for each in events) == "add add push revoke prune push revoke"
    assert memadmin(*STATUS).expect(1).json["unpushedRevocations"] == ["unpushed"]
    memadmin("token", "add", *MINT[2:], "--id", "again", stdin=secret_of("pruned")).expect(3)
    memadmin(*PUSH, "--execute").expect(0)
    memadmin(*STATUS).expect(0)


def test_a_later_history_asks_for_an_upgrade_but_blocks_no_revocation(memadmin, history):
    make_later(HISTORY, 2)
    assert "newer memadmin" in memadmin("registry", "log").expect(1).err
    assert "upgrade memadmin" in memadmin(*PUSH, "--execute").expect(3).err
    memadmin("token", "revoke", "kept").expect(0)


@pytest.fixture
def desktop(new_machine):
    return new_machine("lovelace")


def assert_has_every_store(machine, memory):
    assert texts(memory) == NOTES
    assert texts(machine.home / ".claude/rules") == {"style.md": "Answer briefly.\n"}
    assert texts_of(f"hermes:{machine.home}/.hermes") == ["Lives by the sea."]


def test_the_logs_of_a_version_1_hub_bring_an_outdated_machine_up_to_date(desktop):
    shutil.copytree(RELEASED / "hub-v1", desktop.hub)
    (desktop.home / ".hermes").mkdir()
    memory = desktop.clone("src/s")
    write(memory / "tea.md", "Prefers tea.\n")
    write(memory / "desk.md", "Sits by the door.\n")  # which the hub has as deleted
    desktop.sync().expect(0)
    assert_has_every_store(desktop, memory)


@pytest.mark.parametrize("files", ["hub.json", "*/*.json"])
def test_a_later_hub_or_log_is_refused(desktop, files):
    shutil.copytree(RELEASED / "hub-v1", desktop.hub)
    for path in (desktop.hub / "memadmin").glob(files):
        make_later(path, 1)
    memory = desktop.clone("src/s")
    refused = desktop.sync()
    assert refused.status != 0
    assert "written by a later version of memadmin" in refused.out
    assert not memory.exists()


def test_a_version_1_archive_of_a_machine_restores_on_another(desktop):
    archive = RELEASED / "archive-v1-machine.jsonl"
    for line in archive.read_text().splitlines():
        validate(json.loads(line), schema.load("archive-v1"))
    (desktop.home / ".hermes").mkdir()
    memory = desktop.clone("src/s")
    desktop("restore", archive, "machine:", "--execute").expect(0)
    assert_has_every_store(desktop, memory)


def test_a_version_1_list_of_projects_chooses_the_clone_and_a_later_one_is_refused(desktop):
    projects = desktop.home / ".local/share/memadmin/machine/projects.json"
    kept = (RELEASED / "projects-v1.json").read_text()
    write(projects, kept.replace("/HOME/studio", str(desktop.home / "src/s")))
    chosen, likelier = desktop.clone("src/s"), desktop.clone("studio")
    write(likelier / "own.md", "Of the second clone")
    restore = ("restore", RELEASED / "archive-v1-machine.jsonl", "machine:", "--execute", "--json")
    desktop(*restore).expect(0)
    assert texts(chosen) == NOTES
    make_later(projects, 1)
    assert "later version of memadmin" in desktop(*restore).expect(1).err


def test_a_version_1_list_of_projects_tells_what_its_folders_were(desktop):
    saved = (RELEASED / "projects-v1-folders.json").read_text().replace("/HOME", str(desktop.home))
    write(desktop.home / ".local/share/memadmin/machine/projects.json", saved)
    write(desktop.home / ".config/memadmin/config.toml", 'machine.leave-out = ["*/acme/*"]')
    for path in "billing", "hotfix", "own":
        write(desktop.clone(path, remote=None) / "a.md", "1")
    assert desktop.names() == ["claude-code@~/own"]


def test_the_rest_in_a_version_1_mark_gives_the_record_back(memadmin):
    shutil.copytree(RELEASED / "marks-v1-rest", "notes")
    memadmin("store", "sync", "memory-tool:notes", "mcp-memory:graph", "--execute").expect(0)
    assert json.loads(Path("graph").read_text()) == {
        "type": "entity",
        "name": "Noor",
        "entityType": "Boat Builder",
        "observations": ["Sails\n\non Sundays", "Prefers tea."],
    }
