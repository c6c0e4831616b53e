import shlex
from pathlib import Path

import pytest
from freezegun import freeze_time

from memadmin.kinds.registry import parse_address
from tests.support.archives import damage
from tests.support.folders import held, put
from tests.support.kinds import KINDS
from tests.support.machines import Machine, forget, remember, texts
from tests.support.stores import fill, new_opener, texts_of
from tests.support.vector_stores import mem0_id, mem0_row, put_rows, write_notes

TOKEN = "ghp_" + "a1" * 18


def back_up(memadmin, address="memory-tool:notes", *more):
    memadmin("store", "backup", address, "backups/", *more).expect(0)


def log(memadmin, *more):
    return memadmin("store", "log", "backups", *more)


def changes(memadmin, *more):
    archives = log(memadmin, *more, "--json").expect(0).json["archives"]
    return [[f"{e['change']} {e['name']}" for e in each["changes"]] for each in archives]


def run_last_line(memadmin, result):
    program, *arguments = shlex.split(result.expect(0).out.splitlines()[-1])
    assert program == "memadmin"
    memadmin(*arguments, "--settle", "0").expect(0)  # or it would wait for Agent Memory


def delete(address, text):
    with new_opener() as opener:
        store = opener.target(parse_address(address), deletes=True)
        records = store.read([each.id for each in store.list()])
        ids = [r.id for r in records if any(m.text == text for m in store.site.memories(r))]
        assert ids
        assert all(list(store.delete(ids, only_if=lambda _: True)))


@pytest.fixture
def three_days(memadmin):
    for day, notes in enumerate(["a=1 b=1 c=1", "a=2 b=1 d=1", "a=3 b=2 d=1"], start=1):
        put("notes", notes)
        write_notes({".git/HEAD": str(day)})
        with freeze_time(f"2026-03-0{day}T09:00Z"):
            back_up(memadmin)


def test_each_archive_is_compared_with_the_one_before(memadmin, three_days):
    second, third = ["changed a.md", "removed c.md", "added d.md"], ["changed a.md", "changed b.md"]
    assert changes(memadmin) == [["added a.md", "added b.md", "added c.md"], second, third]
    assert changes(memadmin, "--after", "2026-03-03") == [third]
    assert changes(memadmin, "--include", "c.md") == [["added c.md"], ["removed c.md"], []]
    assert "2026-03-02T09:00Z  1 added, 1 changed, 1 removed" in log(memadmin).out
    run_last_line(memadmin, log(memadmin))
    assert held("notes") == "a=3 b=1 d=1"


def test_one_memorys_versions_and_the_way_back(memadmin, three_days):
    archives = log(memadmin, "a.md", "--json").json["archives"]
    diffs = [each["changes"][0]["diff"][1:] for each in archives]
    assert diffs == [["+1"], ["-1", "+2"], ["-2", "+3"]]
    run_last_line(memadmin, log(memadmin, "a.md"))
    run_last_line(memadmin, log(memadmin, "c.md"))
    assert held("notes") == "a=2 b=2 c=1 d=1"
    run_last_line(memadmin, log(memadmin, "a.md", "--before", "2026-03-03"))
    assert held("notes") == "a=1 b=2 c=1 d=1"
    assert "no earlier version" in log(memadmin, "d.md").expect(0).out


@pytest.mark.parametrize("kind", KINDS)
def test_the_last_command_brings_back_one_memory_of_every_kind(memadmin, new_store, kind):
    address = new_store(kind, "store")
    fill(memadmin, address, ["stays", "first to go", "last to go"])
    back_up(memadmin, address)
    for text in ("first to go", "last to go"):
        delete(address, text)
    back_up(memadmin, address)
    removed = log(memadmin, "--json").json["archives"][-1]["changes"]
    name = next(each["name"] for each in removed if each["opening"] == "last to go")
    shown = log(memadmin, name)
    is_on_a_server = kind in ("worker", "opencode", "mem0-qdrant") or kind.endswith("-postgres")
    assert (" STORE " in shown.out) == is_on_a_server
    run_last_line(
        memadmin, log(memadmin, name, "--restore-to", address) if is_on_a_server else shown
    )
    assert texts_of(address) == ["last to go", "stays"]


@pytest.mark.parametrize(
    "name", ["a [1] *?.md", "#it's $(x).md", "!a.md", "-a.md", "a.md ", "a\x1b.md", f"{TOKEN} .md"]
)
def test_any_name_is_brought_back_and_no_other(memadmin, name):
    names = [name, f"below/{name}", "a 1 bb.md"]
    for text in ("old", "new"):
        write_notes(dict.fromkeys(names, text))
        back_up(memadmin)
    shown = log(memadmin, "--", name)
    assert "ghp_" not in shown.out
    run_last_line(memadmin, shown)
    assert [Path("notes", each).read_text() for each in names] == ["old", "new", "new"]


def test_secrets_and_control_characters_are_not_printed(memadmin):
    for text in ("old", f"\x1b[2J {TOKEN}"):
        write_notes({"a.md": text})
        back_up(memadmin)
    for more in ((), ("a.md",), ("a.md", "--json")):
        out = log(memadmin, *more).expect(0).out
        assert "[redacted GitHub token]" in out
        assert "ghp_" not in out
        assert "\x1b" not in out


def test_a_namespace_in_sealed_archives(memadmin, service, cheap_seals):
    Path("phrase").write_text("a long passphrase")
    sealed = ("--passphrase-file", "phrase")
    service.seed("a", ["one"])
    service.seed("b", ["two", "three"])
    back_up(memadmin, "agent-memory:memory", "--seal", *sealed)
    delete("agent-memory:memory/b", "two")
    back_up(memadmin, "agent-memory:memory", "--seal", *sealed)
    assert [len(each) for each in changes(memadmin, "--profile", "a", *sealed)] == [1, 0]
    run_last_line(memadmin, log(memadmin, *sealed))
    assert texts_of("agent-memory:memory/b") == ["three", "two"]


def test_one_owners_changes(memadmin):
    fill(memadmin, "mem0:q#mem0/ines", ["first"])
    put_rows("mem0:q", mem0_row(1, "Tea", "omar"), mem0_row(2, "Milk"))
    back_up(memadmin, "mem0:q")
    delete("mem0:q", "Tea"), delete("mem0:q", "Milk")
    back_up(memadmin, "mem0:q")
    assert changes(memadmin, "--user-id", "omar")[1] == [f"removed {mem0_id(1)}"]
    run_last_line(memadmin, log(memadmin, "--user-id", "omar"))
    assert texts_of("mem0:q") == ["Tea", "first"]


def test_a_machines_note_comes_back_with_its_line_in_the_index(memadmin, monkeypatch, tmp_path):
    laptop = Machine(tmp_path / "laptop", memadmin, monkeypatch)
    folder = laptop.clone("studio")
    laptop.list_projects("studio")
    laptop.use()
    remember(folder, "kiln", "Cone 6"), remember(folder, "tea", "Likes tea")
    back_up(memadmin, "machine:")
    forget(folder, "tea")
    back_up(memadmin, "machine:")
    run_last_line(memadmin, log(memadmin, "tea.md"))
    assert texts(folder)["tea.md"] == "Likes tea"
    assert "(tea.md)" in texts(folder)["MEMORY.md"]


def test_each_version_of_a_listed_note_comes_back_in_any_order(memadmin):
    folder = Path("memory")
    folder.mkdir()
    for text in ("Tea", "Coffee", "Water"):
        remember(folder, "drink", text)
        back_up(memadmin, "claude-code:memory")
    archives = sorted(Path("backups").glob("*.jsonl"))
    one_note = ("claude-code:memory", "--include", "drink.md", "--overwrite", "--execute")
    for at, text in [(1, "Coffee"), (0, "Tea"), (1, "Coffee"), (2, "Water")]:
        memadmin("store", "restore", archives[at], *one_note).expect(0)
        assert texts(folder).keys() == {"MEMORY.md", "drink.md"}
        assert texts(folder)["drink.md"] == text
        assert texts(folder)["MEMORY.md"].count("(drink.md)") == 1


def test_a_time_without_backups_is_not_called_a_time_without_changes(memadmin, three_days):
    assert log(memadmin, "--after", "2026-03-20", "--json").expect(3).code == "nothing-selected"


def test_the_name_of_a_file_of_entries_gives_the_versions_of_those(memadmin):
    Path("home/memories").mkdir(parents=True)
    Path("home/memories/MEMORY.md").write_text("Ships on Fridays")
    for text in ("Likes tea", "Likes coffee"):
        Path("home/memories/USER.md").write_text(text)
        back_up(memadmin, "hermes:home")
    shown = log(memadmin, "USER.md").expect(0).out
    assert ("-Likes tea" in shown, "+Likes coffee" in shown, "Ships" in shown) == (
        True,
        True,
        False,
    )
    log(memadmin, "USER").expect(1)


def test_a_safety_copy_is_not_taken_for_a_backup(memadmin, three_days):
    put("notes", "a=1 b=1")
    memadmin("store", "dedupe", "memory-tool:notes", "--execute", "--backup", "backups/").expect(0)
    assert len(changes(memadmin)) == 3


def test_a_damaged_archive_is_passed_over_and_fails_the_run(memadmin, three_days):
    damage(sorted(Path("backups").glob("*.jsonl"))[1])
    result = log(memadmin, "--json").expect(1)
    assert (result.code, len(result.json["archives"])) == ("bad-archive", 2)


@pytest.mark.parametrize(
    ("more", "status"),
    [
        (["typo.md"], 1),
        (["--include", "typo"], 3),
        (["--user-id", "a"], 3),
        (["--profile", "a"], 3),
    ],
)
def test_a_typo_is_not_an_empty_log(memadmin, three_days, more, status):
    log(memadmin, *more).expect(status)
