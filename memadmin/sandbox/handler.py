"""HTTP for the sandbox: reads each request into a `Call`, and writes its `Answer`."""

import secrets
from collections.abc import Callable
from email.utils import format_datetime
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any, Protocol
from urllib.parse import parse_qsl, quote_from_bytes, unquote, urlsplit

from memadmin.base import logs
from memadmin.sandbox import envelope
from memadmin.sandbox.behaviour import Behaviour
from memadmin.sandbox.calls import Answer, Call, Problem

# This is more than any route accepts. A client that sends a little too much can therefore finish
# sending, and then read the 413 reply.
_MAX_READ_BYTES = 16 << 20
_ASCII = bytes(range(128))


class Answering(Protocol):
    behaviour: Behaviour

    def answer(self, call: Call) -> Answer | None: ...


class Handler(BaseHTTPRequestHandler):
    server: Answering  # type: ignore[assignment]
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1  # so that a reply's head and body leave together

    def __getattr__(self, name: str) -> Callable[[], None]:
        """Serve every method. The base class answers in HTML if it finds no `do_METHOD`."""
        if name.startswith("do_"):
            return self._serve
        raise AttributeError(name)

    def parse_request(self) -> bool:
        """curl sends `?q=café` as raw UTF-8, which the base class would read as Latin-1."""
        self.raw_requestline: bytes = quote_from_bytes(self.raw_requestline, _ASCII).encode()
        return super().parse_request()

    def send_error(self, code: int, message: str | None = None, explain: str | None = None) -> None:
        """Refuse a request that is not valid HTTP, in JSON. The base class would use HTML."""
        answer = envelope.failure(Problem(code, message or HTTPStatus(code).phrase))
        answer.headers["connection"] = "close"
        self._send(answer)

    def handle_expect_100(self) -> bool:
        super().handle_expect_100()
        self.wfile.flush()  # the client holds its body back until it has read this
        return True

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing here, because `_serve` logs each request under `-v`."""

    def _serve(self) -> None:
        try:
            url = urlsplit(self.path)
            body = self._read_body()
        except ValueError:
            self.send_error(400, "the request's address, Content-Length or chunk size is malformed")
            return
        call = Call(
            self.command,
            unquote(url.path),
            dict(parse_qsl(url.query)),
            {name.lower(): value.strip(" \t") for name, value in self.headers.items()},
            body or b"",
            segments=[unquote(part) for part in url.path.split("/")[1:]],
            body_unread=body is None,
        )
        answer = self.server.answer(call)
        status = answer and answer.status
        logs.event("served", method=call.method, path=call.path, status=status, fault=call.fault)
        if answer is None:
            self.close_connection = True
            return
        if call.body_unread:
            answer.headers["connection"] = "close"
        self._send(answer)

    def _read_body(self) -> bytes | None:
        """The request's body, or None if it is too large to read."""
        if self.headers.get("transfer-encoding", "").lower() != "chunked":
            size = int(self.headers.get("content-length", 0))
            return self.rfile.read(size) if 0 <= size <= _MAX_READ_BYTES else None
        body = bytearray()
        while size := int(self.rfile.readline(100).partition(b";")[0], 16):
            if not 0 < size <= _MAX_READ_BYTES - len(body):
                return None
            body += self.rfile.read(size)
            self.rfile.readline(2)  # the line break after each chunk
        self.rfile.readline(2)
        return bytes(body)

    def _send(self, answer: Answer) -> None:
        body = answer.encoded_body()
        headers = {
            "date": format_datetime(self.server.behaviour.now(), usegmt=True),
            "cf-ray": f"{secrets.token_hex(8)}-SBX",
        }
        if answer.status != 204:
            headers["content-length"] = str(len(body))
        if body:
            headers["content-type"] = "text/html" if body[:1] == b"<" else "application/json"
        self.send_response_only(answer.status)
        for name, value in (headers | answer.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)
