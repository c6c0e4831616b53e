import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.service import MIGRATE, SOURCE, TARGET, notes
from tests.support.stores import sqlite


def test_a_write_is_on_disk_before_it_is_sent(memadmin, service, tmp_path):
    service.seed(SOURCE, notes(1))
    seen = []
    journal = tmp_path / "state" / "journal.sqlite"
    service.on("write", lambda _: seen.extend(sqlite(journal, "SELECT outcome FROM writes")))
    memadmin(*MIGRATE).expect(0)
    assert seen == [("sent",)]
    assert sqlite(journal, "SELECT outcome FROM writes") == [("stored",)]


def test_list_and_show_give_the_jobs_and_the_id_map(memadmin, service, tmp_path):
    assert memadmin("journal", "list", "--json").expect(0).json == {"jobs": []}
    assert not (tmp_path / "state").exists()
    old = service.seed(SOURCE, ["same", "same", "other"])
    memadmin(*MIGRATE).expect(0)
    memadmin("store", "copy", "agent-memory:memory/team", "memory-tool:notes", "--execute").expect(
        0
    )

    legacy, copy = memadmin("journal", "list", "--json").expect(0).json["jobs"]
    assert (legacy["owner"], legacy["outcome"], legacy["final"]) == ("ada", "verified", True)
    assert (copy["kind"], copy["writes"], copy["final"]) == ("copy", {"stored": 3}, False)
    new = [service.id_of(TARGET, content) for content in ("same", "same", "other")]
    for name in (legacy["id"], TARGET):
        shown = memadmin("journal", "show", name, "--json").expect(0).json
        assert shown["idMap"] == dict(zip(old, new, strict=True))
    assert f"{old[2]}  {new[2]}" in memadmin("journal", "show", "1").expect(0).out
    assert "verified, final" in memadmin("journal", "list").expect(0).out
    files = memadmin("journal", "show", copy["id"], "--json").json["idMap"]
    copies = [Path("notes", files[f"agent-memory:{each}"]).read_text() for each in old]
    assert [text.splitlines()[-1] for text in copies] == ["same", "same", "other"]
    memadmin("journal", "show").expect(2)
    memadmin("journal", "show", "9").expect(1)


def test_fingerprints_differ_between_journals(memadmin, service, tmp_path, lose_journal):
    service.seed(SOURCE, notes(1))
    fingerprints = []
    for _ in range(2):
        memadmin(*MIGRATE).expect(0)
        fingerprints += sqlite(tmp_path / "state/journal.sqlite", "SELECT fingerprint FROM sources")
        lose_journal()
    assert len(set(fingerprints)) == 2


def drop_tables(path):
    path.unlink()
    sqlite(path, "PRAGMA journal_mode = WAL")


def from_the_future(state):
    with closing(sqlite3.connect(state / "journal.sqlite")) as db:
        db.execute("PRAGMA user_version = 4")


@pytest.mark.parametrize(
    "damage",
    [
        lambda state: (state / "journal.sqlite").write_bytes(b"not a database" * 100),
        lambda state: (state / "journal.key").unlink(),
        from_the_future,
    ],
)
def test_an_unusable_journal_is_never_taken_for_none(memadmin, service, tmp_path, damage):
    service.seed(SOURCE, notes(1))
    memadmin(*MIGRATE).expect(0)
    damage(tmp_path / "state")
    service.calm()
    assert memadmin(*MIGRATE).expect(1).code == "bad-journal"
    assert not service.calls


@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.write_bytes(b""), drop_tables])
def test_a_lost_database_beside_its_key_is_no_new_journal(memadmin, service, tmp_path, lose):
    service.seed(SOURCE, notes(2))
    memadmin(*MIGRATE).expect(0)
    service.delete(TARGET, service.id_of(TARGET, notes(1)[0]))
    lose(tmp_path / "state/journal.sqlite")

    for command in (MIGRATE, MIGRATE, ("journal", "list", "--json")):
        refused = memadmin(*command).expect(1)
        assert refused.code == "bad-journal"
        assert "To start afresh instead, move every journal.* file" in refused.err
    assert service.contents(TARGET) == notes(1, start=1)

    for file in (tmp_path / "state").glob("journal.*"):
        file.unlink()
    assert memadmin(*MIGRATE, "--reopen").expect(0).json["copied"] == 1


KILL_AT_CALL = """
import os, sys
from pathlib import Path
from memadmin.transfer.journal.database import Journal

calls = 0

def kill(frame, event, _):
    global calls
    calls += event == "line" and frame.f_code.co_filename.endswith("journal/database.py")
    if calls == limit:
        os._exit(0)
    return kill

for limit in range(1, 1000):
    if os.fork() == 0:
        sys.settrace(kill)
        Journal(Path(str(limit)), scratch=False)
        os._exit(1)
    if os.wait()[1]:
        break
    Journal(Path(str(limit)), scratch=True).close()
    for _ in range(2):
        Journal(Path(str(limit)), scratch=False).close()
    assert Path(str(limit), "journal.key").exists()
print(limit)
"""


def test_a_kill_at_any_line_of_the_very_first_start_leaves_a_usable_journal():
    assert int(subprocess.check_output([sys.executable, "-c", KILL_AT_CALL])) > 30


def test_a_refused_run_adds_no_job_and_an_interrupted_read_is_kept(memadmin, service, tmp_path):
    service.seed(SOURCE, notes(3))
    service.seed(TARGET, ["unrelated"])
    memadmin(*MIGRATE).expect(3)
    memadmin(*(word.replace("team", "empty") for word in MIGRATE)).expect(3)
    for table in ("jobs", "runs", "sources", "links", "writes"):
        assert sqlite(tmp_path / "state/journal.sqlite", f"SELECT * FROM {table}") == []

    merge = (*MIGRATE, "--merge", "--concurrency", "1")
    service.on("read", "bad-gateway", profile=f"/{SOURCE}/", after=2, times=999)
    memadmin(*merge).expect(5)
    service.calm()
    memadmin(*merge).expect(0)
    assert service.count("read", TARGET) == 0
