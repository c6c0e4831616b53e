"""--quiet leaves out reports, and never a warning, an error or something that was asked for."""

import shlex
from pathlib import Path

import pytest

from memadmin.cli.shared import quiet
from tests.support.commands import all_commands
from tests.support.registries import MINT, entry, secret_of
from tests.support.service import SOURCE, notes

SILENT, PRINTS = "silent", "prints"
NEW_TOKEN = "--id b --user-id u --permissions read --expires 1d"
OWNER = "--owner-sub ada --logical-scope team"
MIGRATED = f"migrate legacy-scope {OWNER} --execute --confirm-exclusive-owner ada"
PUSH = "registry push --script memory-server --first-push --execute"
COPY = "store copy memory-tool:notes memory-tool:copy --execute"
BACKUP = "store backup memory-tool:notes backups/"

# What each command does under --quiet, its arguments, and the commands that must run before it.
CASES = {
    "token mint": (PRINTS, NEW_TOKEN),
    "token add": (SILENT, f"{NEW_TOKEN} --kind pat --digest sha256:{'0' * 64}"),
    "token list": (PRINTS, ""),
    "token verify": (SILENT, ""),
    "token rotate": (PRINTS, "a --overlap 1h --expires 1d"),
    "token revoke": (SILENT, "a"),
    "registry validate": (SILENT, ""),
    "registry emit": (PRINTS, ""),
    "registry upgrade": (SILENT, ""),
    "registry prune": (SILENT, ""),
    "registry diff": (PRINTS, "registry.json"),
    "registry push": (SILENT, "--script memory-server --first-push --execute"),
    "registry status": (SILENT, "--script memory-server", PUSH),
    "registry log": (PRINTS, ""),
    "profile name": (PRINTS, "--user-id ada"),
    "profile list": (PRINTS, ""),
    "migrate discover": (PRINTS, ""),
    "migrate audit": (SILENT, "manifest.csv"),
    "migrate legacy-scope": (SILENT, MIGRATED.partition("legacy-scope")[2]),
    "migrate batch": (SILENT, "manifest.csv --execute --confirm-plan DIGEST"),
    "migrate status": (SILENT, "manifest.csv", MIGRATED),
    "migrate undo": (SILENT, f"{OWNER} --execute", MIGRATED),
    "migrate retire": (
        SILENT,
        f"{OWNER} --execute --backup old.jsonl --confirm-profile {SOURCE} --settle 0",
        MIGRATED,
    ),
    "plan show": (PRINTS, "plan.json", COPY.replace("--execute", "--save-plan plan.json")),
    "plan apply": (
        SILENT,
        "plan.json --execute --confirm-plan DIGEST",
        COPY.replace("--execute", "--save-plan plan.json"),
    ),
    "store find": (PRINTS, ""),
    "store list": (PRINTS, "memory-tool:notes"),
    "store log": (PRINTS, "backups", BACKUP),
    "store dedupe": (SILENT, "memory-tool:notes --execute"),
    "store inspect": (PRINTS, "memory-tool:notes"),
    "store copy": (SILENT, "memory-tool:notes memory-tool:copy --execute"),
    "store diff": (SILENT, "memory-tool:notes memory-tool:copy", COPY),
    "store sync": (SILENT, "memory-tool:notes memory-tool:copy --execute"),
    "store backup": (SILENT, "memory-tool:notes backups/"),
    "store search": (PRINTS, "tea memory-tool:notes"),
    "store show": (PRINTS, "memory-tool:notes a.md"),
    "store erase": (SILENT, "memory-tool:notes --match likes --execute --confirm-count 1"),
    "store restore": (SILENT, "backups/ memory-tool:copy --execute", BACKUP),
    "store undo": (SILENT, "memory-tool:notes memory-tool:copy --execute", COPY),
    "archive list": (PRINTS, "backups", BACKUP),
    "archive verify": (SILENT, "backups", BACKUP),
    "archive prune": (SILENT, "backups --keep-last 1 --execute", BACKUP),
    "archive reseal": (SILENT, "backups --new-passphrase-file new.txt --execute", BACKUP),
    "journal list": (PRINTS, "", COPY),
    "journal show": (PRINTS, "", COPY),
    "sandbox seed": (SILENT, "team --count 1"),
    "doctor": (SILENT, ""),
}
TOO_SLOW_TO_RUN = {"demo", "sandbox serve"}  # what they print is their purpose


@pytest.fixture(autouse=True)
def files(registry, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    registry.write(entry("a"))
    Path("notes").mkdir()
    Path("notes/a.md").write_text("likes tea")
    Path("new.txt").write_text("a long new passphrase")
    Path("manifest.csv").write_text("owner_sub,logical_scope\nada,team\n")


def test_every_command_has_been_decided():
    assert CASES.keys() | TOO_SLOW_TO_RUN == all_commands().keys()
    assert quiet._COMMANDS_THAT_REPORT.issubset(CASES)


@pytest.mark.parametrize("name", CASES)
def test_what_each_command_prints(memadmin, request, name):
    expected, arguments, *before = CASES[name]
    if name.startswith(("migrate", "profile list", "sandbox", "doctor")) or "script" in arguments:
        request.getfixturevalue("service").seed(SOURCE, notes(1))
    for command in before:
        memadmin(*shlex.split(command)).expect(0)
    if name == "migrate batch":
        digest = memadmin("migrate", "audit", "manifest.csv", "--json").json["planDigest"]
        arguments = arguments.replace("DIGEST", digest)
    if name == "plan apply":
        digest = memadmin("plan", "apply", "plan.json", "--json").json["savedPlanDigest"]
        arguments = arguments.replace("DIGEST", digest)
    result = memadmin(*shlex.split(f"{name} {arguments} --quiet"), stdin=secret_of("a")).expect(0)
    assert bool(result.out) == (expected == PRINTS)
    assert [line for line in result.err.splitlines() if not line.startswith(("warning", " "))] == []


@pytest.mark.parametrize("position", [0, 1, 2, 5])
def test_quiet_can_stand_before_or_after_the_name(memadmin, position):
    arguments = shlex.split(COPY)
    arguments.insert(position, "-q")
    result = memadmin(*arguments).expect(0)
    assert result.out + result.err == ""
    assert Path("copy/a.md").exists()


def test_a_minted_secret_is_printed_whole(memadmin):
    secret = memadmin(*MINT, "--id", "b", "--quiet").expect(0).out
    memadmin("token", "verify", stdin=secret).expect(0)


def test_json_and_an_archive_on_stdout_are_kept(memadmin):
    assert memadmin(*shlex.split(COPY), "-q", "--json").expect(0).json["copied"] == 1
    piped = memadmin("store", "backup", "memory-tool:notes", "-", "-q").expect(0)
    assert piped.err == ""
    memadmin("store", "diff", "archive:-", "memory-tool:notes", stdin=piped.out).expect(0)


def test_a_plan_is_printed_so_that_a_missing_execute_is_noticed(memadmin):
    assert "--execute" in memadmin(*shlex.split(COPY)[:-1], "-q").expect(0).out


def test_a_failure_brings_the_report_that_explains_it(memadmin):
    Path("other").mkdir()
    result = memadmin("store", "diff", "memory-tool:notes", "memory-tool:other", "-q").expect(1)
    assert result.out == ""
    assert "a.md" in result.err


def test_a_warning_from_inside_a_job_is_kept(memadmin):
    Path("notes/key.md").write_text(secret_of("leaked"))
    result = memadmin(*shlex.split(COPY), "--secrets", "warn", "-q").expect(0)
    assert result.err.startswith("warning: ")
    assert "key.md" in result.err


def test_a_warning_in_a_report_is_kept(memadmin, registry):
    registry.write(entry("a", userId="a\u200bda"))
    result = memadmin("registry", "validate", "-q").expect(0)
    assert (result.out, result.err[:9]) == ("", "warning: ")


def test_a_batch_still_says_what_it_left_behind(memadmin, service):
    service.seed(SOURCE, [("hers", "laptop"), ("nobody's", "kiosk")])
    Path("manifest.csv").write_text("owner_sub,logical_scope,only_sessions\nada,team,laptop\n")
    batch = ("migrate", "batch", "manifest.csv")
    digest = memadmin(*batch, "--json").json["planDigest"]
    result = memadmin(*batch, "--execute", "--confirm-plan", digest, "-q").expect(0)
    assert (result.out, result.err) == ("", "Left behind in team: 1 memory that no row claims\n")
