# The variable of a store is its name, which is in lower case.
# ruff: noqa: SIM112

import csv
import itertools
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from memadmin.sandbox.behaviour import Behaviour
from memadmin.sandbox.server import Sandbox
from memadmin.transfer.perform import Performer
from tests.support.commands import DATA
from tests.support.kinds import KINDS
from tests.support.migrations import all_records, kill_at, migrate, plan, target, undo
from tests.support.registries import entry, secret_of, text_of
from tests.support.service import QUICK, TARGET, notes
from tests.support.stores import fill, postgres, sqlite, texts_of, tree

OLD, NEW, OWN = (f"[fact:city] {city}" for city in ("Lyon", "Porto", "Turku"))
UNDO = undo("ada", "--execute")
FLAGS = ("--execute", "--json", *QUICK)


def test_it_deletes_hidden_copies_too_and_frees_the_source(memadmin, service):
    service.seed("team", [OLD, NEW, "plain"])
    memadmin(*migrate("ada", "--accept-superseded")).expect(0)
    memadmin(*plan("grace")).expect(3)
    before = all_records(service, TARGET)

    planned = memadmin(*undo("ada")).expect(0).json
    assert (len(planned["toDelete"]), all_records(service, TARGET)) == (len(before), before)
    done = memadmin(*UNDO).expect(0).json

    assert (sorted(done["deleted"]), done["outcome"]) == (sorted(planned["toDelete"]), "undone")
    assert all_records(service, TARGET) == []
    assert len(service.contents("team")) == 3
    assert memadmin(*UNDO).expect(0).json["deleted"] == []
    memadmin(*plan("grace")).expect(0)
    memadmin(*migrate("grace", "--accept-superseded")).expect(0)


def test_it_keeps_what_was_there_what_was_put_back_and_what_the_owner_wrote(memadmin, service):
    service.seed("team", [OLD, "plain"])
    service.seed(TARGET, [OWN, "own"])
    memadmin(*migrate("ada", "--merge", "--accept-superseded")).expect(0)
    service.remember(TARGET, "written since")
    assert memadmin(*UNDO).expect(0).json["kept"] == 3
    assert all_records(service, TARGET) == [OWN, OWN, "own", "written since"]
    assert service.contents(TARGET) == [OWN, "own", "written since"]


def test_it_puts_back_an_own_memory_that_a_killed_merge_left_hidden(memadmin, service):
    service.seed("team", [OLD])
    service.seed(TARGET, [OWN])
    kill_at(service, migrate("ada", "--merge"), "list", profile=TARGET, after=2)
    assert service.contents(TARGET) == [OLD]
    assert memadmin(*UNDO).expect(0).json["putBack"] == 1
    assert service.contents(TARGET) == [OWN]


@pytest.mark.parametrize("lost", [1, 3], ids=["one memory", "the whole source"])
def test_it_refuses_to_delete_a_last_copy_unless_told_to(memadmin, service, lost):
    ids = service.seed("team", notes(3))
    memadmin(*migrate("ada")).expect(0)
    for each in ids[:lost]:
        service.delete("team", each)
    for command in (undo("ada"), UNDO):
        refused = memadmin(*command).expect(3)
        assert (refused.code, len(refused.json["lastCopies"])) == ("last-copies", lost)
    assert not service.count("delete")
    assert memadmin("journal", "show", "--json").json["final"]
    memadmin(*UNDO, "--delete-last-copies").expect(0)
    assert service.contents(TARGET) == []


def test_an_altered_copy_is_no_last_copy(memadmin, service):
    service.seed("team", notes(2))
    service.on("write", "altered-echo")
    memadmin(*migrate("ada")).expect(4)
    memadmin(*UNDO).expect(0)
    assert service.contents(TARGET) == []


def test_without_the_journal_it_deletes_nothing(memadmin, service, lose_journal):
    service.seed("team", notes(2))
    memadmin(*migrate("ada")).expect(0)
    lose_journal()
    assert memadmin(*UNDO).expect(3).code == "no-such-job"
    stores = ("agent-memory:memory/team", f"agent-memory:memory/{TARGET}")
    assert memadmin("store", "undo", *stores, *FLAGS).expect(3).code == "no-such-job"
    assert memadmin("journal", "list", "--json").json["jobs"] == []


@pytest.mark.parametrize("after", [0, 3])
def test_a_killed_undo_keeps_the_claim_and_a_rerun_finishes_it(memadmin, service, after):
    service.seed("team", [OLD, NEW, *notes(4)])
    memadmin(*migrate("ada", "--accept-superseded")).expect(0)
    kill_at(service, (*UNDO, "--concurrency", "1"), "delete", after=after)
    assert not memadmin("journal", "show", "--json").json["final"]
    memadmin(*migrate("grace")).expect(3)
    memadmin(*UNDO).expect(0)
    assert all_records(service, TARGET) == []


def test_it_deletes_the_unanswered_writes_of_a_killed_copy(memadmin, service):
    service.seed("team", notes(4))
    kill_at(service, migrate("ada", "--concurrency", "1"), "write", after=2)
    assert len(memadmin(*UNDO).expect(0).json["deleted"]) == 3
    assert service.contents(TARGET) == []


def test_a_copy_that_cannot_be_deleted_is_no_success(memadmin, service):
    service.seed("team", [OLD, NEW, "plain"])
    memadmin(*migrate("ada", "--accept-superseded", "--concurrency", "1")).expect(0)
    [hidden] = memadmin(*undo("ada")).json["hidden"]
    service.on("delete", "server-error", profile=hidden, times=99)
    failed = memadmin(*UNDO).expect(4)
    assert (failed.json["toDelete"], "saved plan" in failed.err) == ([hidden], False)
    memadmin(*migrate("grace")).expect(3)


def test_it_undoes_a_job_in_a_version_1_journal(memadmin, tmp_path, monkeypatch):
    released = DATA / "released"
    with closing(sqlite3.connect(tmp_path / "sandbox.sqlite")) as db:
        db.executescript((released / "sandbox-v1.sql").read_text())
    with Sandbox(tmp_path / "sandbox.sqlite", Behaviour()) as sandbox:
        for name, value in sandbox.variables.items():
            monkeypatch.setenv(name, value)
        state = shutil.copytree(released / "journal-v1", tmp_path / "state")
        script = (state / "journal.sql").read_text().replace("http://127.0.0.1:18787", sandbox.url)
        with closing(sqlite3.connect(state / "journal.sqlite")) as db:
            db.executescript(script)
        assert len(memadmin(*UNDO).expect(0).json["deleted"]) == 5
        assert sqlite(sandbox.path, "SELECT * FROM memories WHERE profile = ?", target("ada")) == []


@pytest.mark.parametrize(
    ("source_kind", "kind"),
    [*((kind, kind) for kind in KINDS), *itertools.product(["memedge"], ["monok", "opencode"])],
)
def test_store_undo_takes_back_only_its_copies_from_every_kind(
    memadmin, new_store, source_kind, kind
):
    source, other = new_store(source_kind, "one"), new_store(kind, "two")
    if kind == "worker":
        other = f"agent-memory:memory/{target('ada', 'two')}"  # its credential may not delete
    fill(memadmin, source, ["ours", "also ours", "both"])
    fill(memadmin, other, ["theirs", "both"])
    allow = ("--allow", "another-owner") if source_kind == "monok" else ()  # a name is a user there
    memadmin("store", "copy", source, other, "--merge", *allow, *FLAGS).expect(0)
    planned = memadmin("store", "undo", source, other, *FLAGS[1:]).expect(0).json["toDelete"]
    assert len(texts_of(other)) == 4
    done = memadmin("store", "undo", source, other, *FLAGS).expect(0).json
    assert sorted(done["deleted"]) == sorted(planned)
    assert (texts_of(other), len(texts_of(source))) == (["both", "theirs"], 3)


EDITS = {
    "memory-tool": lambda _: [path.write_text("edited") for path in Path("two").iterdir()],
    "memedge": lambda _: sqlite("two.sqlite", "UPDATE archival_memory SET content = 'edited'"),
    "opencode": lambda url: postgres(url, "UPDATE agent_memories SET content = 'edited'"),
}


@pytest.mark.parametrize("when", ["before the run", "just before the deletion"])
@pytest.mark.parametrize("kind", EDITS)
def test_a_copy_that_its_owner_edited_is_kept(memadmin, new_store, monkeypatch, kind, when):
    other = new_store(kind, "two")
    fill(memadmin, "monok:one", ["ours"])
    memadmin("store", "copy", "monok:one", other, *FLAGS).expect(0)
    delete = Performer._delete

    def edit_first(self, ids):
        self.ports.target.close() if kind == "memedge" else None  # its snapshot would lock us out
        EDITS[kind](os.environ.get("two"))
        delete(self, ids)

    if when == "before the run":
        EDITS[kind](os.environ.get("two"))
    else:
        monkeypatch.setattr(Performer, "_delete", edit_first)
    done = memadmin("store", "undo", "monok:one", other, *FLAGS).expect(0).json
    assert (done["deleted"], done["kept"], texts_of(other)) == ([], 1, ["edited"])


def test_a_restore_can_be_undone_and_a_renamed_copy_goes_too(memadmin):
    for name in "ab":
        Path(name).mkdir()
        Path(name, "notes.md").write_text(f"from {name}")
    memadmin("store", "backup", "memory-tool:a", "a.jsonl").expect(0)
    memadmin("store", "restore", "a.jsonl", "memory-tool:b", "--merge", *FLAGS).expect(0)
    memadmin("store", "undo", "archive:a.jsonl", "memory-tool:b", *FLAGS).expect(0)
    assert tree("b") == {"notes.md": b"from b"}


def test_it_also_names_copies_of_memories_that_it_never_read(memadmin, service):
    service.seed("team", notes(1))
    memadmin(*migrate("ada")).expect(0)
    service.remember("team", "late")
    copy = service.remember(TARGET, "late")
    assert memadmin(*UNDO).expect(4).json["keptMatchingSource"] == [copy]


@pytest.mark.parametrize("source", ["agent-memory:memory/team", "archive:team.jsonl"])
def test_store_undo_spares_the_copies_that_a_verified_migration_counts(memadmin, service, source):
    service.seed("team", notes(2))
    memadmin("store", "backup", "agent-memory:memory/team", "team.jsonl").expect(0)
    stores = (source, f"agent-memory:memory/{TARGET}")
    memadmin("store", "copy", *stores, *FLAGS).expect(0)
    memadmin(*migrate("ada")).expect(0)
    for flags in (FLAGS[1:], FLAGS):
        assert memadmin("store", "undo", *stores, *flags).expect(3).code == "verified-migration"
    assert len(memadmin(*UNDO, "--allow", "unrecorded-copies").expect(0).json["deleted"]) == 2
    memadmin("store", "undo", *stores, *FLAGS).expect(0)


def test_store_undo_takes_other_memories_out_of_a_migrations_target(memadmin, service):
    service.seed("team", notes(2))
    service.seed("other", ["unrelated"])
    stores = ("agent-memory:memory/other", f"agent-memory:memory/{TARGET}")
    memadmin("store", "copy", *stores, *FLAGS).expect(0)
    memadmin(*migrate("ada", "--merge")).expect(0)
    memadmin("store", "undo", *stores, *FLAGS).expect(0)
    assert service.contents(TARGET) == notes(2)


def test_the_csv_report_has_the_outcome_and_the_counts(memadmin, service):
    service.seed("team", notes(2))
    memadmin(*migrate("ada")).expect(0)
    service.remember(TARGET, "the owner's")
    for command, cells in ((undo("ada"), ["", "2", "0", "1"]), (UNDO, ["undone", "0", "2", "1"])):
        memadmin(*command, "--report", "r.csv").expect(0)
        [row] = csv.DictReader(Path("r.csv").read_text("utf-8-sig").splitlines())
        assert [row[name] for name in ("outcome", "toDelete", "deleted", "kept")] == cells


def test_it_does_not_offer_a_backup_of_a_hidden_last_copy(memadmin, service):
    [old] = service.seed("team", [OLD])
    memadmin(*migrate("ada")).expect(0)
    service.remember(TARGET, NEW)
    service.delete("team", old)
    assert "no backup can save" in memadmin(*UNDO).expect(3).err


@pytest.mark.parametrize("source", ["memory-tool:one", "monok:one", "memedge:one"])
def test_the_copies_of_a_source_that_is_gone_are_last_copies(memadmin, source):
    fill(memadmin, source, ["ours"])
    stores = (source, "memory-tool:two")
    memadmin("store", "copy", *stores, *FLAGS).expect(0)
    Path("one").rename("moved")
    assert memadmin("store", "undo", *stores, *FLAGS).expect(3).code == "last-copies"
    memadmin("store", "undo", *stores, *FLAGS, "--delete-last-copies").expect(0)
    assert (texts_of("memory-tool:two"), Path("one").exists()) == ([], False)


def test_a_copy_through_the_worker_is_undone_with_a_credential_that_may_delete(
    memadmin, service, monkeypatch
):
    def sign_in(name, *permissions):
        key = entry(name, logicalScope="team", permissions=list(permissions))
        service.sandbox.database.put_secret(
            "memory-server", "MEMORY_API_KEY_REGISTRY", text_of(key)
        )
        monkeypatch.setenv("MEMORY_PAT", secret_of(name))

    service.seed("team", [OLD, NEW, "plain"])
    service.seed(TARGET, ["own"])
    stores = ("agent-memory:memory/team", f"worker:{service.sandbox.url}")
    sign_in("writer", "read", "write")
    memadmin("store", "copy", *stores, "--merge", "--accept-superseded", *FLAGS).expect(0)
    assert "delete permission" in memadmin("store", "undo", *stores, *FLAGS).expect(3).err
    sign_in("deleter", "read", "write", "delete")
    memadmin("store", "undo", *stores, *FLAGS).expect(0)
    assert all_records(service, TARGET) == ["own"]


def test_a_row_that_opencode_has_only_recalled_is_still_a_copy(memadmin, new_store):
    stores = ("monok:one", new_store("opencode", "two"))
    fill(memadmin, stores[0], ["ours"])
    memadmin("store", "copy", *stores, *FLAGS).expect(0)
    url = os.environ["two"]
    postgres(url, "UPDATE agent_memories SET access_count = 3, last_accessed_at = now()")
    postgres(url, "CREATE TABLE tags (memory bigint REFERENCES agent_memories (id))")
    postgres(url, "INSERT INTO tags SELECT id FROM agent_memories")
    assert "another table" in memadmin("store", "undo", *stores, *FLAGS).expect(1).err
    postgres(url, "DROP TABLE tags")
    assert len(memadmin("store", "undo", *stores, *FLAGS).expect(0).json["deleted"]) == 1
