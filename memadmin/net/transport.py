"""Sends requests through the pacer, and repeats those that are safe to repeat."""

import io
import random
import re
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

import httpx

from memadmin.base import json_input, logs
from memadmin.base.errors import MemadminError, Temporary
from memadmin.base.halt import Halt
from memadmin.base.javascript import stringify
from memadmin.net.deadline import Deadline
from memadmin.net.limits import DOCUMENTED_BLOCK_SECONDS, http_date, read_quota
from memadmin.net.outage import Outage
from memadmin.net.pacer import Pacer
from memadmin.net.route import Route

MAX_REPLY_BYTES = 128 << 20  # a full page of the longest memories, with every byte escaped
_DATA_LINE = re.compile(rb"(?<![^\r\n])data:([^\r\n]*)")


@dataclass(frozen=True)
class Settings:
    """How one run uses the network."""

    timeout: float = 20
    concurrency: int = 16
    rate_limit: tuple[int, float] | str | None = None
    notify: Callable[[str], None] = lambda _: None
    halt: Halt = field(default_factory=Halt)


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: Mapping[str, str | int] | None = None
    body: object = field(default=None, repr=False)
    answers: tuple[int, ...] = ()  # 5xx statuses that are normal answers on this route
    content_type: str = "application/json"  # of the body, which is always sent as JSON
    accept: str = "application/json"


@dataclass(frozen=True)
class Reply:
    status: int
    body: Mapping[str, Any] = field(repr=False)  # empty if an error page was not JSON
    ray: str | None = None
    date: datetime | None = None  # the time on the server's clock, to the second

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def __str__(self) -> str:
        return f"HTTP {self.status}" + (f" (cf-ray {self.ray})" if self.ray else "")


class NoAnswer(Temporary):
    """The request may or may not have been carried out."""

    code = "unavailable"

    def __init__(self, host: str, cause: str) -> None:
        super().__init__(
            f"no usable answer from {host}: {cause}",
            hint="Check the address and the service's status, then run this again to resume.",
        )


class Transport:
    def __init__(
        self, base_url: str, *, headers: Mapping[str, str], pacer: Pacer, settings: Settings
    ) -> None:
        self.base_url = base_url
        self.host = urlsplit(base_url).netloc
        self.pacer = pacer
        # The seconds to wait after a 429 that does not say how long.
        self.usual_block: float = DOCUMENTED_BLOCK_SECONDS
        self._headers = {"user-agent": "memadmin", **headers}
        self._settings = settings
        # A client for each thread, since a shared one is slower and races when it closes a
        # connection. They share the route, whose certificates are slow to load.
        self._route = Route(base_url)
        self._clients: dict[int, httpx.Client] = {}
        self._slots = threading.Semaphore(settings.concurrency)
        self._outage = Outage(self.host, halt=settings.halt, notify=settings.notify)

    def close(self) -> None:
        while self._clients:
            self._clients.popitem()[1].close()

    def send(self, request: Request, *, safe_to_repeat: bool) -> Reply:
        """Send a request and return the reply, or raise NoAnswer.

        A request that gets 429 was not carried out, so it is retried even if it is not safe to
        repeat.
        """
        attempts = self.attempts()
        next(attempts)
        while True:
            try:
                return self._send_until_not_rate_limited(request)
            except NoAnswer:
                if not safe_to_repeat or next(attempts, None) is None:
                    raise

    def attempts(self) -> Iterator[int]:
        """Yield at once, and then again after growing pauses, until the timeout has passed.

        The timeout starts at the first failure, so that waiting for the rate limit does not use it
        up.
        """
        yield 1
        timeout = self._settings.timeout
        deadline = time.monotonic() + timeout
        attempt = 1
        while attempt < 2 or time.monotonic() < deadline:
            pause = timeout * min(2**attempt / 200, 0.2)
            self._settings.halt.sleep(pause * random.uniform(0.5, 1))
            attempt += 1
            yield attempt

    def _send_until_not_rate_limited(self, request: Request) -> Reply:
        with self._slots:
            response, content = self._exchange(request)
            # After a 429 the pacer holds every request back, and gives up on the third in a row.
            while response.status_code == 429:
                response, content = self._exchange(request)
        body = _json_of(response, content)
        reply = Reply(
            response.status_code,
            body if isinstance(body, dict) else {},
            response.headers.get("cf-ray"),
            http_date(response.headers.get("date", "")),
        )
        if (reply.status >= 500 or reply.status == 408) and reply.status not in request.answers:
            raise NoAnswer(self.host, str(reply))
        if reply.ok and content and not isinstance(body, dict):
            raise NoAnswer(self.host, f"{reply} with malformed JSON")
        if 300 <= reply.status < 400:
            raise MemadminError(
                f"{self.host} answered with a redirect, {reply}",
                code="redirect",
                hint="memadmin never follows a redirect, because that could send the secret to "
                "another host. Give the final address instead.",
            )
        return reply

    def _exchange(self, request: Request) -> tuple[httpx.Response, bytes]:
        client = self._client()
        has_body = request.body is not None
        headers = {"accept": request.accept}
        if has_body:
            headers["content-type"] = request.content_type
        quota = None
        started = self.pacer.acquire()
        try:
            # After the pacer, since a 503 may have come while this request was queued there.
            self._outage.wait()
            with client.stream(
                request.method,
                self.base_url + request.path,
                params=request.query,
                content=stringify(request.body) if has_body else None,
                headers=headers,
            ) as response:
                content = self._content_of(response)
            # httpx's response and its stream refer to each other. Break that cycle, or thousands of
            # replies would stay in memory until the garbage collector runs.
            response.stream = httpx.ByteStream(b"")
            quota = read_quota(
                response.status_code,
                response.headers,
                now=time.time(),
                usual_block=self.usual_block,
            )
            if response.status_code == 503:
                self._outage.record(response.headers)
        except self._route.failures as error:
            cause = self._route.describe(error)
            logs.event("no-reply", method=request.method, path=request.path, cause=cause)
            raise self._route.permanent_failure(error) or NoAnswer(self.host, cause) from None
        finally:
            self.pacer.release(started, quota)
        logs.event("reply", method=request.method, path=request.path, status=response.status_code)
        return response, content

    def _content_of(self, response: httpx.Response) -> bytes:
        # httpx expands a piece whole, and one piece that is compressed twice could fill memory.
        if "," in response.headers.get("content-encoding", ""):
            raise self._too_large("is compressed more than once")
        content = io.BytesIO()
        for piece in response.iter_bytes():
            content.write(piece)
            if content.tell() > MAX_REPLY_BYTES:
                raise self._too_large(f"is over the limit of {MAX_REPLY_BYTES >> 20} MiB")
        return content.getvalue()

    def _too_large(self, problem: str) -> MemadminError:
        return MemadminError(
            f"a reply from {self.host} {problem}",
            code="too-large",
            hint="Check the server's address, and any proxy in between.",
        )

    def _client(self) -> httpx.Client:
        thread = threading.get_ident()
        if thread not in self._clients:
            self._clients[thread] = httpx.Client(
                headers=self._headers,
                timeout=self._settings.timeout,
                event_hooks={"request": [Deadline(self._settings.timeout).start]},
                verify=self._route.tls,
                proxy=self._route.proxy,
                trust_env=False,
            )
        return self._clients[thread]


def _json_of(response: httpx.Response, content: bytes) -> object:
    """The reply's JSON, or None. MCP sends its JSON as the data line of an event stream."""
    if response.headers.get("content-type", "").startswith("text/event-stream"):
        data = deque(_DATA_LINE.finditer(content), maxlen=1)
        content = data[0][1] if data else b""
    try:
        return json_input.loads(content)
    except ValueError:
        return None
