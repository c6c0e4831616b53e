"""The transport and methods of `/mcp`. What the tools do is in test_tools.py."""

import asyncio
import json

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.support.registries import secret_of
from tests.support.sandbox import call_tool, client, events, rpc
from tests.support.service import TARGET

PING = json.dumps(rpc("ping"))


async def use_every_tool(url):
    """The official client checks each result against the tool's output schema."""
    headers = {"Authorization": f"Bearer {secret_of('all')}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http)) as session,
    ):
        results = {}

        async def use(name, **arguments):
            result = await session.call_tool(name, arguments)
            assert not result.is_error, result.content
            results[name] = result.structured_content

        await use("memory_add", content="Prefers green tea")
        memory_id = results["memory_add"]["id"]
        await use(
            "memory_ingest", messages=[{"role": "user", "content": "Uses vim"}], sessionId="s"
        )
        await use("memory_search", query="which tea?")
        await use("memory_get", id=memory_id)
        for name in ("memory_list", "memory_stats", "memory_summary"):
            await use(name)
        await use("memory_delete", id=memory_id)
        await use("memory_delete_session", sessionId="s")
        assert (await session.call_tool("memory_get", {"id": memory_id})).is_error
        return {tool.name for tool in (await session.list_tools()).tools}, results


def test_the_official_client_uses_all_nine_tools(sandbox, service, worker):
    offered, results = asyncio.run(use_every_tool(f"{sandbox.url}/mcp"))
    assert len(offered) == 9
    assert results.keys() == offered
    assert results["memory_search"]["answer"] == "Prefers green tea"
    assert results["memory_get"] == results["memory_add"]
    assert results["memory_stats"] == {"total": 2, "byType": {"event": 2}, "truncated": False}
    assert service.contents(TARGET) == []


@pytest.mark.parametrize(
    ("wanted", "agreed"), [("2024-11-05", "2024-11-05"), ("1999-01-01", "2025-11-25")]
)
def test_the_handshake_agrees_on_a_protocol_and_opens_no_session(owner, wanted, agreed):
    reply = owner.post("/mcp", json=rpc("initialize", protocolVersion=wanted))
    [message] = events(reply)
    assert message["result"]["protocolVersion"] == agreed
    assert message["result"]["serverInfo"] == {"name": "memory-server", "version": "3.2.0"}
    assert "mcp-session-id" not in reply.headers


def test_a_batch_gets_one_event_for_each_request(owner):
    notification = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    batch = [rpc("ping", "a"), notification, rpc("nope", 0), rpc("tools/call", 3, name="nope")]
    replies = events(owner.post("/mcp", json=batch))
    assert replies[0] == {"jsonrpc": "2.0", "id": "a", "result": {}}
    assert [(each["id"], each["error"]["code"]) for each in replies[1:]] == [
        (0, -32601),
        (3, -32602),
    ]
    alone = owner.post("/mcp", json=notification)
    assert (alone.status_code, alone.content) == (202, b"")


@pytest.mark.parametrize(
    ("method", "headers", "body", "status", "code"),
    [
        ("POST", {}, "{", 400, -32700),
        ("POST", {}, "", 400, -32700),
        ("POST", {}, "[]", 400, -32600),
        ("POST", {}, '{"id": 1, "method": "ping"}', 400, -32600),
        ("POST", {}, json.dumps(rpc("ping", None)), 400, -32600),
        ("POST", {"mcp-protocol-version": "2026-07-28"}, PING, 400, -32000),
        ("POST", {"host": "localhost.example.test"}, PING, 403, -32000),
        ("POST", {"origin": "https://example.test"}, PING, 403, -32000),
        ("GET", {}, "", 405, -32000),
        ("DELETE", {}, "", 405, -32000),
        ("POST", {"accept": "application/json"}, PING, 406, -32000),
        ("POST", {"content-type": "text/plain"}, PING, 415, -32000),
    ],
)
def test_a_fault_in_the_transport(owner, method, headers, body, status, code):
    reply = owner.request(method, "/mcp", headers=headers, content=body)
    assert (reply.status_code, reply.json()["error"]["code"]) == (status, code)


def test_a_body_may_have_four_mebibytes_sent_whole_or_in_chunks(owner):
    full = PING.encode().ljust(4 << 20)
    assert events(owner.post("/mcp", content=iter([full[:9], full[9:]])))[0]["result"] == {}
    for body in (full + b" ", iter([full, b" "])):
        reply = owner.post("/mcp", content=body)
        assert (reply.status_code, reply.json()["error"]["code"]) == (413, -32000)


def test_a_browser_on_loopback_may_call(sandbox, owner):
    with client(sandbox.url) as anonymous:
        preflight = anonymous.options("/mcp")
    assert (preflight.status_code, preflight.headers["access-control-allow-origin"]) == (204, "*")
    assert events(owner.post("/mcp", content=PING, headers={"origin": "http://localhost:6274"}))


@pytest.mark.parametrize(("sent", "kept"), [("my.id-1", True), ("a b", False), ("x" * 129, False)])
def test_a_well_formed_request_id_is_echoed(owner, sent, kept):
    reply = owner.post("/mcp", content=PING, headers={"x-request-id": sent})
    assert (reply.headers["x-request-id"] == sent) is kept
    assert reply.headers["cache-control"] == "private, no-store"


def test_a_tool_call_counts_as_what_it_does(sandbox, owner):
    owner.post("/mcp", content=PING)
    call_tool(owner, "memory_add", content="x")
    call_tool(owner, "memory_list")
    assert sandbox.counts == {"requests": 3, "other": 1, "write": 1, "list": 1}


@pytest.mark.parametrize("name", ["search", "stats", "summary"])
def test_a_fault_strikes_every_kind_of_read(sandbox, owner, name):
    sandbox.behaviour.faults = {"server-error": 1}
    call = rpc("tools/call", name=f"memory_{name}", arguments={"query": "tea"})
    assert owner.post("/mcp", json=call).status_code == 500
    assert owner.get(f"/api/{name}?q=tea").status_code == 500
