import json
import signal
from pathlib import Path

import pytest

from tests.support.commands import finish
from tests.support.service import QUICK, SOURCE, TARGET, notes

TEAM = f"agent-memory:memory/{SOURCE}"
BACKUP = ("store", "backup", "--json", *QUICK[2:])
RESTORE = ("store", "restore", "backup.jsonl", "--execute", "--json", *QUICK)


def records(path="backup.jsonl"):
    lines = map(json.loads, Path(path).read_bytes().splitlines())
    return [line["fields"] for line in lines if line["type"] == "record"]


def test_a_backup_has_every_field_of_every_memory(memadmin, service):
    service.seed(SOURCE, [*notes(3), ("twice", "s"), ("twice", "s")])
    done = memadmin(*BACKUP, TEAM, "backup.jsonl").expect(0).json
    assert (done["count"], done["stable"]) == (5, True)
    assert records() == service.memories(SOURCE)
    assert {call.method for call in service.calls} == {"GET"}


@pytest.mark.parametrize("appears", ["before", "meanwhile"])
def test_a_backup_never_overwrites(memadmin, service, appears):
    service.seed(SOURCE, notes(1))
    if appears == "before":
        Path("backup.jsonl").write_text("precious")
    service.on("read", lambda _: Path("backup.jsonl").write_text("precious"))
    assert memadmin(*BACKUP, TEAM, "backup.jsonl").expect(3).code == "file-exists"
    assert [path.read_text() for path in Path().iterdir()] == ["precious"]


def test_a_failed_or_interrupted_backup_leaves_no_archive(memadmin, service):
    service.seed(SOURCE, notes(50))
    service.on("read", "bad-gateway", after=5, times=9999)
    memadmin(*BACKUP, TEAM, "backup.jsonl").expect(5)
    service.calm()
    service.behaviour.read_latency = 0.1
    process = memadmin.start(*BACKUP, TEAM, "backup.jsonl")
    service.on("read", lambda _: process.send_signal(signal.SIGINT))
    finish(process).expect(130)
    assert all(path.match(".memadmin-*.tmp") for path in Path().iterdir())


@pytest.mark.parametrize("seal", [[], ["--seal"]])
def test_a_backup_catches_up_with_a_change(memadmin, service, monkeypatch, seal):
    monkeypatch.setenv("MEMADMIN_PASSPHRASE", "correct horse")
    ids = service.seed(SOURCE, notes(5))
    service.on("read", lambda _: service.remember(SOURCE, "late"))
    service.on("list", lambda _: service.delete(SOURCE, ids[0]), after=1)
    assert memadmin(*BACKUP, TEAM, "backup.jsonl", *seal).expect(0).json["stable"]
    assert service.count("read") == 6
    memadmin("store", "diff", "archive:backup.jsonl", TEAM).expect(0)


def test_a_source_that_keeps_moving_gives_an_archive_marked_unstable(memadmin, service):
    service.seed(SOURCE, notes(2))
    service.on("read", lambda _: service.remember(SOURCE, "more"), times=99)
    assert not memadmin(*BACKUP, TEAM, "backup.jsonl").expect(0).json["stable"]
    seen = memadmin("store", "inspect", "archive:backup.jsonl", "--json").expect(0).json
    assert (seen["intact"], seen["stable"]) == (True, False)
    assert not memadmin(*BACKUP, "archive:backup.jsonl", "copy.jsonl").expect(0).json["stable"]
    service.calm()
    assert "stable: false" in memadmin(*RESTORE, "agent-memory:memory/new").expect(0).err


def test_since_reads_only_what_changed_and_still_writes_everything(memadmin, service):
    ids = service.seed(SOURCE, notes(20))
    memadmin(*BACKUP, TEAM, "monday.jsonl").expect(0)
    service.delete(SOURCE, ids[3])
    service.seed(SOURCE, notes(2, start=20))
    service.calm()
    done = memadmin(*BACKUP, TEAM, "backup.jsonl", "--since", "monday.jsonl").expect(0).json
    assert (done["reused"], len(service.calls)) == (19, 4)
    assert records() == service.memories(SOURCE)


def test_a_namespace_goes_into_one_archive_from_which_a_profile_is_picked(memadmin, service):
    service.seed("one", notes(2))
    service.seed("two", notes(3, start=2))
    memadmin(*BACKUP, "agent-memory:memory", "backup.jsonl").expect(0)
    seen = memadmin("store", "inspect", "archive:backup.jsonl", "--json").expect(0).json
    assert seen["byProfile"] == {"one": 2, "two": 3}

    assert memadmin(*RESTORE, TEAM).expect(2).code == "which-profile"
    assert "It holds one, two" in memadmin(*RESTORE, TEAM, "--profile", "three").expect(1).err
    memadmin(*RESTORE, TEAM, "--profile", "two").expect(0)
    assert service.contents(SOURCE) == notes(3, start=2)


@pytest.mark.parametrize(
    ("address", "code"),
    [
        ("agent-memory:memroy/team", "no-such-namespace"),
        ("agent-memory:memroy", "no-such-namespace"),
        ("agent-memory:memory/taem", "empty-source"),
        ("agent-memory:memory/Team", "bad-profile"),
    ],
)
def test_a_mistyped_source_is_never_an_empty_backup(memadmin, service, address, code):
    service.seed(SOURCE, notes(1))
    assert memadmin(*BACKUP, address, "backup.jsonl").code == code
    assert not list(Path().iterdir())


def test_a_restore_is_never_final(memadmin, service):
    service.seed(SOURCE, notes(4))
    memadmin(*BACKUP, TEAM, "backup.jsonl").expect(0)
    for _ in range(3):
        service.delete(SOURCE, service.id_of(SOURCE, notes(1)[0]))
        assert memadmin(*RESTORE, TEAM).expect(0).json["copied"] == 1
        assert service.contents(SOURCE) == notes(4)


def test_a_restore_resumes_after_an_outage(memadmin, service):
    service.seed(SOURCE, notes(10))
    memadmin(*BACKUP, TEAM, "backup.jsonl").expect(0)
    service.on("write", "lost-reply", after=3)
    service.on("list", "reset", profile="/new/", after=1, times=999)
    memadmin(*RESTORE, "agent-memory:memory/new").expect(5)
    service.calm()
    memadmin(*RESTORE, "agent-memory:memory/new").expect(0)
    assert service.contents("new") == notes(10)


def test_a_pat_alone_backs_up_and_restores_its_own_memories(memadmin, service, worker, monkeypatch):
    monkeypatch.delenv("CLOUDFLARE_API_TOKEN")
    lost, _ = service.seed(TARGET, ["no session", ("a session", "s1")])
    memadmin(*BACKUP, f"{worker}#READER", "backup.jsonl").expect(0)
    service.delete(TARGET, lost)

    refused = memadmin(*RESTORE, f"{worker}#READER").expect(3)
    assert "lacks the write permission" in refused.err
    assert not service.count("write")
    memadmin(*RESTORE, worker).expect(0)
    assert service.contents(TARGET) == ["a session", "no session"]


def test_one_profile_under_two_addresses_is_the_same_store(memadmin, service, worker):
    service.seed(TARGET, notes(2))
    for source in (f"agent-memory:memory/{TARGET}", f"{worker}#READER"):
        result = memadmin("store", "copy", source, worker, "--execute", "--json").expect(3)
        assert result.code == "same-store"
