import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from jsonschema import validate

from memadmin.archive import locks
from memadmin.base import schema
from tests.support import archives
from tests.support.commands import DATA
from tests.support.erasing import OTHER, SECRET, TERM, erase, folder, traces
from tests.support.kinds import KINDS
from tests.support.service import QUICK
from tests.support.stores import fill, sample, sqlite, texts_of, tree

pytestmark = pytest.mark.usefixtures("cheap_seals")

EXECUTE = ("--execute", "--confirm-count")


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "worker"])
def test_nothing_is_left_in_any_file(memadmin, new_store, kind):
    fill(memadmin, store := new_store(kind, "s"), [SECRET, OTHER])
    memadmin("store", "backup", store, "backup.jsonl").expect(0)
    places = (store, "archive:backup.jsonl")

    done = erase(memadmin, *places, "--match", TERM.upper(), "--report", "report.json")

    assert (done["count"], done["erased"], done["remaining"], done["verified"]) == (2, 2, 0, True)
    assert traces(TERM, "Quince") == []
    for place in places:
        assert sum(OTHER in text for text in texts_of(place)) == 1
    memadmin("store", "search", TERM, *places).expect(1)
    erase(memadmin, *places, "--match", OTHER)
    assert erase(memadmin, *places, "--match", OTHER)["count"] == 0


def test_a_worker_needs_the_permission_to_delete(memadmin, worker):
    fill(memadmin, worker, [SECRET, OTHER])
    assert memadmin("store", "erase", f"{worker}#READER", "--match", TERM).status
    erase(memadmin, worker, "--match", TERM)
    assert texts_of(worker) == [OTHER]


def test_the_plan_lists_sizes_and_changes_nothing(memadmin, tmp_path):
    notes = folder(
        "notes", {"MEMORY.md": f"{OTHER}\n{SECRET}", f"{TERM}.md": "\u00e9", "b.md": "b"}
    )
    before = tree(tmp_path)
    plan = memadmin("store", "erase", notes, "--match", TERM).expect(0).out
    assert "1 of 2 entries  a match in its text, as given" in plan
    assert "whole, 2 bytes  a match in its name, as given" in plan
    assert "[match].md" in plan
    assert "[match] stands for" in plan
    assert "--execute --confirm-count 2" in plan
    assert tree(tmp_path) == before


@pytest.mark.parametrize(
    ("arguments", "status", "code"),
    [
        (("--match", TERM, "--execute"), 3, "not-confirmed"),
        (("--match", TERM, *EXECUTE, 0), 3, "count-differs"),
        (("--match", TERM, *EXECUTE, 2), 3, "count-differs"),
        (("--match", TERM, "--confirm-count", 2), 3, "count-differs"),
        (("--match", "typo", *EXECUTE, 1), 3, "count-differs"),
        (("--include", "typo", *EXECUTE, 0), 3, "nothing-selected"),
        ((*EXECUTE, 2), 2, "usage"),
        (("--match", " ", *EXECUTE, 2), 2, "empty-match"),
        (("--match", "", "--match", TERM, *EXECUTE, 1), 2, "empty-match"),
        (("archive:-", "--match", TERM, *EXECUTE, 1), 2, "usage"),
        ((f"memory-tool:{TERM}", "--match", TERM, *EXECUTE, 1), 1, "not-a-store"),
        (("memedge:other.sqlite", "--match", TERM, *EXECUTE, 1), 1, "not-a-store"),
        (("archive:bad.jsonl", "--match", TERM, *EXECUTE, 1), 3, "bad-archive"),
        (("archive:good.jsonl", "--profile", "x", "--match", TERM, *EXECUTE, 1), 1, "not-a-store"),
        (("--match", TERM, *EXECUTE, 1, "--report", "taken.json"), 3, "file-exists"),
        (("--match", TERM, *EXECUTE, 1, "--report", "no/r.json"), 1, "io-error"),
    ],
)
def test_a_mistake_erases_nothing(memadmin, arguments, status, code):
    notes = folder("notes", {"a.md": SECRET, "b.md": OTHER})
    archives.damage(archives.write("bad.jsonl", [OTHER]))
    archives.write("good.jsonl", [OTHER])
    sqlite("other.sqlite", "CREATE TABLE other (x)")
    Path("taken.json").write_text("{}")
    before = tree(".")
    refused = memadmin("store", "erase", notes, *arguments, "--json").expect(status)
    assert refused.code == code
    assert TERM not in refused.out + refused.err
    assert tree(".") == before


def test_a_folder_of_archives_keeps_its_dates_and_packing(memadmin):
    Path("backups").mkdir()
    clean = archives.write("backups", [OTHER], made="2025-01-01")
    sealed = archives.write("backups", [OTHER, SECRET], made="2025-01-02", passphrase="old")
    packed = archives.write("backups", [SECRET, OTHER], made="2025-01-03", compressed=True)
    draft = archives.write("backups/.memadmin-x.1.tmp", [OTHER, SECRET])
    draft.write_bytes(draft.read_bytes().partition(b"Lane")[0])  # it ends in half a record
    inode = clean.stat().st_ino
    os.link(packed, "hard-link")

    done = erase(memadmin, "archive:backups", "--match", TERM)

    assert done["count"] == 2
    assert any("other hard links" in each for each in done["outOfReach"])
    assert [archives.texts(each) for each in (sealed, packed, draft)] == [[OTHER]] * 3
    with archives.opened(sealed) as one, archives.opened(packed) as other:
        assert (one.sealed, one.created_at[:10], other.packing.compressed) == (
            True,
            "2025-01-02",
            True,
        )
    assert (clean.stat().st_ino, traces(TERM)) == (inode, [])


def test_a_backup_that_is_running_holds_an_erasure_off(memadmin):
    archives.write("a.jsonl", [SECRET])
    with locks.adding(Path()):
        memadmin("store", "erase", "archive:a.jsonl", "--match", TERM, *EXECUTE, 1).expect(5)
    assert archives.texts("a.jsonl") == [SECRET]


def test_sqlite_loses_its_embeddings_free_pages_and_log(memadmin):
    path = sample("memedge.sqlite")
    store = f"memedge:{path}"
    with closing(sqlite3.connect(path, isolation_level=None)) as running:
        running.executescript(
            f"""PRAGMA journal_mode = WAL; PRAGMA secure_delete = OFF;
            INSERT INTO archival_memory VALUES ('old', '{SECRET * 2000}', 1, NULL, NULL);
            INSERT INTO archival_memory VALUES ('new', '{SECRET}', 1, NULL, NULL);
            INSERT INTO archival_embeddings VALUES ('new', '[0.987654]', 1);
            DELETE FROM archival_memory WHERE id = 'old';
            PRAGMA wal_checkpoint; UPDATE archival_memory SET created_at = 2 WHERE id = 'new'"""
        )
        memadmin("store", "backup", store, "backup.jsonl").expect(0)
        assert len(traces(TERM)) == 3
        assert erase(memadmin, store, "archive:backup.jsonl", "--match", TERM)["count"] == 2
        assert traces(TERM, "0.987654") == []


def test_a_reader_that_keeps_the_log_is_an_error_until_it_ends(memadmin, monkeypatch):
    monkeypatch.setattr("memadmin.kinds.shared.sqlite_file._BUSY_SECONDS", 0.01)
    fill(memadmin, "memedge:m.sqlite", [SECRET, OTHER])
    command = ("store", "erase", "memedge:m.sqlite", "--match", TERM, *EXECUTE, 1)
    with closing(sqlite3.connect("m.sqlite", isolation_level=None)) as reader:
        reader.executescript("PRAGMA journal_mode = WAL; BEGIN; SELECT * FROM archival_memory")
        memadmin(*command).expect(5)
        reader.execute("COMMIT")
        memadmin(*command).expect(0)
        assert traces(TERM) == []


def test_a_folder_loses_its_leftovers_but_not_its_repository(memadmin):
    files = {f"people/{TERM}/a.md": "x", "a.md~": SECRET, ".git/COMMIT_EDITMSG": TERM, "b.md": "b"}
    notes = folder("notes", files | {f".memadmin-{'0' * 16}.tmp": SECRET})
    memadmin("store", "backup", notes, "backup.jsonl").expect(0)
    command = ("store", "erase", notes, "archive:backup.jsonl", "--match", TERM)
    assert "will exit 4" in memadmin(*command).expect(0).err
    assert ".git/COMMIT_EDITMSG" in memadmin(*command, *EXECUTE, 4).expect(4).err
    assert set(tree("notes")) == {"people", ".git", ".git/COMMIT_EDITMSG", "b.md"}
    assert Path("backup.jsonl").read_text().count(TERM) == 1


def test_a_selection_erases_by_itself_or_narrows_a_match(memadmin):
    notes = folder("notes", {"x/a.md": SECRET, "x/b.md": "b", "x/.env": "", "c.md": SECRET})
    assert erase(memadmin, notes, "--match", TERM, "--include", "x/")["erased"] == 1
    assert erase(memadmin, notes, "--include", "x/")["erased"] == 1
    assert set(tree("notes")) == {"x", "x/.env", "c.md"}


@pytest.mark.parametrize(
    ("own_line", "index_after"),
    [("Be brief.", "Be brief.\n- [b](b.md) - tea\n"), (f"Ask {TERM}.", "- [b](b.md) - tea\n")],
)
def test_an_index_loses_the_line_and_any_other_that_matches(memadmin, own_line, index_after):
    index = f"{own_line}\n- [a](a.md) - where {TERM} lives\n- [b](b.md) - tea\n"
    folder("c", {"MEMORY.md": index, "a.md": SECRET, "b.md": OTHER})
    memadmin("store", "backup", "claude-code:c", "backup.jsonl").expect(0)
    erase(memadmin, "claude-code:c", "archive:backup.jsonl", "--match", TERM)
    assert traces(TERM) == []
    assert tree("c").get("MEMORY.md") == index_after.encode()
    assert index_after in archives.texts("backup.jsonl")


def test_an_index_that_is_not_selected_still_loses_the_line(memadmin):
    folder("c", {"MEMORY.md": "- [a](a.md) - x\n- [b](b.md) - y\n", "a.md": "a", "b.md": "b"})
    erase(memadmin, "claude-code:c", "--include", "a.md")
    assert tree("c") == {"MEMORY.md": b"- [b](b.md) - y\n", "b.md": b"b"}


def test_a_namespace_is_read_once_and_says_what_it_hides(memadmin, service):
    service.seed("one", [SECRET, OTHER])
    service.seed("two", [SECRET])
    command = ("store", "erase", "agent-memory:memory", "--match", TERM, *EXECUTE, 2, "-v")
    done = memadmin(*command).expect(0)
    assert (service.contents("one"), service.contents("two")) == ([OTHER], [])
    assert service.count("read") == 3
    assert "hidden history" in done.out
    assert TERM not in done.out + done.err


@pytest.mark.parametrize("profile", ["one", "a-new-profile"])
def test_a_match_that_arrives_meanwhile_is_not_verified(memadmin, service, profile):
    service.seed("one", [SECRET, OTHER])
    service.on("delete", lambda _: service.remember(profile, f"{TERM} again"))
    command = ("store", "erase", "agent-memory:memory", "--match", TERM, "--json", *EXECUTE, 1)
    done = memadmin(*command, "--report", "r.json").expect(4).json
    assert (done["erased"], done["remaining"], done["verified"]) == (1, 1, False)
    assert json.loads(Path("r.json").read_text())["error"] == "not-erased"


def test_the_report_follows_its_schema_and_keeps_an_earlier_run(memadmin):
    notes = folder(TERM, {"quince.md": SECRET, "b.md": OTHER})
    command = ("store", "erase", notes, "--match", "-", *EXECUTE, 1, "--report", "r.json")
    for _ in range(2):
        memadmin(*command, stdin=TERM.encode()).expect(0)
    report = json.loads(Path("r.json").read_text())
    validate(report, schema.load("erase-report-v1"))
    assert (report["erased"], report["resumed"], report["verified"]) == (0, True, True)
    assert [run["places"][0]["bytes"] for run in report["earlierRuns"]] == [len(SECRET)]
    assert "work/r.json" not in traces(TERM, "quince")


def test_a_report_that_is_named_after_the_term_does_not_give_it_away(memadmin):
    notes = folder("notes", {"a.md": SECRET})
    plan = memadmin("store", "erase", notes, "--match", TERM, "--report", f"{TERM}.json").expect(0)
    assert "Wrote the report [match].json." in plan.err


def test_a_version_1_report_is_valid_and_is_kept_by_a_later_run(memadmin):
    data = (DATA / "released" / "erase-report-v1.json").read_bytes()
    validate(released := json.loads(data), schema.load("erase-report-v1"))
    Path("r.json").write_bytes(data)
    erase(memadmin, folder("notes", {"a.md": SECRET}), "--match", TERM, "--report", "r.json")
    del released["earlierRuns"]
    assert json.loads(Path("r.json").read_text())["earlierRuns"] == [released]


@pytest.mark.parametrize("command", ["copy", "sync"])
@pytest.mark.parametrize("kind", ["memory-tool", "agent-memory", "claude-code"])
def test_the_journal_forgets_the_names_of_erased_copies(memadmin, new_store, kind, command):
    notes, copy = folder("notes", {f"{TERM}.md": SECRET, "b.md": OTHER}), new_store(kind, "copy")
    move = ("store", command, notes, copy, "--execute", "--json", *QUICK)
    memadmin(*move).expect(0)
    plan = memadmin("store", "erase", notes, "--match", TERM).err
    assert f"in its name was copied to or from {kind}:" in plan
    assert "state/journal.sqlite" in traces(TERM)

    done = erase(memadmin, notes, copy, "--match", TERM)

    assert done["alsoIn"] == []
    assert traces(TERM) == []
    memadmin(*move).expect(0)
    memadmin("store", "undo", notes, copy, "--execute", "--json", *QUICK).expect(0)
    assert not any(OTHER in text for text in texts_of(copy))


def test_a_sync_does_not_bring_an_erased_copy_back_when_its_original_is_edited(memadmin):
    sync = ("store", "sync", folder("notes", {"a.md": SECRET, "b.md": "b"}), "memory-tool:copy")
    memadmin(*sync, "--execute").expect(0)
    erase(memadmin, "memory-tool:copy", "--match", TERM)
    folder("notes", {"a.md": f"{SECRET} Still."})
    memadmin(*sync, "--execute")
    assert list(tree("copy")) == ["b.md"]


@pytest.mark.parametrize("chosen_by", [("--match", TERM), ("--include", "*/901")])
def test_summaries_stay_usable_when_their_parent_is_erased(memadmin, chosen_by):
    store = f"memedge:{(path := sample('memedge.sqlite'))}"
    insert = "INSERT INTO conversation_summaries_v2 VALUES (?, ?, ?, 1, ?, 1)"
    sqlite(path, insert, 901, SECRET, 1, None)
    sqlite(path, insert, 900, OTHER, 0, 901)
    memadmin("store", "backup", store, "backup.jsonl").expect(0)
    memadmin("store", "backup", store, "elsewhere.jsonl").expect(0)
    assert erase(memadmin, store, "archive:backup.jsonl", *chosen_by)["erased"] == 2
    for name in ("backup", "elsewhere"):
        memadmin("store", "restore", f"{name}.jsonl", f"memedge:{name}.db", "--execute").expect(0)
        assert texts_of(f"memedge:{name}.db") == texts_of(store)
    child = "SELECT summary, parent_summary_id FROM conversation_summaries_v2 WHERE id = 900"
    for each in (path, "backup.db", "elsewhere.db"):
        assert sqlite(each, child) == [(OTHER, None)]


def test_a_name_that_was_made_from_the_text_is_erased_and_never_printed(memadmin):
    notes = folder("notes", {"zoltan-o-neil/Zoltan_O_Neil.md": "Born in May.", "b.md": OTHER})
    Path("notes/zoltan-o-neil/empty").mkdir()
    memadmin("store", "backup", notes, "old.jsonl").expect(0)
    assert "neil" not in memadmin("store", "erase", notes, "--match", "Zoltan O'Neil").out.lower()
    assert erase(memadmin, notes, "--match", "Zoltan O'Neil")["erased"] == 1
    memadmin("store", "restore", "old.jsonl", "memory-tool:new", "--execute").expect(0)
    assert traces(TERM) == ["work/old.jsonl"]


def test_an_archive_loses_the_name_of_a_link_that_it_left_out(memadmin):
    notes = folder("notes", {"b.md": OTHER})
    Path("notes", TERM).symlink_to("../elsewhere")
    memadmin("store", "backup", notes, "backup.jsonl").expect(4)
    assert "work/backup.jsonl" in traces(TERM)
    erase(memadmin, "archive:backup.jsonl", "--match", TERM)
    assert "work/backup.jsonl" not in traces(TERM)
    live = memadmin("store", "erase", notes, "--match", TERM, *EXECUTE, 0).expect(4)
    assert "not a record matches: [match]" in live.err


def test_the_journals_log_is_emptied_while_another_run_has_it_open(memadmin, tmp_path):
    notes = folder("notes", {f"{TERM}.md": SECRET})
    erase(memadmin, notes, "--match", "this makes the journal")
    with closing(sqlite3.connect(tmp_path / "state" / "journal.sqlite")) as other_run:
        other_run.execute("SELECT * FROM jobs").fetchall()
        memadmin("store", "copy", notes, "memory-tool:copy", "--execute").expect(0)
        erase(memadmin, notes, "memory-tool:copy", "--match", TERM)
        assert traces(TERM) == []


def test_an_old_count_does_not_confirm_a_new_memory(memadmin):
    notes = folder("notes", {"a.md": SECRET, "b.md": TERM})
    command = ("store", "erase", notes, "--match", TERM, *EXECUTE, 2, "--json")
    memadmin(*command).expect(0)
    folder("notes", {"c.md": f"{TERM} is new"})
    assert memadmin(*command).expect(3).code == "count-differs"


def test_a_file_that_is_edited_after_the_survey_is_kept(memadmin, monkeypatch):
    notes = folder("notes", {"a.md": SECRET})
    before_deleting = "memadmin.jobs.erase.journalling.remember"
    monkeypatch.setattr(before_deleting, lambda *_: folder("notes", {"a.md": OTHER}))
    done = memadmin("store", "erase", notes, "--match", TERM, *EXECUTE, 1, "--json").expect(0)
    assert done.json["erased"] == 0
    assert texts_of(notes) == [OTHER]


def test_the_plan_refuses_archives_in_a_read_only_folder(memadmin, monkeypatch):
    archives.write("a.jsonl", [SECRET])
    monkeypatch.setattr(os, "access", lambda _, mode: mode != os.W_OK)  # root can write anywhere
    plan = memadmin("store", "erase", "archive:a.jsonl", "--match", TERM, "--json")
    assert plan.expect(3).code == "read-only"
