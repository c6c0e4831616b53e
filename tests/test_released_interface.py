"""A program written against the first release keeps working. See support/released.py."""

import csv
import re
import signal
import threading
from pathlib import Path

import pytest

from memadmin.sandbox.calls import Answer
from tests.support.commands import DATA, finish
from tests.support.manifests import write_manifest
from tests.support.released import Interface
from tests.support.service import MIGRATE, PLAN, QUICK, SOURCE, TARGET, notes
from tests.support.stores import sample

TEAM = "agent-memory:memory/team"
OLD, NEW = "[fact:city] Lives in Lyon", "[fact:city] Lives in Porto"


def commands_and_options(help_text):
    """Map each command and option in a help page to what it takes."""
    found = {}
    for line in re.split(r"\n\n\S.*:\n", help_text, maxsplit=1)[1].splitlines():  # from a heading
        if option := re.match(r"  (-[\w-]+(?:(?:, | / )-[\w-]+)*)(?: (\S+))?", line):
            choices = re.findall(r"(?<=[\[|])[a-z-]+(?=[\]|])", option[2] or "")
            for name in re.findall(r"-[\w-]+", option[1]):
                found[name] = "value" if option[2] else "flag"
                found |= {f"{name}={choice}": "choice" for choice in choices}
        elif command := re.match(r"  ([a-z][\w-]*)(  |$)", line):
            found[command[1]] = "command"
    return found


@pytest.fixture
def interface(memadmin, monkeypatch):
    return Interface(memadmin, monkeypatch, "interface.json")


@pytest.fixture
def check(interface):
    return interface.check


def test_commands_and_options(interface):
    commands = [()]
    for command in commands:
        case = " ".join(("help", *command))
        is_group = "command" in interface.released[case].values()
        page = interface.run(*command, "-h" if is_group else "--help-all").expect(0).out
        interface.compare(case, commands_and_options(page))
        below = [name for name, kind in interface.released[case].items() if kind == "command"]
        commands += [(*command, name) for name in below]
    assert ("journal", "show") in commands


def test_a_migration_and_its_journal(check, service):
    report = ("--report", "report.json")
    check("journal list, empty", "journal", "list")
    check("journal show, no job", "journal", "show")
    first, *_ = service.seed(SOURCE, notes(3))
    check("legacy plan", *PLAN, *report)
    check("legacy plan, personal", *PLAN[:4], "--personal", "--application", "app")
    check("legacy precopy", *MIGRATE, "--precopy")
    check("journal show, precopied", "journal", "show")
    service.delete(SOURCE, first)
    check("legacy stale", *MIGRATE, *report)
    check("legacy pruned", *MIGRATE, "--prune", "--verify", "full", *report)
    check("legacy again", *MIGRATE, *report)
    check("journal show, verified", "journal", "show", TARGET)
    service.seed(SOURCE, ["later"])
    check("legacy changed since verified", *MIGRATE)
    check("legacy reopened", *MIGRATE, "--reopen")
    check("legacy claimed", *("bo" if word == "ada" else word for word in MIGRATE))
    check("copy to a folder", "store", "copy", TEAM, "memory-tool:notes", "--execute", *QUICK)
    check("journal show, copy", "journal", "show", "notes")
    check("journal show, several", "journal", "show")


def test_a_list_of_jobs(check, interface, service, tmp_path):
    service.seed(SOURCE, notes(1))
    interface.run(*MIGRATE).expect(0)
    interface.run("store", "copy", TEAM, "memory-tool:notes", "--execute").expect(0)
    check("journal list", "journal", "list")
    (tmp_path / "state" / "journal.key").unlink()
    check("journal list, damaged", "journal", "list")
    check("legacy, damaged journal", *MIGRATE)


def test_refused_migrations(check, service, monkeypatch):
    check("legacy usage", *PLAN, "--personal")
    check("legacy not confirmed", *PLAN, "--execute")
    check("legacy empty source", *MIGRATE)
    service.seed(SOURCE, notes(2))
    service.seed(TARGET, ["the owner's"])
    check("legacy unrelated", *MIGRATE, "--report", "report.json")
    check("legacy merged", *MIGRATE, "--merge")
    check("legacy no namespace", *MIGRATE, "--namespace", "other")
    monkeypatch.setenv("CLOUDFLARE_API_TOKEN", "stale")
    check("legacy unauthorized", *MIGRATE, "--reopen")


def test_hidden_memories(check, service):
    service.seed(SOURCE, [OLD, NEW])
    check("legacy superseded", *MIGRATE, "--report", "report.json")
    check("legacy accepted", *MIGRATE, "--accept-superseded")
    service.seed("other", [OLD, NEW])
    service.seed("third", ["[fact:city] Lives in Turku"])
    merge = ("agent-memory:memory/third", "agent-memory:memory/other", "--merge", "--execute")
    check("copy hides the target's own", "store", "copy", *merge, *QUICK)


@pytest.mark.parametrize(
    ("case", "action", "effect", "times"),
    [
        ("rejected", "write", lambda _: Answer(400, {"success": False}), 1),
        ("altered", "write", "altered-echo", 1),
        ("broken listing", "list", "repeated-cursor", 999),
        ("outage", "write", "bad-gateway", 999),
        ("rate limited", "write", lambda _: Answer(429, {}, {"retry-after": "0"}), 999),
    ],
)
def test_failed_migrations(check, service, case, action, effect, times):
    service.seed(SOURCE, notes(2))
    service.on(action, effect, times=times)
    check(f"legacy {case}", *MIGRATE, "--timeout", "0.5", "--report", "report.json")


@pytest.mark.parametrize(("case", "profile"), [("source", SOURCE), ("target", TARGET)])
def test_a_change_during_a_migration(check, service, case, profile):
    service.seed(SOURCE, notes(2))
    service.on("write", lambda _: service.seed(profile, ["meanwhile"]))
    check(f"legacy {case} changed", *MIGRATE)


def test_a_locked_and_then_interrupted_migration(interface, memadmin, service):
    service.seed(SOURCE, notes(20))
    service.behaviour.write_latency = 0.1
    writing, may_go_on = threading.Event(), threading.Event()
    service.on("write", lambda _: writing.set() or may_go_on.wait(30))
    process = memadmin.start(*MIGRATE, "--concurrency", "1", "--timeout", "30")
    assert writing.wait(30)
    second = interface.run(*MIGRATE)
    process.send_signal(signal.SIGINT)
    may_go_on.set()
    interface.check_result("legacy interrupted", finish(process))
    interface.check_result("legacy locked", second)


def test_audits_and_batches(check, interface, service):
    audit, batch = (("migrate", name, "manifest.csv", *QUICK[2:]) for name in ("audit", "batch"))
    report = ("--report", "report.json")
    check("audit, no manifest", *audit)
    Path("manifest.csv").write_text("name\nada")
    check("audit, bad manifest", *audit)
    for profile in (SOURCE, "unclaimed"):
        service.seed(profile, notes(2))

    write_manifest("ada,team")
    check("audit", *audit, *report)
    digest = check("batch plan", *batch)["planDigest"]
    check("batch plan, online", *batch, "--online")
    execute = (*batch, "--execute", *QUICK, "--confirm-plan")
    check("batch not confirmed", *batch, "--execute")
    check("batch no such owner", *execute, digest, "--only", "bo")
    check("batch", *execute, digest, *report)

    write_manifest("ada,team", "ada,team", "bo,empty", "cy,shared", "di,shared", "ed,,true,app")
    check("batch stale plan", *execute, digest, "--skip-blocked")
    digest = check("audit, blocked", *audit)["planDigest"]
    check("audit, online", *audit, "--online", *report)
    check("batch plan, blocked", *batch)
    check("batch blocked", *execute, digest)
    check("batch incomplete", *execute, digest, "--skip-blocked", *report)
    check("batch wave", *execute, digest, "--skip-blocked", "--only", "ada", "--report", "r.csv")
    with Path("r.csv").open(encoding="utf-8-sig", newline="") as file:
        interface.compare("report columns", {n: i for i, n in enumerate(next(csv.reader(file)))})
    write_manifest("ada,team", "bo,ada")
    check("audit, warning", *audit)
    check("audit, report over a file", *audit, "--report", "manifest.csv")


def test_copies_between_kinds(check, service):
    for name in ("monok", "memories", "memedge.sqlite"):
        sample(name)
    copy = ("store", "copy", *QUICK)
    check("copy plan, private", *copy, "monok:monok/1", TEAM)
    check("copy plan, unfit", *copy, "memory-tool:memories", TEAM)
    check("copy plan, Memedge", *copy, "memedge:memedge.sqlite", "monok:new", "--private=skip")
    check("copy refused, unfit", *copy, "memory-tool:memories", TEAM, "--execute")
    check("copy", *copy, "monok:monok/1", TEAM, "--execute", "--private=skip", "--skip-unfit")
    # CHANGELOG.md asks for --private within one kind too.
    folders = (*copy, "memory-tool:memories", "memory-tool:new-folder", "--private=include")
    check("copy plan, folders", *folders)
    check("copy, folders", *folders, "--execute")
    check("copy again, folders", *folders, "--execute")
    Path("memories/preferences.md").write_text("Edited since the copy")
    check("copy, edited file", *folders, "--execute")
    check("copy, unrelated", *copy, TEAM, "memory-tool:memories", "--execute")
    check("copy, same store", *copy, TEAM, TEAM)
    check("copy, nested", *copy, "memory-tool:memories", "memory-tool:memories/inner")
    check("copy, bad address", *copy, "nowhere:x", TEAM)
    check("copy, no source", *copy, "memory-tool:absent", TEAM)
    check("copy, empty source", *copy, "agent-memory:memory/empty", TEAM)


def test_backups_and_restores(check, service, monkeypatch):
    service.seed(SOURCE, notes(2))
    service.seed("other", notes(1))
    backup, restore = ("store", "backup"), ("store", "restore", *QUICK)
    check("backup", *backup, TEAM, "first.jsonl")
    check("backup since", *backup, TEAM, "second.jsonl", "--since", "first.jsonl")
    check("backup, file exists", *backup, TEAM, "first.jsonl")
    check("backup, no folder", *backup, TEAM, "absent/first.jsonl")
    check("backup, namespace", *backup, "agent-memory:memory", "all.jsonl")
    check("restore plan", *restore, "first.jsonl", "agent-memory:memory/new")
    check("restore", *restore, "first.jsonl", "agent-memory:memory/new", "--execute")
    check("restore, unrelated", *restore, "all.jsonl", TEAM, "--profile", "other")
    check("restore, which profile", *restore, "all.jsonl", TEAM)
    expiring = DATA / "released" / "archive-v1-expired.jsonl"
    check("restore plan, expired", *restore, expiring, "memory-tool:new", "--private=skip")
    check("diff, expired", "store", "diff", f"archive:{expiring}", TEAM)
    check("inspect archive", "store", "inspect", "archive:all.jsonl")
    Path("cut.jsonl").write_bytes(Path("first.jsonl").read_bytes()[:-20])
    check("restore, damaged", *restore, "cut.jsonl", "memory-tool:new", "--execute")
    check("inspect, damaged", "store", "inspect", "archive:cut.jsonl")

    (sample("memories") / "link.md").symlink_to("preferences.md")
    monkeypatch.setenv("MEMADMIN_PASSPHRASE", "a long enough passphrase")
    check("backup, sealed", *backup, "memory-tool:memories", "sealed", "--seal")
    monkeypatch.setenv("MEMADMIN_PASSPHRASE", "another long passphrase")
    check("restore, wrong passphrase", *restore, "sealed", "memory-tool:new")


def test_inspections_and_differences(check, service):
    for name in ("monok", "memories", "memedge.sqlite"):
        sample(name)
    Path("memories/link.md").symlink_to("preferences.md")
    service.seed(SOURCE, ["twice", "twice", ("in a session", "monday")])
    service.seed("other", ["twice", "only here"])
    for address in ("monok:monok/1", "memory-tool:memories", "memedge:memedge.sqlite"):
        check(f"inspect {address}", "store", "inspect", address)
    check("inspect profile", "store", "inspect", TEAM, "--deep")
    check("inspect namespace", "store", "inspect", "agent-memory:memory")
    check("inspect, empty", "store", "inspect", "agent-memory:memory/empty")
    check("inspect, no store", "store", "inspect", "memedge:absent")
    check("diff, same", "store", "diff", TEAM, TEAM)
    check("diff, profiles", "store", "diff", TEAM, "agent-memory:memory/other")
    check("diff, kinds", "store", "diff", "memory-tool:memories", "memedge:memedge.sqlite")
    check("diff, no store", "store", "diff", TEAM, "memory-tool:absent")
