"""An erasure takes Mem0's history rows and messages with the memories."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.stores import sample, sqlite, texts_of, tree
from tests.support.vector_stores import mem0_id, mem0_row, put_rows

STORE = "mem0:app/qdrant"
VERSIONS = [
    (1, "Ada has a cold"),  # an earlier wording
    (1, "Ada has asthma"),
    (2, "Sees Ada on Monday"),
    (2, "Sees Rui on Monday"),
    (3, "Ada owes Tomo"),
    (9, "Ada was deleted"),
]
MESSAGES = [
    ("agent_id=a&user_id=in%26es+1", "Note: Ada has asthma"),
    ("user_id=in%26es+1", "Hello"),
    ("user_id=tomo", "Ask Ada"),
]
INES = "in&es+1"


def make_history(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("CREATE TABLE history (memory_id, old_memory, new_memory, actor_id)")
        db.execute("CREATE TABLE messages (session_scope, role, content, name)")
        versions = [(mem0_id(number), text) for number, text in VERSIONS]
        db.executemany("INSERT INTO history VALUES (?, NULL, ?, NULL)", versions)
        db.executemany("INSERT INTO messages VALUES (?, 'user', ?, NULL)", MESSAGES)


def gone_from(path):
    kept = sqlite(path, "SELECT new_memory FROM history UNION SELECT content FROM messages")
    return [text for _, text in (*VERSIONS, *MESSAGES) if (text,) not in kept]


@pytest.fixture(autouse=True)
def memories(isolated):
    Path("app").mkdir()
    rows = mem0_row(1, "Ada has asthma", INES), mem0_row(2, "Sees Rui on Monday", INES)
    put_rows(STORE, *rows, mem0_row(3, "Ada owes Tomo", "tomo"))


@pytest.fixture
def erase(memadmin):
    def run(*arguments):
        before = tree(".")
        plan = memadmin("store", "erase", *arguments, "--json").expect(0).json
        assert tree(".") == before
        confirm = ("--confirm-count", str(plan["count"]), "--execute", "--json")
        return memadmin("store", "erase", *arguments, *confirm)

    return run


OF_THE_FIRST = ["Ada has a cold", "Ada has asthma", "Note: Ada has asthma"]


@pytest.mark.parametrize(
    ("arguments", "gone"),
    [
        ([STORE, "--match", "asthma"], OF_THE_FIRST),
        ([STORE, "--include", mem0_id(1)], OF_THE_FIRST),
        ([STORE, "--match", "a cold"], ["Ada has a cold"]),
        (
            [f"{STORE}#mem0/{INES}", "--match", "Ada"],
            [*OF_THE_FIRST, "Sees Ada on Monday", "Ada was deleted"],
        ),
        ([STORE, "--match", "Ada", "--include", mem0_id(1)], OF_THE_FIRST),
        (
            [STORE, "--user-id", INES],
            [*OF_THE_FIRST, "Sees Ada on Monday", "Sees Rui on Monday", "Hello"],
        ),
    ],
)
def test_it_takes_what_belongs_to_the_erased_memories_or_matches(erase, arguments, gone):
    make_history("app/history.db")
    done = erase(*arguments).expect(0).json
    assert sorted(gone_from("app/history.db")) == sorted(gone)
    assert sum(each["count"] for each in done["traces"]) == len(gone)
    assert not any(text.encode() in Path("app/history.db").read_bytes() for text in gone)


def test_a_star_takes_all_of_the_user_whom_the_address_names(erase):
    make_history("app/history.db")
    erase(f"{STORE}#mem0/tomo", "--include", "*").expect(0)
    assert gone_from("app/history.db") == ["Ada owes Tomo", "Ask Ada"]


def test_an_id_that_is_not_the_addresss_user_takes_nothing(memadmin):
    make_history("app/history.db")
    command = ("store", "erase", f"{STORE}#mem0/tomo", "--user-id", INES, "--confirm-count=0")
    memadmin(*command, "--execute").expect(3)
    assert gone_from("app/history.db") == []


def test_only_an_archive_can_say_whose_a_deleted_memory_was(memadmin, erase):
    make_history("app/history.db")
    plan = memadmin("store", "erase", STORE, "--user-id", "tomo", "--json").expect(0).json
    assert "1 memory that Mem0 deleted" in plan["outOfReach"][0]
    put_rows("mem0:earlier", mem0_row(9, "Ada was deleted", "tomo"))
    memadmin("store", "backup", "mem0:earlier", "backup.jsonl").expect(0)
    erase(STORE, "archive:backup.jsonl", "--user-id", "tomo").expect(0)
    assert gone_from("app/history.db") == ["Ada owes Tomo", "Ada was deleted", "Ask Ada"]


def test_a_history_is_found_in_mem0s_folder_or_by_its_variable(erase, monkeypatch):
    make_history("home/history.db")
    make_history("elsewhere/h.db")
    monkeypatch.setenv("MEM0_DIR", "home")
    erase(STORE, "--match", "asthma").expect(0)
    assert (gone_from("home/history.db"), gone_from("elsewhere/h.db")) == (OF_THE_FIRST, [])
    monkeypatch.setenv("MEMADMIN_MEM0_HISTORY", "elsewhere/h.db")
    erase(STORE, "--match", "asthma").expect(0)
    assert gone_from("elsewhere/h.db") == OF_THE_FIRST[1:]


def test_another_applications_history_is_left_alone(erase):
    make_history("history.db")
    sqlite("history.db", "UPDATE history SET memory_id = 'theirs'")
    Path("memory.db").write_text("not a database")
    done = erase(STORE, "--match", "asthma").expect(0).json
    assert gone_from("history.db") == []
    assert "MEMADMIN_MEM0_HISTORY" in done["outOfReach"][0]


def test_a_variable_that_names_no_history_is_an_error(memadmin, monkeypatch):
    monkeypatch.setenv("MEMADMIN_MEM0_HISTORY", "misspelt.db")
    assert (
        memadmin("store", "erase", STORE, "--match", "Ada", "--json").expect(1).code
        == "not-a-store"
    )


@pytest.mark.parametrize(("action", "left"), [("ABORT, 'no'", 3), ("IGNORE", 2)])
def test_text_that_stays_in_the_history_is_exit_4(erase, action, left):
    make_history("app/history.db")
    trigger = f"CREATE TRIGGER keep BEFORE DELETE ON history BEGIN SELECT RAISE({action}); END"
    sqlite("app/history.db", trigger)
    failed = erase(STORE, "--match", "asthma").expect(4)
    assert (failed.code, "history.db" in failed.err) == ("not-erased", True)
    assert len(texts_of(STORE)) == left


def test_the_history_of_an_old_release_has_no_messages(erase):
    folder = sample("older/mem0-0.1.118-qdrant-client-1.12.1")
    erase(f"mem0:{folder}/qdrant", "--match", "bees").expect(0)
    assert not any(b"bees" in (data or b"") for data in tree(folder).values())
