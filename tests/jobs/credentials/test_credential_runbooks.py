import json
import os
import re
import subprocess
import sys
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import yaml

from memadmin.base.times import iso
from tests.support.commands import ROOT, Result
from tests.support.registries import (
    PAST,
    RegistryFile,
    deployed_text,
    digest_of,
    entry,
    secret_of,
    text_of,
)
from tests.support.runbooks import run_runbook

OWNER = "auth0|64f1c2"


def deployed(sandbox):
    return {each["id"]: each for each in json.loads(deployed_text(sandbox))["keys"]}


def shell(commands, **variables):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path} | variables
    done = subprocess.run(
        ["bash", "-ec", commands], env=environment, capture_output=True, text=True
    )
    return Result(done.returncode, done.stdout, done.stderr).expect(0).out


@pytest.fixture
def production(memadmin, sandbox, monkeypatch):
    """Writes that environment to the settings file, and pushes its first registry."""
    monkeypatch.setenv("MEMADMIN_CONFIG", "config.toml")
    Path("config.toml").write_text(
        "[env.production]\nscript = 'memory-server'\nregistry = 'production.json'\n"
        f"account-id = '{sandbox.variables['CLOUDFLARE_ACCOUNT_ID']}'\n"
        f"api-base-url = '{sandbox.url}/client/v4'\nserver-url = '{sandbox.url}'\n"
    )

    def push(*entries):
        RegistryFile("production.json").write(*entries)
        memadmin("registry", "push", "--env", "production", "--first-push", "--execute").expect(0)

    return push


def test_provision_a_credential(sandbox):
    run_runbook("provision-a-credential.md")
    assert deployed(sandbox)["build-agent"]["permissions"] == ["read", "write"]


@pytest.mark.usefixtures("password_store")
def test_rotate_a_credential(memadmin, sandbox, production):
    soon, missed = (iso(datetime.now(UTC) + timedelta(days=days)) for days in (5, -5))
    production(
        entry("build-agent"),
        entry("due", expiresAt=soon),
        entry("left", expiresAt=soon, disabledAt=PAST),
        entry("missed", expiresAt=missed),
    )
    run_runbook("rotate-a-credential.md")
    assert list(deployed(sandbox))[3:] == ["build-agent.r2", "missed.r2", "due.r2"]
    for secret in (secret_of("due"), shell("pass show memory/due")):
        memadmin("token", "verify", "--server", stdin=secret).expect(0)


@pytest.mark.usefixtures("password_store")
def test_revoke_a_credential(sandbox, production, monkeypatch):
    production(entry("laptop"), entry("monitor"), entry("cron", userId="auth0|9b07d4"))
    shell(f"printf {secret_of('monitor')} | pass insert -m memory/monitor")
    monkeypatch.setenv("LEAKED", secret_of("laptop"))
    run_runbook("revoke-a-credential.md")
    working = [name for name, key in deployed(sandbox).items() if "disabledAt" not in key]
    assert working == ["monitor", "laptop.r2"]


@pytest.mark.usefixtures("password_store")
def test_share_a_registry(sandbox, tmp_path):
    """An operator sets up, a new runner rotates, and the operator's next push must catch up."""
    page = (ROOT / "runbooks/share-a-registry.md").read_text(encoding="utf-8")
    job = yaml.safe_load(page.split("```yaml")[1].split("```")[0])["jobs"]["rotate"]
    _checkout, _install, *steps = job["steps"]
    given = {
        "github.workspace": str(tmp_path / "runner"),
        "secrets.GPG_KEYS": shell("gpg --armor --export-secret-keys"),
        "secrets.CLOUDFLARE_API_TOKEN": sandbox.variables["CLOUDFLARE_API_TOKEN"],
    }
    with tempfile.TemporaryDirectory() as keyring:
        on_a_runner = [f"git clone {tmp_path}/origin {tmp_path}/runner"]
        for step in steps:
            variables = job["env"] | step["env"] | {"GNUPGHOME": keyring, "HOME": keyring}
            filled = (
                f"{name}='{re.sub(r'[$]{{ (.*) }}', lambda found: given[found[1]], value)}'"
                for name, value in variables.items()
            )
            (script := tmp_path / f"{step['name']}.sh").write_text(step["run"])
            command = f"env -i PATH=\"$PATH\" {' '.join(filled)} bash -e '{script}'"
            on_a_runner.append(f"(cd {tmp_path}/runner; {command})")
        meanwhile = (
            "\n".join(on_a_runner)
            + f"""
            memadmin token mint --id importer --user-id '{OWNER}' --permissions read \
              --expires 90d --deliver 'pass insert -m clients/importer'
            git add -A; git commit -m 'Add importer'
            memadmin registry push --execute || echo "exit $?"
        """
        )
        before = f"""
            trap 'GNUPGHOME={keyring} gpgconf --kill all' EXIT
            git init --bare {tmp_path}/origin; git clone {tmp_path}/origin .
            git config user.name ops; git config user.email ops@example.com
            PASSWORD_STORE_DIR="$PWD/secrets" pass init throwaway
        """
        catch_up = "git pull --no-rebase"
        printed = run_runbook(
            "share-a-registry.md", before=before, typed={catch_up: f"{meanwhile}\n{catch_up}"}
        )
    assert "exit 3" in printed.out
    assert list(deployed(sandbox)) == ["build-agent", "build-agent.r2", "importer"]
    stored = shell("pass show clients/build-agent", PASSWORD_STORE_DIR=f"{Path.cwd()}/secrets")
    assert digest_of(stored) == deployed(sandbox)["build-agent.r2"]["digest"]


def test_answer_an_auditor(memadmin, sandbox, registry):
    push = ("registry", "push", "--script", "memory-server", "--first-push", "--execute")
    mint = ("token", "mint", "--user-id", OWNER, "--permissions", "write", "--expires", "9d")
    for command in (
        (*mint, "--id", "laptop", "--create"),
        (*mint, "--id", "ci"),
        push,
        ("token", "revoke", "laptop", "--reason", "stolen"),
        ("registry", "prune"),
        push,
    ):
        memadmin(*command).expect(0)
    printed = run_runbook("answer-an-auditor.md").out
    assert f"laptop (revoked): pat for {OWNER}; no scope; write\n  worked from" in printed
    assert f"reason: stolen\n  revoked laptop: pat for {OWNER}; no scope; write" in printed
    assert len(json.loads(Path("last-quarter.json").read_bytes())["events"]) == 6


@pytest.mark.parametrize("version", [1, 2])
def test_adopt_or_upgrade_a_registry(sandbox, monkeypatch, version):
    text = text_of(entry("old", version), version=version)
    sandbox.database.put_secret("memory-server", "MEMORY_API_KEY_REGISTRY", text)
    Path("deployed.json").write_text(text)
    monkeypatch.setenv("MEMORY_API_KEY", secret_of("old", "api-key"))
    run_runbook("adopt-or-upgrade-a-registry.md")
    assert json.loads(Path("registry.json").read_bytes())["version"] == 3
    assert list(deployed(sandbox)) == ["importer"]
