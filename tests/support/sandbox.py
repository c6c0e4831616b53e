"""Plain HTTP clients of the sandbox, which share no code with memadmin's own client."""

import json

import httpx

from memadmin.sandbox.behaviour import ACCOUNT, TOKEN


def client(url, headers=None):
    # Loading certificates is slow, and plain HTTP has no use for them.
    return httpx.Client(base_url=url, headers=headers, trust_env=False, verify=False)


def account_client(sandbox, path=""):
    url = f"{sandbox.url}/client/v4/accounts/{ACCOUNT}{path}"
    return client(url, {"authorization": f"Bearer {TOKEN}"})


def worker_client(sandbox, secret):
    """Sends what the Worker's `mem` client sends."""
    scheme = "Bearer" if secret.startswith("memory_pat_") else "ApiKey"
    headers = {
        "authorization": f"{scheme} {secret}",
        "accept": "application/json, text/event-stream",
        "content-type": "application/json",
        "mcp-protocol-version": "2025-11-25",
    }
    return client(sandbox.url, headers)


def rpc(method, request_id=1, **params):
    return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}


def events(reply):
    """The JSON-RPC messages of an event stream, whose framing is checked on the way."""
    assert (reply.status_code, reply.headers["content-type"]) == (200, "text/event-stream")
    *blocks, end = reply.text.split("\n\n")
    assert end == ""
    return [json.loads(block.removeprefix("event: message\ndata: ")) for block in blocks]


def call_tool(worker, name, **arguments):
    """One `tools/call` with no handshake. Gives the result, or the text of a failure."""
    request = json.dumps(rpc("tools/call", name=name, arguments=arguments))
    [message] = events(worker.post("/mcp", content=request))
    result = message["result"]
    [item] = result["content"]
    if result.get("isError"):
        assert "structuredContent" not in result
        return item["text"]
    assert json.loads(item["text"]) == result["structuredContent"]
    return result["structuredContent"]
