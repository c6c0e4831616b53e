"""Credentials, archives, saved plans and the end of a migration answer as the release did.

See support/released.py.
"""

from pathlib import Path

import pytest

from tests.support.folders import put
from tests.support.manifests import write_manifest
from tests.support.registries import MINT, PAST, digest_of, entry, secret_of
from tests.support.released import Interface
from tests.support.service import MIGRATE, PLAN, QUICK, SOURCE, notes

SCRIPT = ("--script", "memory-server")
DELIVER = ("--deliver", "dd of=secret status=none")


@pytest.fixture
def interface(memadmin, monkeypatch):
    return Interface(memadmin, monkeypatch, "interface-commands.json")


@pytest.fixture
def check(interface):
    return interface.check


def test_tokens(check, registry):
    check("token list, no registry", "token", "list")
    check("token mint", *MINT, "--id", "laptop", "--create", *DELIVER)
    check("token mint, id taken", *MINT, "--id", "laptop", *DELIVER)
    known = ("--id", "known", "--kind", "pat", "--digest", digest_of(secret_of("known")))
    check("token add", "token", "add", *MINT[2:], *known)
    check("token list", "token", "list")
    check(
        "token rotate", "token", "rotate", "laptop", "--overlap", "1d", "--expires", "90d", *DELIVER
    )
    check("token revoke", "token", "revoke", "known")
    check("token revoke, no such id", "token", "revoke", "absent")
    check("registry log", "registry", "log")


def test_registries(check, registry):
    Path("before.json").write_bytes(
        registry.write(entry("live", 2), entry("over", 2, expiresAt=PAST), version=2)
    )
    check("registry validate", "registry", "validate")
    check("registry upgrade", "registry", "upgrade")
    check("registry prune", "registry", "prune")
    check("registry diff", "registry", "diff", "before.json", "--exit-code")
    registry.path.write_text("{}")
    check("registry validate, invalid", "registry", "validate")


def test_pushes(check, registry, sandbox):
    registry.write(entry("live", 2), version=2)
    push = ("registry", "push", *SCRIPT, "--first-push")
    check("registry push plan", *push)
    check("registry push", *push, "--execute")
    check("registry status", "registry", "status", *SCRIPT)
    registry.write(entry("live", 2), entry("new", 2), version=2)
    check("registry status, not pushed", "registry", "status", *SCRIPT)
    check("registry push again", "registry", "push", *SCRIPT, "--execute")


def test_profiles_and_the_end_of_a_migration(check, interface, service):
    service.seed(SOURCE, notes(2))
    write_manifest("ada,team")
    check("profile name", "profile", "name", "--user-id", "ada", "--logical-scope", "team")
    check("profile list", "profile", "list")
    check("migrate discover", "migrate", "discover")
    check("migrate status, not begun", "migrate", "status", "manifest.csv")
    interface.run(*MIGRATE).expect(0)
    check("migrate status", "migrate", "status", "manifest.csv")
    undo, retire = (("migrate", name, *PLAN[2:], *QUICK) for name in ("undo", "retire"))
    check("migrate undo plan", *undo)
    check("migrate undo", *undo, "--execute")
    interface.run(*MIGRATE, "--reopen").expect(0)
    check("migrate retire plan", *retire)
    execute = ("--execute", "--backup", "legacy.jsonl")
    check("migrate retire, not confirmed", *retire, *execute)
    check("migrate retire", *retire, *execute, "--confirm-profile", SOURCE)


def test_archives(check, interface, monkeypatch):
    put("notes", "bees=Hives")
    Path("backups").mkdir()
    check("backup into a folder", "store", "backup", "memory-tool:notes", "backups")
    put("notes", "bees=Hives tea=Oolong")
    interface.run("store", "backup", "memory-tool:notes", "backups").expect(0)
    check("archive list", "archive", "list", "backups")
    check("archive verify", "archive", "verify", "backups")
    check("archive prune plan", "archive", "prune", "backups", "--keep-last", "1")
    check("archive prune", "archive", "prune", "backups", "--keep-last", "1", "--execute")
    [archive] = Path("backups").glob("*.jsonl")
    archive.write_bytes(archive.read_bytes()[:-20])
    check("archive verify, damaged", "archive", "verify", "backups")


def test_saved_plans(check):
    put("notes", "bees=Hives")
    sync = ("store", "sync", "memory-tool:notes", "memory-tool:copy")
    check("save a plan", *sync, "--save-plan", "plan.json")
    check("plan show", "plan", "show", "plan.json")
    check("plan apply, only looking", "plan", "apply", "plan.json")
    put("notes", "bees=Hives tea=Oolong")
    check("plan apply, stale", "plan", "apply", "plan.json", "--execute")
    put("notes", "bees=Hives")
    check("plan apply", "plan", "apply", "plan.json", "--execute")
