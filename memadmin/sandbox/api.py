"""Cloudflare's API: Agent Memory, Worker secrets, token checks and the rate limit."""

import math
import re
import threading
import time
from collections import deque

from memadmin.sandbox import envelope
from memadmin.sandbox.behaviour import ACCOUNT, TOKEN, Answer, Behaviour, Call, Problem
from memadmin.sandbox.database import Database, Profile
from memadmin.sandbox.memories import Memories, page_size
from memadmin.sandbox.scripts import Script

PREFIX = "/client/v4"


class Api:
    def __init__(self, database: Database, behaviour: Behaviour) -> None:
        self._database = database
        self._behaviour = behaviour
        self._lock = threading.Lock()
        self._admitted: deque[float] = deque()
        self._blocked_until = 0.0

    def admit(self) -> tuple[Answer | None, dict[str, str]]:
        """Count a request. Returns the 429 if it is over the limit, and the limit's headers."""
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
                wait = math.ceil(self._blocked_until - now)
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
            match call.segments[2:]:
                case ["accounts", account, *_] if account != ACCOUNT:
                    raise Problem(401, "Authentication error")
                case [("user" | "accounts") as owner, *_, "tokens", "verify"]:
                    if (owner == "accounts") != self._behaviour.account_token:
                        raise Problem(401, "Invalid API Token", 1000)
                    return envelope.success({"id": "sandbox", "status": "active"})
                case ["accounts", _, "agent-memory", "namespaces", namespace, *rest]:
                    return self._namespace(call, namespace, rest)
                case ["accounts", _, "workers", "scripts", script, *rest]:
                    return Script(self._database, self._behaviour, script).answer(call, rest)
            raise Problem(404, "no such route", 7000)
        except Problem as problem:
            return envelope.failure(problem)

    def _namespace(self, call: Call, namespace: str, rest: list[str]) -> Answer:
        if namespace not in self._behaviour.namespaces:
            raise Problem(404, "namespace not found")
        size = page_size(call.query.get("per_page"), default=20)
        match call.method, rest:
            case "GET", []:
                return envelope.success({"name": namespace})
            case "GET", ["profiles"]:
                size = min(size, self._behaviour.page_size)
                after = call.query.get("cursor", "")
                found = self._database.profiles(namespace, after=after, limit=size + 1)
                return envelope.page(
                    found[:size], found[size - 1]["name"] if len(found) > size else None
                )
            case _, ["profiles", name, *route]:
                if not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,98}[a-z0-9])?", name):
                    raise Problem(400, "invalid profile name")
                return self._profile(call, Profile(namespace, name), route, size)
        raise Problem(404, "no such route", 7000)

    def _profile(self, call: Call, profile: Profile, route: list[str], size: int) -> Answer:
        memories = Memories(self._database, self._behaviour, profile)
        match call.method, route:
            case "GET", ["memories"]:
                if self._behaviour.unknown_profile_404 and not self._database.has_profile(profile):
                    raise Problem(404, "profile not found")
                return envelope.page(*memories.page(call, size))
            case "GET" | "DELETE", ["memories", memory_id]:
                return envelope.success(memories.by_id(call, memory_id))
            case "POST", ["remember"]:
                return envelope.success(memories.remember(call), status=201)
            case "DELETE", ["sessions", session_id]:
                self._database.delete_session(profile, session_id)
                return envelope.success(None)
            case "DELETE", []:
                self._database.delete_profile(profile)
                return envelope.success(None)
        raise Problem(404, "no such route", 7000)
