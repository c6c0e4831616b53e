"""Paths that no shell expanded, and users who have no home folder."""

import pwd
from pathlib import Path

import pytest

from tests.support.registries import entry, text_of
from tests.support.service import MIGRATE, SOURCE, notes

MINT = ("token", "mint", "--id", "a", "--user-id", "u", "--permissions", "read", "--expires", "1d")
COPY = ("store", "copy", "memory-tool:notes", "memory-tool:copy", "--execute", "--json")


@pytest.fixture(autouse=True)
def home(isolated):
    Path("notes").mkdir()
    Path("notes/a.md").write_text("a note")
    Path.home().mkdir()
    return Path.home()


@pytest.fixture
def no_home(monkeypatch, home):
    def unknown(uid):
        raise KeyError(uid)

    monkeypatch.delenv("HOME")
    monkeypatch.delenv("MEMADMIN_STATE_DIR")
    monkeypatch.setattr(pwd, "getpwuid", unknown)


def test_the_journal_is_found_from_any_folder(memadmin, service, monkeypatch, home):
    monkeypatch.setenv("MEMADMIN_STATE_DIR", "~/state")
    service.seed(SOURCE, notes(1))
    memadmin(*MIGRATE).expect(0)
    assert not Path("~").exists()

    monkeypatch.chdir("notes")
    as_another_owner = [word.replace("ada", "bob") for word in MIGRATE]
    memadmin(*as_another_owner).expect(3)
    assert (home / "state").is_dir()


def test_a_folder_named_like_the_home_folder_needs_a_dot_before_it(memadmin, home):
    Path("~").mkdir()
    Path("~/r.json").write_text(text_of(entry("here")))
    memadmin("token", "list", "--registry=~/r.json").expect(1)
    assert "here" in memadmin("token", "list", "--registry=./~/r.json").expect(0).out


def test_every_other_path_is_expanded(memadmin, monkeypatch, home):
    (home / "phrase").write_text("a long passphrase")
    (home / "seeds.jsonl").write_text('{"content": "a"}')
    monkeypatch.setenv("MEMADMIN_REGISTRY", "~/r.json")
    monkeypatch.setenv("MEMADMIN_SANDBOX_DB", "~/sandbox.db")
    for command in (
        (*MINT, "--create"),
        ("registry", "diff", "~/r.json", "~/r.json"),
        ("sandbox", "seed", "p", "--from=~/seeds.jsonl"),
        ("store", "copy", "memory-tool:notes", "memedge:~/m.sqlite", "--execute"),
        ("store", "backup", "memedge:~/m.sqlite", "~/b", "--seal", "--passphrase-file=~/phrase"),
    ):
        memadmin(*command).expect(0)
    assert {"r.json", "sandbox.db", "m.sqlite", "b"} <= {path.name for path in home.iterdir()}
    assert [path.name for path in Path().iterdir()] == ["notes"]


def test_a_tilde_before_no_users_name_is_part_of_the_name(memadmin):
    Path("notes").rename("~memories")
    assert memadmin("store", "inspect", "memory-tool:~memories/", "--json").json["count"] == 1


def test_a_path_that_kept_its_quotes_is_warned_of(memadmin, monkeypatch):
    monkeypatch.setenv("MEMADMIN_STATE_DIR", '"state"')
    assert "still in quotes" in memadmin("journal", "list").expect(0).err


@pytest.mark.parametrize(
    ("command", "variable"),
    [
        (COPY, "MEMADMIN_STATE_DIR"),
        (("token", "list", "--json"), "MEMADMIN_REGISTRY"),
        (("token", "list", "--json", "--env", "a"), "MEMADMIN_CONFIG"),
        (("store", "inspect", "memory-tool:~/notes", "--json"), "HOME"),
        (("token", "list", "--json", "--registry-read", "cat ~/r.json"), "HOME"),
    ],
)
def test_without_a_home_the_variable_to_set_is_named(memadmin, no_home, command, variable):
    assert f"Set {variable} " in memadmin(*command).expect(1).json["error"]["hint"]
    assert [path.name for path in Path().iterdir()] == ["notes"]


def test_a_home_that_cannot_be_written_to_names_the_variables(memadmin, monkeypatch, home):
    home.rmdir()
    home.touch()  # permissions would not stop root
    monkeypatch.delenv("MEMADMIN_STATE_DIR")
    assert "MEMADMIN_STATE_DIR" in memadmin(*COPY).expect(1).json["error"]["hint"]


def test_without_a_home_what_needs_none_works(memadmin, sandbox, no_home, monkeypatch):
    memadmin("profile", "list").expect(0)
    memadmin("store", "backup", "memory-tool:notes", "backup.jsonl").expect(0)
    assert "Set MEMADMIN_REGISTRY" in memadmin("doctor").expect(1).out

    monkeypatch.setenv("MEMADMIN_STATE_DIR", "state")
    memadmin(*COPY).expect(0)
    monkeypatch.setenv("MEMADMIN_REGISTRY", "r.json")
    memadmin(*MINT, "--create").expect(0)
    memadmin("doctor").expect(0)
