"""Hermes's entries, limits and locks, and where else it keeps their text."""

import fcntl
import zipfile
from pathlib import Path

import pytest

from memadmin.kinds.hermes.format import HERMES, SEPARATOR, entries_in
from memadmin.kinds.shared import program_lock
from memadmin.model import marks
from memadmin.model.format import Site
from memadmin.model.memory import Memory, Unfit
from tests.support.erasing import erase, folder, traces
from tests.support.folders import counts, put
from tests.support.stores import memories_of, sample, sqlite, texts_of, tree

SITE = Site(HERMES)


def home(name, *entries, limit=None):
    folder(name, {"memories/MEMORY.md": SEPARATOR.join(entries)})
    if limit:
        folder(name, {"config.yaml": f"memory:\n  memory_char_limit: {limit}\n"})
    return f"hermes:{name}"


def notes_of(name):
    return Path(name, "memories/MEMORY.md").read_text().split(SEPARATOR)


def sync(memadmin, *arguments):
    return memadmin("store", "sync", *arguments, "--execute", "--json")


def test_the_sample_is_restored_byte_for_byte(memadmin):
    sample("hermes")
    assert [(each.kind, each.text) for each in memories_of("hermes:hermes")][1:3] == [
        (None, "Staging database:\nPostgreSQL 16, see § 4 of the runbook."),
        ("user", "Ines drinks rooibos tea."),
    ]
    memadmin("store", "backup", "hermes:hermes", "backup.jsonl").expect(0)
    memadmin("store", "restore", "backup.jsonl", "hermes:new", "--execute").expect(0)
    assert tree("new") == tree("hermes")


@pytest.mark.parametrize("saved", ["\ufeffa\r\n§\r\nb\r\n", "a\n\n§\n\nb\n§\na\n§\n"])
def test_a_file_that_was_edited_by_hand_gives_the_same_entries(saved):
    folder("saved", {"memories/MEMORY.md": saved})
    assert memories_of("hermes:saved") == memories_of(home("clean", "a", "b"))


@pytest.mark.parametrize(
    "text", ["a\n", "\n a", "[start]a", "a [memadmin file b.md]", "a\n§", "§ a"]
)
@pytest.mark.parametrize("path", ["a.md", "b [1]/100%25 é.md"])
def test_a_copy_is_one_entry_that_gives_its_file_back(path, text):
    [[record]] = SITE.places(marks.from_file(path, text))
    assert entries_in(f"x{SEPARATOR}{record.fields['text']}{SEPARATOR}y")[1:] == [
        record.fields["text"],
        "y",
    ]
    assert [(each.path, each.text) for each in SITE.read(record)] == [(path, text)]


@pytest.mark.parametrize(
    "text", ["a\n§\nb", "§\r\nb", "👩\u200d🔧", "See ~/.ssh/config", "<!-- System note -->"]
)
def test_what_hermes_would_split_or_hide_does_not_fit(text):
    assert isinstance(next(SITE.places(Memory("other:1", "note", text))), Unfit)


def test_a_preference_goes_in_the_users_file():
    [[record]] = SITE.places(Memory("other:1", "editor", "Uses Vim.", kind="preference"))
    assert record.id.startswith("USER.md/")
    assert record.fields == {"text": "Uses Vim. [memadmin other:1]"}


def test_the_plan_names_what_does_not_fit_and_the_file_stays_within_its_limit(memadmin):
    target = home("h", "x" * 2100)
    put("notes", f"a={'a' * 40} b={'b' * 40} c=short")
    arguments = ("memory-tool:notes", target, "--merge")
    planned = memadmin("store", "sync", *arguments, "--json").expect(3).json
    assert [each["name"] for each in planned["unfit"]] == ["b.md"]
    assert "limit (memory.memory_char_limit) is 2,200" in planned["unfit"][0]["reason"]
    assert counts(sync(memadmin, *arguments, "--skip-unfit").expect(0)) == "created 2"
    assert len(SEPARATOR.join(notes_of("h"))) == 2193

    Path("notes/b.md").unlink()
    Path("notes/c.md").write_text("eight too lon")
    assert [each["name"] for each in sync(memadmin, *arguments).expect(3).json["unfit"]] == ["c.md"]
    Path("notes/c.md").write_text("just fits it")
    assert counts(sync(memadmin, *arguments).expect(0)) == "updated 1, unchanged 1"


def test_a_full_file_takes_a_replaced_entry_by_sync_or_exact_restore(memadmin):
    one, two = home("one", "ferry at six", "tea", limit=20), home("two", limit=20)
    memadmin("store", "backup", one, "backup.jsonl").expect(0)
    sync(memadmin, one, two, "--two-way", "--delete").expect(0)
    home("two", "ferry at nine", "tea")
    sync(memadmin, one, two, "--two-way", "--delete").expect(0)
    assert notes_of("one") == ["tea", "ferry at nine"]
    memadmin("store", "restore", "backup.jsonl", one, "--exact", "--execute").expect(0)
    assert notes_of("one") == ["tea", "ferry at six"]


def test_a_full_file_holds_up_only_what_does_not_fit(memadmin):
    stores = home("one", "ferry at six", "tea", limit=99), home("two", "bees", limit=15)
    assert sync(memadmin, *stores, "--two-way").expect(4).code == "unfit-records"
    assert notes_of("one") == ["ferry at six", "tea", "bees"]
    assert notes_of("two") == ["bees", "tea"]
    sync(memadmin, *stores, "--two-way", "--skip-unfit").expect(0)


# Both homes had "ferry at six", "tea" and "bees", and the second has room for 4 more characters.
# Each row has what the first holds now, and what the second holds after a sync.
REWORDINGS = {
    "too long": ("ferry at six, pier two|tea|bees", "ferry at six|tea|bees"),
    "in other words": ("the boat leaves at 18:00|tea|bees", "ferry at six|tea|bees"),
    "two made one": ("ferry at six|tea with honey from the bees", "ferry at six|tea|bees"),
    "its room is not given away": (
        "ferry at six, pier two|tea|bees|a b c",
        "ferry at six|tea|bees",
    ),
    "another is deleted": (f"ferry at six{'!' * 30}|tea", "ferry at six|tea"),
    "a deletion makes room": ("ferry at six, pier two|tea", "tea|ferry at six, pier two"),
}


@pytest.mark.parametrize(("now", "expected"), REWORDINGS.values(), ids=REWORDINGS)
def test_the_old_wording_stays_until_the_new_one_fits(memadmin, now, expected):
    homes = home("one", "ferry at six", "tea", "bees", limit=99), home("two", limit=29)
    arguments = (*homes, "--two-way", "--delete", "--skip-unfit")
    sync(memadmin, *arguments).expect(0)
    home("one", *now.split("|"))
    for _ in range(2):
        sync(memadmin, *arguments).expect(0)
        assert (notes_of("one"), notes_of("two")) == (now.split("|"), expected.split("|"))
    home("two", *notes_of("two"), limit=99)
    sync(memadmin, *arguments).expect(0)
    assert sorted(notes_of("two")) == sorted(now.split("|"))


@pytest.mark.parametrize(
    ("old", "new"), [("the deploy key", "the deploy key is"), ("部署密钥", "新的部署密钥是")]
)
def test_the_old_wording_stays_in_another_kind_while_the_new_one_is_withheld(memadmin, old, new):
    arguments = home("h", old, "tea", "bees"), "memory-tool:notes", "--delete"
    sync(memadmin, *arguments).expect(0)
    home("h", f"{new} ghp_" + "a1B2c3D4e5F6" * 3, "tea")
    sync(memadmin, *arguments)
    assert texts_of("memory-tool:notes") == ["tea", old]


def test_rewording_most_entries_is_not_losing_them(memadmin):
    stores = home("one", "tea", "a", "b", "c"), home("two"), "--two-way", "--delete"
    sync(memadmin, *stores).expect(0)
    home("one", "tea")
    assert sync(memadmin, *stores).expect(3).code == "too-many-deletions"
    home("one", "tea", "a and b", "c, reworded")
    sync(memadmin, *stores).expect(0)
    assert sorted(notes_of("two")) == ["a and b", "c, reworded", "tea"]


def test_an_entry_that_is_edited_elsewhere_comes_back_with_no_mark(memadmin):
    stores = home("h", "ferry at six", "tea", limit=20), "memory-tool:notes", "--two-way"
    sync(memadmin, *stores).expect(0)
    [note] = [each for each in Path("notes").rglob("*.md") if "six" in each.read_text()]
    note.write_text(note.read_text().replace("six", "nine"))
    sync(memadmin, *stores).expect(0)
    assert sorted(notes_of("h")) == ["ferry at nine", "tea"]
    sync(memadmin, *stores, "--delete").expect(0)
    assert texts_of("memory-tool:notes") == sorted(notes_of("h")) == ["ferry at nine", "tea"]


def test_what_hermes_adds_after_the_plan_is_kept_and_counts(memadmin, monkeypatch):
    holding = program_lock.holding

    def after_hermes(*arguments, **named):
        home("h", "x" * 2190)
        return holding(*arguments, **named)

    monkeypatch.setattr(program_lock, "holding", after_hermes)
    put("notes", "a=one")
    sync(memadmin, "memory-tool:notes", home("h")).expect(1)
    assert notes_of("h") == ["x" * 2190]


def test_nothing_is_written_while_hermes_holds_its_lock(memadmin, monkeypatch):
    monkeypatch.setattr(program_lock, "WAIT_SECONDS", 0)
    put("notes", "a=one")
    target = home("h")
    with Path("h/memories/MEMORY.md.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert sync(memadmin, "memory-tool:notes", target).expect(5).code == "locked"
    assert notes_of("h") == [""]


def test_inspect_names_a_full_file_and_a_hidden_entry(memadmin):
    found = memadmin("store", "inspect", home("h", "keys are in ~/.ssh", limit=10), "--json").out
    assert "over-limit" in found
    assert "hidden-from-agent" in found


def test_limits_that_cannot_be_read_stop_a_write(memadmin):
    put("notes", "a=one")
    assert sync(memadmin, "memory-tool:notes", home("h", limit="lots")).code == "not-understood"
    assert sync(memadmin, "memory-tool:notes", "hermes:h/memories").code == "not-a-store"


def test_an_erasure_takes_the_entry_from_backup_files_and_pending_writes(memadmin):
    store = home("h", "Zoltan owes me", "Likes tea")
    backup = "memories/MEMORY.md.bak.17"
    folder(
        "h", {backup: "Zoltan owed me\n§\nKeeps bees", "pending/memory/1.json": '"Zolt\\u0061n"'}
    )
    erase(memadmin, store, "--match", "Zoltan")
    assert traces("Zolt") == []
    assert (notes_of("h"), Path("h", backup).read_text()) == (["Likes tea"], "Keeps bees")


@pytest.mark.parametrize("choice", [("--match", "Zoltan"), ("--include", "*")])
def test_an_erasure_is_not_verified_while_sessions_or_backups_have_the_text(memadmin, choice):
    store = home("h", text := "Zoltan owes me for the ferry")
    sqlite("h/state.db", "CREATE TABLE sessions AS SELECT ? AS system_prompt", f"Notes:\n{text}")
    Path("h/backups").mkdir()
    with zipfile.ZipFile("h/backups/a.zip", "w", zipfile.ZIP_DEFLATED) as backup:
        backup.writestr("memories/MEMORY.md", text)
    command = ("store", "erase", store, *choice)
    assert "state.db" in memadmin(*command).expect(0).err
    done = memadmin(*command, "--execute", "--confirm-count", "1").expect(4)
    assert all(each in done.err for each in ("state.db", "a.zip"))
    assert texts_of(store) == []


def test_every_profile_and_its_soul_move_to_a_new_machine_and_no_sign_in_does(new_machine):
    old, new = new_machine("old"), new_machine("new")
    kept = {
        "memories/USER.md": "Tea",
        "SOUL.md": "Kind",
        "profiles/work/memories/MEMORY.md": "Ship",
    }
    folder(old.home / ".hermes", {**kept, ".env": "KEY=1", "auth.json": "{}"})
    old("backup", "machine:", "backup.jsonl").expect(0)
    new("restore", "backup.jsonl", "machine:", "--execute").expect(0)
    assert {
        name: data.decode() for name, data in tree(new.home / ".hermes").items() if data
    } == kept
