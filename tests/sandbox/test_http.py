"""Requests that a person types by hand, which an HTTP library would correct or refuse to send."""

import json
import socket
from http.client import HTTPResponse

import pytest

from tests.support.registries import secret_of
from tests.support.service import TARGET


def send(sandbox, request):
    with socket.create_connection(sandbox.server_address, timeout=5) as connection:
        connection.sendall(request.encode())
        with HTTPResponse(connection) as reply:
            reply.begin()
            return reply.status, json.load(reply)


@pytest.mark.parametrize(
    "text",
    [
        "POST /mcp HTTP/1.1\r\nContent-Length: twelve\r\n\r\n",
        "POST /mcp HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n{}\r\n",
        "GET http://[::1/healthz HTTP/1.1\r\n\r\n",
        "GET /api/search?q=green tea HTTP/1.1\r\n\r\n",
    ],
    ids=["length", "chunk", "address", "space"],
)
def test_malformed_http_gets_a_json_error(sandbox, text):
    status, body = send(sandbox, text)
    assert (status, body["success"]) == (400, False)


@pytest.mark.parametrize("word", ["café", "déjà", "温室"])
def test_a_query_may_be_raw_utf_8(sandbox, worker, service, word):
    service.seed(TARGET, [word, "caf"])
    head = f"GET /api/search?q={word} HTTP/1.1\r\nAuthorization: Bearer {secret_of('all')}"
    status, body = send(sandbox, f"{head}\r\n\r\n")
    assert (status, body["answer"]) == (200, word)


def test_spaces_after_a_header_are_not_part_of_it(sandbox, worker):
    head = f"GET /api/session HTTP/1.1\r\nAuthorization: Bearer {secret_of('all')} "
    assert send(sandbox, f"{head}\r\n\r\n")[0] == 200
