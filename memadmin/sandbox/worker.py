"""The memory Worker's REST API, authenticated by whatever registry was pushed."""

import hashlib
import re
import uuid
from dataclasses import dataclass
from typing import Any

from memadmin.base.profiles import current_name
from memadmin.sandbox import mcp, registry
from memadmin.sandbox.behaviour import SCRIPT, Answer, Behaviour, Call, Problem
from memadmin.sandbox.database import Database, Profile
from memadmin.sandbox.memories import Memories, page_size

_NEEDS = {"GET": "read", "POST": "write", "DELETE": "delete"}


@dataclass
class Worker:
    database: Database
    behaviour: Behaviour

    def answer(self, call: Call) -> Answer:
        if call.path == "/healthz":
            return Answer(200, {"ok": True, "service": "memory-server", "version": None})
        entry = self._authenticate(call)
        if not entry:
            return Answer(401, {"error": "Unauthorized"})
        try:
            return self._route(
                call, {"kind": "api-key", "permissions": registry.PERMISSIONS} | entry
            )
        except Problem as problem:
            return Answer(problem.status, {"error": str(problem), "requestId": str(uuid.uuid4())})

    def _authenticate(self, call: Call) -> dict[str, Any] | None:
        scheme, _, secret = call.headers.get("authorization", "").partition(" ")
        if "x-memory-scope" in call.headers or (scheme and "x-memory-api-key" in call.headers):
            return None
        if not scheme:
            scheme, secret = "ApiKey", call.headers.get("x-memory-api-key", "")
        kind = "pat" if re.fullmatch(r"memory_pat_[A-Za-z0-9_-]{43}", secret) else "api-key"
        expected_scheme = "bearer" if kind == "pat" else "apikey"
        if scheme.lower() != expected_scheme or not re.fullmatch(r"[!-~]{32,512}", secret):
            return None
        digest = "sha256:" + hashlib.sha256(secret.encode()).hexdigest()
        text = self.database.secrets(SCRIPT).get("MEMORY_API_KEY_REGISTRY", "")
        newest_version = 3 if self.behaviour.worker_is_at_least("3.1.0") else 2
        now = self.behaviour.now().timestamp()
        for entry in registry.entries(text, newest_version=newest_version):
            if (entry["digest"], entry.get("kind", "api-key")) == (digest, kind):
                ends = [registry.instant(entry.get(name)) for name in ("expiresAt", "disabledAt")]
                return entry if all(end is None or now < end for end in ends) else None
        return None

    def _route(self, call: Call, entry: dict[str, Any]) -> Answer:
        route = call.segments
        if route == ["mcp"]:
            return mcp.answer(call, self.behaviour.worker_release)
        if (call.method, route) == ("GET", ["api", "session"]):
            return Answer(200, _session(entry))
        if route[:2] != ["api", "memories"] or call.method not in _NEEDS:
            raise Problem(404, "Not found")
        if _NEEDS[call.method] not in entry["permissions"]:
            raise Problem(403, f"Forbidden: needs the {_NEEDS[call.method]} permission")
        application = call.headers.get("x-memory-application")
        if not self.behaviour.worker_is_at_least("3.2.0"):
            application = None
        name = current_name(entry["userId"], entry.get("logicalScope"), application)
        profile = Profile(self.behaviour.namespaces[0], name)
        memories = Memories(self.database, self.behaviour, profile)
        match call.method, route[2:]:
            case "GET", []:
                found, cursor = memories.page(call, page_size(call.query.get("limit"), default=50))
                return Answer(200, {"count": len(found), "memories": found, "cursor": cursor})
            case "GET", [memory_id]:
                return Answer(200, memories.by_id(call, memory_id))
            case "DELETE", [memory_id]:
                memories.by_id(call, memory_id)
                return Answer(200, {"deleted": True})
            case "POST", []:
                body = call.json()
                unknown = body.keys() - {"content", "sessionId"}
                if unknown or None in body.values() or len(call.body) > 256 * 1024:
                    raise Problem(400, "Invalid request")
                return Answer(201, memories.remember(call))
        raise Problem(404, "Not found")


def _session(entry: dict[str, Any]) -> dict[str, Any]:
    return {
        "authenticated": True,
        "authMode": entry["kind"],
        "user": {"id": entry["id"], "email": None, "name": None},
        "expiresAt": None,
        "permissions": entry["permissions"],
        "refreshable": False,
    }
