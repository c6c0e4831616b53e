"""The sandbox's loopback server: routing, latency and faults."""

import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from http.server import ThreadingHTTPServer
from pathlib import Path
from typing import Any, Self

from memadmin.base import logs
from memadmin.base.errors import MemadminError
from memadmin.sandbox.api import PREFIX, Api
from memadmin.sandbox.behaviour import ACCOUNT, TOKEN, Behaviour
from memadmin.sandbox.calls import Answer, Call
from memadmin.sandbox.database import Database
from memadmin.sandbox.handler import Handler
from memadmin.sandbox.search import Search
from memadmin.sandbox.worker import Worker

_ERROR_PAGE = b"<html><body><h1>The gateway had no answer</h1></body></html>"


class Sandbox(ThreadingHTTPServer):
    """Serves from a thread for the length of a `with` block."""

    request_queue_size = 256

    def __init__(self, path: Path, behaviour: Behaviour, *, port: int = 0) -> None:
        self.path = path
        self.behaviour = behaviour
        self.database = Database(path, clock=behaviour.write_time)
        self.counts: Counter[str] = Counter()
        # A hook for tests, called before a request is served. It may set the call's fault, or
        # return an answer to send instead.
        self.intercept: Callable[[Call], Answer | None] = lambda _: None
        self._api = Api(self.database, behaviour)
        self._search = Search(self.database)
        self._counting = threading.Lock()
        try:
            super().__init__(("127.0.0.1", port), Handler)
        except OSError as error:
            self.database.close()
            raise MemadminError(
                f"cannot listen on port {port}: {error.strerror}",
                code="io-error",
                hint="Choose another --port, or leave it out.",
            ) from None
        self._worker = Worker(self.database, behaviour, self._search, self.url)

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()
        self._search.close()
        self.database.close()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}"

    @property
    def variables(self) -> dict[str, str]:
        return {
            "CLOUDFLARE_API_BASE_URL": self.url + PREFIX,
            "CLOUDFLARE_ACCOUNT_ID": ACCOUNT,
            "CLOUDFLARE_API_TOKEN": TOKEN,
            "MEMORY_SERVER_URL": self.url,
            "MEMADMIN_SANDBOX_DB": str(self.path),
        }

    def handle_error(self, request: Any, client_address: Any) -> None:
        logs.event("connection-dropped")  # a client that hangs up is part of a rehearsal

    def answer(self, call: Call) -> Answer | None:
        """Return the answer to a call, or None to drop the connection."""
        if call.path == "/sandbox/counts":
            return Answer(200, {"requests": self.counts["requests"], **self.counts})
        to_api = call.path.startswith(PREFIX)
        refusal, headers = self._api.admit() if to_api else (None, {})
        with self._counting:
            self.counts.update(["requests", "rateLimited" if refusal else call.action])
            call.fault = self.behaviour.draw_fault(call.action)
        serve = self._api.answer if to_api else self._worker.answer
        answer = refusal or self.intercept(call) or self._with_faults(call, serve)
        if answer and answer.body is not _ERROR_PAGE:
            answer.headers = headers | answer.headers
        return answer

    def _with_faults(self, call: Call, serve: Callable[[Call], Answer]) -> Answer | None:
        writes = call.action == "write"
        if latency := self.behaviour.write_latency if writes else self.behaviour.read_latency:
            time.sleep(latency)
        match call.fault:
            case "bad-gateway":
                return Answer(502, _ERROR_PAGE)
            case "server-error":
                return Answer(500, _ERROR_PAGE)
            case "reset":
                return None
            case "late-write":
                timer = threading.Timer(
                    self.behaviour.late_write_delay, _serve_unless_closed, (serve, call)
                )
                timer.daemon = True
                timer.start()
                return Answer(504, _ERROR_PAGE)
        answer = serve(call)
        if call.fault == "malformed-json":
            answer.body = answer.encoded_body().rstrip()[:-2]
        return None if call.fault == "lost-reply" else answer


def _serve_unless_closed(serve: Callable[[Call], Answer], call: Call) -> None:
    with suppress(sqlite3.ProgrammingError):  # the sandbox has closed meanwhile
        serve(call)
