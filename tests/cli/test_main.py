import json
import subprocess
import sys

import pytest

from tests.support.registries import MINT, PUSH, entry, secret_of
from tests.support.service import MIGRATE, PLAN, SOURCE, notes

PAT = secret_of("typed")
KEY = "Zq81" + "xK2" * 12


@pytest.mark.parametrize("arguments", [["--help"], list(PLAN)])
def test_help_and_an_offline_plan_import_nothing_heavy(arguments):
    script = f"import sys, memadmin.cli.main as m; m.main({arguments}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "click" in loaded
    heavy = {"httpx", "rich", "structlog", "jsonschema", "sqlite3", "filelock", "jinja2"}
    assert not heavy & set(loaded)


@pytest.mark.parametrize("secret", [PAT, KEY, "ab12" * 16])
@pytest.mark.parametrize(
    "command",
    [
        ["{}"],
        ["token", "verify", "{}"],
        ["token", "verify", "--secret={}"],
        ["token", "revoke", "{}"],
        ["token", "revoke", "--leaked", "{}"],
        ["registry", "validate", "{}"],
        ["store", "inspect", "{}"],
        [*MINT, "--id", "a", "--kind", "{}"],
    ],
)
def test_a_secret_typed_as_an_argument_is_not_echoed(memadmin, registry, command, secret):
    registry.write(entry("a"))
    result = memadmin(*(word.format(secret) for word in command), "--json")
    assert result.status
    assert secret not in result.out + result.err


@pytest.mark.parametrize(
    "url", ["postgresql://me:hunter2@localhost/db", "host=db password=hunter2"]
)
@pytest.mark.parametrize("kind", ["", "opencode:"])
def test_a_database_url_is_refused_as_an_argument(memadmin, kind, url):
    result = memadmin("store", "inspect", kind + url).expect(2)
    assert "hunter2" not in result.err


def test_a_usage_error_is_one_json_document(memadmin):
    error = memadmin("token", "list", "--nope", "--json").expect(2).json["error"]
    assert error.keys() == {"code", "message", "hint"}


def test_an_unforeseen_error_shows_no_traceback_or_message(memadmin, monkeypatch):
    monkeypatch.setattr("memadmin.base.profiles.current_name", lambda *_: {}["a memory's text"])
    result = memadmin("profile", "name", "--user-id", "ada").expect(1)
    assert "unexpected KeyError" in result.err
    assert "a memory's text" not in result.err


def test_users_text_cannot_drive_the_terminal(memadmin, registry):
    registry.write(entry("a", userId="[red]x\x1b[2J\x9b\u202ey"))
    assert r"[red]x\x1b[2J\x9b\u202ey" in memadmin.on_terminal("token", "list").out


def test_colour_is_for_a_terminal_without_no_color(memadmin, registry, monkeypatch):
    registry.write(entry("a"))
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "\x1b[" in memadmin.on_terminal("token", "list").out
    assert "\x1b[" not in memadmin("token", "list").out
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b[" not in memadmin.on_terminal("token", "list").out


def test_no_secret_or_memory_reaches_stderr_logs_or_files(memadmin, service, registry, tmp_path):
    verbose = ("-v", "--log-format", "json")
    service.seed(SOURCE, notes(5))
    service.on("write", "lost-reply")
    minted = memadmin(*verbose, *MINT, "--id", "a", "--create").expect(0)
    pat = minted.out
    results = [
        memadmin(*PUSH, "--first-push", "--execute", *verbose).expect(0),
        memadmin("token", "verify", *verbose, stdin=pat).expect(0),
        memadmin("token", "verify", "--server", service.sandbox.url, *verbose, stdin=pat).expect(0),
        memadmin("token", "verify", *verbose, stdin=f"{pat}\n{pat}").expect(2),
        memadmin("token", "revoke", "--leaked", *verbose, stdin=pat).expect(0),
        memadmin(*MIGRATE, "--report", "report.json", *verbose).expect(0),
        memadmin("journal", "show", *verbose).expect(0),
        memadmin("doctor", *verbose).expect(0),
    ]
    events = [json.loads(line) for line in results[5].err.splitlines() if line.startswith("{")]
    assert {"command", "reply", "no-reply"} <= {event["event"] for event in events}

    written = [p for p in tmp_path.rglob("*") if p.is_file() and "sandbox" not in p.name]
    assert {"journal.sqlite", "report.json", "registry.json"} <= {path.name for path in written}
    everything = minted.err + "".join(result.out + result.err for result in results)
    everything += "".join(path.read_bytes().decode("latin-1") for path in written)
    for secret in (pat.removeprefix("memory_pat_"), "sandbox-token", "private note", "not shown"):
        assert secret not in everything
    assert {path.stat().st_mode & 0o077 for path in written} == {0}


@pytest.mark.parametrize(
    ("command", "status"), [("token verify <&-", 2), ("registry validate - <&-", 1)]
)
def test_a_closed_stdin_is_empty_input(registry, command, status):
    script = f"{sys.executable} -m memadmin {command}"
    done = subprocess.run(["sh", "-c", script], capture_output=True, text=True)
    assert done.returncode == status
    assert "unexpected" not in done.stderr


@pytest.mark.parametrize(
    ("command", "status"),
    [("token list", 0), ("token list --json", 0), ("token revoke absent --json", 1)],
)
def test_a_closed_stdout_changes_no_status_and_shows_no_traceback(registry, command, status):
    registry.write(entry("a"))
    script = f"{sys.executable} -m memadmin {command} >&-"
    done = subprocess.run(["sh", "-c", script], capture_output=True, text=True)
    assert done.returncode == status
    assert "Traceback" not in done.stderr
