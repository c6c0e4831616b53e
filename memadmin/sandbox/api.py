"""Imitates Cloudflare's API: applies the rate limit, checks the token and routes the call."""

import math
import threading
import time
from collections import deque

from memadmin.sandbox import envelope
from memadmin.sandbox.behaviour import ACCOUNT, TOKEN, Behaviour
from memadmin.sandbox.calls import Answer, Call, Problem
from memadmin.sandbox.database import Database
from memadmin.sandbox.namespaces import Namespaces
from memadmin.sandbox.scripts import Script

PREFIX = "/client/v4"

_MAX_BODY_BYTES = 1 << 20
_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")


class Api:
    def __init__(self, database: Database, behaviour: Behaviour) -> None:
        self._database = database
        self._behaviour = behaviour
        self._namespaces = Namespaces(database, behaviour)
        self._lock = threading.Lock()
        self._admitted: deque[float] = deque()
        self._blocked_until = 0.0

    def admit(self) -> tuple[Answer | None, dict[str, str]]:
        """Count a request. Return a 429 if it is over the limit, and the rate limit headers."""
        if not self._behaviour.rate_limit:
            return None, {}
        quota, window = self._behaviour.rate_limit
        with self._lock:
            now = time.monotonic()
            while self._admitted and self._admitted[0] <= now - window:
                self._admitted.popleft()
            if len(self._admitted) >= quota and now >= self._blocked_until:
                self._blocked_until = now + (self._behaviour.block_seconds or window)
            if now < self._blocked_until:
                wait = math.ceil(round(self._blocked_until - now, 6))  # 300.0000000001 is 300
                return envelope.failure(Problem(429, "rate limited", 971)), {
                    "retry-after": str(wait)
                }
            self._admitted.append(now)
            remaining = quota - len(self._admitted)
        headers = {
            "ratelimit-policy": f'"default";q={quota};w={math.ceil(window)}',
            "ratelimit": f'"default";r={remaining};t=1',
        }
        return None, headers if self._behaviour.advertise_limit else {}

    def answer(self, call: Call) -> Answer:
        try:
            if call.headers.get("authorization") != f"Bearer {TOKEN}":
                raise Problem(401, "Authentication error")
            if call.method not in _METHODS:
                raise Problem(405, "method not allowed", 7001)
            call.require_at_most(_MAX_BODY_BYTES)
            match call.segments[2:]:
                case ["accounts", account, *_] if account != ACCOUNT:
                    raise Problem(401, "Authentication error")
                case [("user" | "accounts") as owner, *_, "tokens", "verify"]:
                    if (owner == "accounts") != self._behaviour.account_token:
                        raise Problem(401, "Invalid API Token", 1000)
                    return envelope.success({"id": "sandbox", "status": "active"})
                case ["accounts", _, "agent-memory", "namespaces", *rest]:
                    return self._namespaces.answer(call, rest)
                case ["accounts", _, "workers", "scripts", script, *rest]:
                    return Script(self._database, self._behaviour, script).answer(call, rest)
            raise Problem(404, "no such route", 7000)
        except Problem as problem:
            return envelope.failure(problem)
