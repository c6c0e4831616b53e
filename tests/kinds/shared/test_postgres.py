"""PostgreSQL as it is run: with search paths, limits, locks and rules about who may connect."""

import uuid
from pathlib import Path

import psycopg
import pytest

from memadmin.kinds.shared.postgres import _cause_of
from tests.support.postgres import PASSWORD
from tests.support.stores import load_opencode_sample, postgres, postgres_dump

BACKUP = ("store", "backup", "opencode:", "backup.jsonl", "--json")
IMPORT = ("store", "copy", "memory-tool:notes", "opencode:", "--merge", "--execute", "--json")
OPEN_TRANSACTIONS = """
SELECT count(*) FROM pg_stat_activity
WHERE datname = current_database() AND state = 'idle in transaction'
"""


@pytest.fixture
def url(database):
    url = database("OC_MEMORY_DATABASE_URL")
    load_opencode_sample(url)
    Path("notes").mkdir()
    Path("notes/new.md").write_text("a new note")
    return url


def test_the_table_is_the_one_that_the_servers_own_query_finds(memadmin, url):
    [(rows,)] = postgres(url, "SELECT count(*) FROM agent_memories")
    postgres(url, "CREATE SCHEMA memories; CREATE TABLE public.invoices ()")  # named as the role is

    saved = memadmin(*BACKUP).expect(0).json
    assert (saved["count"], saved["leftOut"][0]["name"]) == (rows, "invoices")
    assert "(schema public)" in memadmin(*IMPORT).expect(0).out

    assert postgres(url, "SELECT to_regclass('memories.agent_memories')") == [(None,)]
    assert postgres(url, "SELECT count(*) FROM public.agent_memories") == [(rows + 1,)]


@pytest.mark.parametrize(
    ("setup", "status", "cause"),
    [
        ("ALTER ROLE {role} CONNECTION LIMIT 0", 5, "limit on connections"),
        ("ALTER DATABASE {database} CONNECTION LIMIT 0", 5, "limit on connections"),
        ("REVOKE CONNECT ON DATABASE {database} FROM PUBLIC", 1, "may not connect to that"),
        ("ALTER ROLE {role} NOLOGIN", 1, "may not log in"),
        ("ALTER DATABASE {database} ALLOW_CONNECTIONS false", 1, "not currently accepting"),
        ("DROP ROLE {role}", 1, "no such user"),
        ("SELECT 1", 1, "lacks a privilege"),
    ],
)
def test_a_refusal_has_its_true_cause(
    memadmin, url, postgres_server, monkeypatch, setup, status, cause
):
    role = f"role_{uuid.uuid4().hex}"
    admin = postgres_server.url("postgres")
    postgres(admin, f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'")
    postgres(admin, setup.format(role=role, database=url.rpartition("/")[2]))
    monkeypatch.setenv("OC_MEMORY_DATABASE_URL", url.replace("//memories:", f"//{role}:"))
    result = memadmin(*BACKUP).expect(status)
    assert cause in result.json["error"]["message"]
    assert PASSWORD not in result.out + result.err


@pytest.mark.parametrize(
    ("ending", "status", "cause"),
    [
        ("password-SSL", 1, "no such database"),
        ("postgres?user=stranger", 1, "pg_hba.conf does not admit"),
        ("postgres?port=99999", 1, "not a PostgreSQL URL"),
        ("postgres?sslmode=strict", 1, "sslmode is not one"),
        ("postgres?channel_binding=require", 1, "cannot meet the URL's channel_binding"),
        ("postgres?require_auth=scram-sha-256", 1, "require_auth"),
        ("postgres?target_session_attrs=standby", 5, "target_session_attrs asks for"),
        ("postgres?connect_timeout=soon", 1, "one of the URL's parameters"),
        ("postgres?options=-cnonsense%3D1", 1, "it answered: unrecognized configuration"),
    ],
)
def test_a_mistake_in_the_url_has_its_true_cause(
    memadmin, postgres_server, monkeypatch, ending, status, cause
):
    monkeypatch.setenv("OC_MEMORY_DATABASE_URL", postgres_server.url(ending))
    assert cause in memadmin(*BACKUP).expect(status).json["error"]["message"]


@pytest.mark.parametrize(
    ("report", "cause"),
    [
        ('FATAL:  no pg_hba.conf entry for host "::1", user "a", SSL encryption', "pg_hba"),
        (
            'FATAL:  password authentication failed for user "a"\n'
            'FATAL:  no pg_hba.conf entry for host "::1", user "a", no encryption',
            "refused the password",
        ),
        ("SSL error: certificate verify failed", "certificate could not be verified"),
        ("SSL SYSCALL error: EOF detected", "unreachable"),
        ("FATAL:  the database system is starting up", "starting"),
        ("failed to resolve host 'a': Name or service not known", "cannot be resolved"),
    ],
)
def test_reports_from_servers_with_tls_or_in_trouble(report, cause):
    assert cause in _cause_of(report).explanation


def test_a_url_may_name_several_hosts_and_leave_out_a_port(
    memadmin, url, postgres_server, monkeypatch
):
    first = f"127.0.0.1:{postgres_server.port}"
    monkeypatch.setenv("OC_MEMORY_DATABASE_URL", url.replace(first, f"{first},127.0.0.1"))
    memadmin(*BACKUP).expect(0)


def test_a_tilde_in_the_urls_password_file_is_the_home_folder(memadmin, url, monkeypatch):
    Path.home().mkdir()
    (Path.home() / "pass").touch(mode=0o600)
    (Path.home() / "pass").write_text(f"*:*:*:*:{PASSWORD}\n")
    without_password = url.replace(f":{PASSWORD}", "")
    monkeypatch.setenv("OC_MEMORY_DATABASE_URL", f"{without_password}?passfile=~/pass")
    memadmin(*BACKUP).expect(0)


def test_a_read_only_database_is_named_as_such(memadmin, url, monkeypatch):
    read_only = f"{url}?options=-cdefault_transaction_read_only%3Don"
    monkeypatch.setenv("OC_MEMORY_DATABASE_URL", read_only)
    assert "is read-only" in memadmin(*IMPORT).expect(1).err


@pytest.mark.parametrize(("mode", "command"), [("ACCESS EXCLUSIVE", BACKUP), ("SHARE", IMPORT)])
def test_a_wait_for_a_lock_ends_at_the_timeout(memadmin, url, mode, command):
    before = postgres_dump(url)[0]
    with psycopg.connect(url) as other:
        other.execute("SET idle_in_transaction_session_timeout = '10s'")  # so that no test hangs
        other.execute(f"LOCK agent_memories IN {mode} MODE")
        assert memadmin(*command, "--timeout", "0.2").expect(5).code == "locked"
    assert postgres_dump(url)[0] == before
    memadmin(*command).expect(0)


@pytest.mark.parametrize("action", ["read", "write"])
def test_no_transaction_is_open_while_another_store_is_awaited(memadmin, url, service, action):
    service.seed("team", ["a remote note"])
    seen = []

    def look(_):
        with psycopg.connect(url, autocommit=True) as db:
            seen.extend(db.execute(OPEN_TRANSACTIONS))

    service.on(action, look, times=3)
    stores = ["opencode:", "agent-memory:memory/team"]
    if action == "read":
        stores.reverse()
    decisions = ("--merge", "--private", "skip", "--skip-unfit", "--settle", "0")
    memadmin("store", "copy", *stores, *decisions, "--execute").expect(0)
    assert set(seen) == {(0,)}
