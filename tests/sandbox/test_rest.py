"""The Worker's REST routes, its open routes, and the releases that the sandbox imitates."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from memadmin.base.profiles import current_name
from memadmin.base.times import iso
from tests.support.registries import entry, text_of
from tests.support.sandbox import call_tool, client
from tests.support.service import TARGET


def push(sandbox, *entries, version=3):
    text = text_of(*entries, version=version)
    sandbox.database.put_secret("memory-server", "MEMORY_API_KEY_REGISTRY", text)


def test_each_route_gives_what_its_tool_gives(reader, service):
    service.seed(TARGET, ["green tea", ("black tea", "s")])
    for path, tool, arguments in [
        ("/api/stats", "memory_stats", {}),
        ("/api/summary?sessionId=s", "memory_summary", {"sessionId": "s"}),
        ("/api/search?q=green", "memory_search", {"query": "green"}),
        ("/api/memories?sessionId=s", "memory_list", {"sessionId": "s"}),
        ("/api/memories?session_id=s&type=", "memory_list", {}),
    ]:
        assert reader.get(path).json() == call_tool(reader, tool, **arguments)
    assert reader.post("/api/search", json={"query": "tea"}).json()["count"] == 2
    assert reader.get("/api/search?q=").json() == {"count": 0, "answer": "", "candidates": []}


def test_a_session_is_deleted_whatever_its_id_holds(owner, reader, service):
    service.seed(TARGET, [("gone", "a/b é"), ("kept", "a")])
    assert reader.delete("/api/session/a").status_code == 403
    assert owner.delete("/api/session/a%2Fb%20%C3%A9").json() == {"deleted": True}
    assert service.contents(TARGET) == ["kept"]


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("GET", "/api/memories?type=note", "", 400),
        ("GET", "/api/memories?limit=0", "", 400),
        ("POST", "/api/search", '{"query": "x", "limit": 1}', 400),
        ("POST", "/api/memories", json.dumps({"content": "x"}).ljust(256 * 1024 + 1), 413),
        ("POST", "/api/ingest", "{}", 404),
        ("PURGE", "/api/memories", "", 404),
    ],
    ids=["type", "limit", "unknown field", "too large", "no ingest", "unknown method"],
)
def test_a_wrong_request_gets_a_json_error(owner, service, method, path, body, status):
    reply = owner.request(method, path, content=body)
    assert (reply.status_code, reply.json()["requestId"]) == (status, reply.headers["x-request-id"])
    assert service.contents(TARGET) == []


@pytest.mark.parametrize("path", ["/mcp", "/api/stats", "/no-such-path"])
def test_a_401_points_to_the_oauth_metadata(sandbox, path):
    with client(sandbox.url) as anonymous:
        reply = anonymous.post(path)
        address = f"{sandbox.url}/.well-known/oauth-protected-resource"
        assert (reply.status_code, reply.json()) == (401, {"error": "Unauthorized"})
        assert reply.headers["www-authenticate"] == f'Bearer resource_metadata="{address}"'
        assert anonymous.get(address).json()["resource"] == sandbox.url


def test_bearer_is_case_sensitive_and_apikey_is_not(owner, reader):
    for each in (owner, reader):
        scheme, secret = each.headers["authorization"].split()
        each.headers["authorization"] = f"{scheme.lower()} {secret}"
    assert [each.get("/api/session").status_code for each in (owner, reader)] == [401, 200]


def test_release_3_0_1_refuses_every_key_of_a_version_3_registry(sandbox, reader):
    sandbox.behaviour.worker_release = "3.0.1"
    assert reader.get("/api/session").status_code == 401
    push(sandbox, entry("reader", version=2), version=2)
    assert reader.get("/api/session").status_code == 200


@pytest.mark.parametrize(("release", "application"), [("3.1.1", None), ("3.2.0", "notes")])
def test_the_application_header_counts_from_3_2_0(sandbox, service, owner, release, application):
    sandbox.behaviour.worker_release = release
    owner.post("/api/memories", json={"content": "x"}, headers={"x-memory-application": "notes"})
    assert service.contents(current_name("ada", "team", application)) == ["x"]


def test_a_revocation_begins_by_the_sandboxs_own_clock(sandbox, owner):
    push(sandbox, entry("all", disabledAt=iso(datetime.now(UTC) - timedelta(hours=1))))
    assert owner.get("/api/session").status_code == 401
    sandbox.behaviour.clock_offset = -7200
    assert owner.get("/api/session").status_code == 200
