import socket
import sqlite3
from contextlib import closing
from datetime import datetime

import pytest

from memadmin.sandbox.behaviour import TOKEN, Behaviour
from memadmin.sandbox.server import Sandbox
from tests.support.commands import DATA
from tests.support.sandbox import account_client, call_tool, client

NAMESPACES = "/agent-memory/namespaces"
PROFILES = f"{NAMESPACES}/memory/profiles"


@pytest.fixture
def api(sandbox):
    with account_client(sandbox) as account:
        yield account


def names(reply):
    return [each["name"] for each in reply.json()["result"]]


def test_a_namespace_is_created_once_and_then_listed_and_used(api):
    assert api.get(f"{NAMESPACES}/a").status_code == 404
    made = api.post(NAMESPACES, json={"name": "a"})
    assert made.status_code == 201
    assert made.json()["result"].keys() == {"id", "name", "created_at", "updated_at"}
    for taken in ("a", "memory"):
        again = api.post(NAMESPACES, json={"name": taken})
        assert (again.status_code, again.json()["errors"][0]["code"]) == (409, 10008)
    for wrong in ("A", "a-", "a" * 33, None):
        assert api.post(NAMESPACES, json={"name": wrong}).status_code == 400
    first = api.get(NAMESPACES, params={"per_page": 1})
    rest = api.get(NAMESPACES, params={"cursor": first.json()["result_info"]["cursor"]})
    assert (names(first), names(rest)) == (["a"], ["memory"])
    assert api.post(f"{NAMESPACES}/a/profiles/p/remember", json={"content": "x"}).is_success


def test_a_released_database_keeps_its_memories_and_gains_namespaces(tmp_path):
    path = tmp_path / "old.sqlite"
    with closing(sqlite3.connect(path)) as db:
        db.executescript((DATA / "released/sandbox-v1.sql").read_text())
        before = db.execute("SELECT * FROM memories").fetchall()
    with Sandbox(path, Behaviour()) as sandbox, account_client(sandbox) as api:
        api.post(NAMESPACES, json={"name": "new"})
    with Sandbox(path, Behaviour()) as sandbox, account_client(sandbox) as api:
        assert names(api.get(NAMESPACES)) == ["memory", "new"]
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("SELECT * FROM memories").fetchall() == before != []


def test_deleting_a_session_takes_its_hidden_memories_too(api, service):
    [hidden, _] = service.seed("p", [("[fact:city] Oslo", "a/b"), ("gone", "a/b")])
    service.remember("p", "[fact:city] Lima")
    assert [api.delete(f"{PROFILES}/p/sessions/a%2Fb").status_code for _ in "12"] == [200, 200]
    assert service.contents("p") == ["[fact:city] Lima"]
    assert api.get(f"{PROFILES}/p/memories/{hidden}").status_code == 500


def test_deleting_a_profile_leaves_the_others(api, service):
    [gone] = service.seed("p", ["gone"])
    service.seed("q", ["kept"])
    assert api.delete(f"{PROFILES}/p").json()["success"]
    assert (names(api.get(PROFILES)), service.contents("q")) == (["q"], ["kept"])
    assert api.get(f"{PROFILES}/p/memories/{gone}").status_code == 500


@pytest.mark.parametrize(
    ("method", "path", "size", "status"),
    [
        ("PURGE", PROFILES, 0, 405),
        ("POST", "/workers/scripts/memory-server/secrets", 0, 405),
        ("GET", f"{PROFILES}/p/memories?type=note", 0, 400),
        ("POST", f"{PROFILES}/p/remember", (1 << 20) + 1, 413),
    ],
)
def test_a_wrong_request_gets_a_json_error(api, method, path, size, status):
    reply = api.request(method, path, content=b" " * size)
    assert (reply.status_code, reply.json()["success"]) == (status, False)


def test_a_huge_body_is_refused_without_being_read(sandbox):
    head = f"POST /client/v4 HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: {1 << 40}"
    with socket.create_connection(sandbox.server_address, timeout=5) as connection:
        connection.sendall(f"{head}\r\n\r\n".encode())
        with connection.makefile("rb") as reply:
            assert reply.read().startswith(b"HTTP/1.1 413")


def test_a_reply_to_head_has_no_body_to_confuse_the_next_one(sandbox):
    with client(sandbox.url) as anonymous:
        assert anonymous.head("/healthz").status_code == 200
        assert anonymous.get("/healthz").json()["ok"]


def test_a_clock_step_rounds_the_times_of_writes_down(sandbox, owner):
    sandbox.behaviour.clock_step = 3600
    old = call_tool(owner, "memory_add", content="[fact:city] Oslo")
    new = call_tool(owner, "memory_add", content="[fact:city] Lima")
    assert old["createdAt"].endswith(":00:00.000Z")
    assert datetime.fromisoformat(new["createdAt"]) <= sandbox.behaviour.now()
    assert call_tool(owner, "memory_get", id=old["id"])["updatedAt"] == new["createdAt"]
