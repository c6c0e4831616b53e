"""Imitates the memory Worker: its public routes, and sign-in against the pushed registry."""

import hashlib
import re
import uuid
from dataclasses import dataclass
from typing import Any

from memadmin.sandbox import mcp, registry, rest
from memadmin.sandbox.behaviour import LOOPBACK_HOST, SCRIPT, Behaviour
from memadmin.sandbox.calls import Answer, Call, Problem
from memadmin.sandbox.database import Database, Profile
from memadmin.sandbox.memories import Memories
from memadmin.sandbox.profile_names import profile_of
from memadmin.sandbox.search import Search
from memadmin.sandbox.tools import Caller

Entry = dict[str, Any]  # one credential in the registry

_OAUTH_METADATA = "/.well-known/oauth-protected-resource"


@dataclass
class Worker:
    database: Database
    behaviour: Behaviour
    search: Search
    url: str

    def answer(self, call: Call) -> Answer:
        request_id = call.headers.get("x-request-id", "")
        if not re.fullmatch(r"[A-Za-z0-9._-]{1,128}", request_id):
            request_id = str(uuid.uuid4())
        try:
            answer = self._public_route(call) or self._authenticated_route(call, request_id)
        except Problem as problem:
            answer = Answer(problem.status, {"error": str(problem), "requestId": request_id})
        answer.headers |= {"x-request-id": request_id, "cache-control": "private, no-store"}
        if call.path == "/mcp":
            answer.headers |= mcp.CORS_HEADERS
        return answer

    def _public_route(self, call: Call) -> Answer | None:
        if call.path == "/healthz":
            return Answer(200, {"ok": True, "service": "memory-server", "version": None})
        if call.path == _OAUTH_METADATA:
            return Answer(200, _oauth_metadata(self._origin(call)))
        if (call.method, call.path) == ("OPTIONS", "/mcp"):
            return Answer(204, b"")
        if call.path.startswith("/auth/"):
            raise Problem(404, "The sandbox has no browser sign-in. Use a PAT or an API key.")
        return None

    def _authenticated_route(self, call: Call, request_id: str) -> Answer:
        entry = self._authenticate(call)
        if not entry:
            challenge = f'Bearer resource_metadata="{self._origin(call)}{_OAUTH_METADATA}"'
            return Answer(401, {"error": "Unauthorized"}, {"www-authenticate": challenge})
        # Entries of the older registry versions lack these fields.
        entry = {"kind": "api-key", "permissions": registry.PERMISSIONS} | entry
        match call.method, call.segments:
            case "GET", ["api", "session"]:
                return Answer(200, _session(entry))
            case _, ["api", *_]:
                return rest.answer(call, self._caller(call, entry))
            case _, ["mcp"]:
                release = self.behaviour.worker_release
                return mcp.Endpoint(self._caller(call, entry), release, request_id).answer(call)
        raise Problem(404, "Not found")

    def _authenticate(self, call: Call) -> Entry | None:
        presented = _credential_in(call)
        text = self.database.secrets(SCRIPT).get("MEMORY_API_KEY_REGISTRY", "")
        newest_version = 3 if self.behaviour.worker_is_at_least("3.1.0") else 2
        now = self.behaviour.now().timestamp()
        for entry in registry.entries(text, newest_version=newest_version):
            if (entry.get("kind", "api-key"), entry["digest"]) == presented:
                ends = [registry.instant(entry.get(name)) for name in ("expiresAt", "disabledAt")]
                return entry if all(end is None or now < end for end in ends) else None
        return None

    def _caller(self, call: Call, entry: Entry) -> Caller:
        has_applications = self.behaviour.worker_is_at_least("3.2.0")
        application = call.headers.get("x-memory-application") if has_applications else None
        name = profile_of(entry["userId"], entry.get("logicalScope"), application)
        profile = Profile(self.behaviour.namespaces[0], name)
        memories = Memories(self.database, self.behaviour, profile, call.fault)
        return Caller(entry["permissions"], memories, self.search)

    def _origin(self, call: Call) -> str:
        """The sandbox's address as this client spells it, since OAuth clients compare the two."""
        host = call.headers.get("host", "")
        return f"http://{host}" if re.fullmatch(LOOPBACK_HOST, host) else self.url


def _credential_in(call: Call) -> tuple[str, str] | None:
    """The kind and digest of the call's credential, or None if it is not sent as it must be."""
    scheme, _, secret = call.headers.get("authorization", "").partition(" ")
    if "x-memory-scope" in call.headers or (scheme and "x-memory-api-key" in call.headers):
        return None
    if not scheme:
        scheme, secret = "ApiKey", call.headers.get("x-memory-api-key", "")
    is_pat = re.fullmatch(r"memory_pat_[A-Za-z0-9_-]{43}", secret)
    has_its_scheme = scheme == "Bearer" if is_pat else scheme.lower() == "apikey"
    if not has_its_scheme or not re.fullmatch(r"[!-~]{32,512}", secret):
        return None
    return "pat" if is_pat else "api-key", "sha256:" + hashlib.sha256(secret.encode()).hexdigest()


def _oauth_metadata(origin: str) -> dict[str, object]:
    return {
        "resource": origin,
        "authorization_servers": [origin],
        "scopes_supported": [f"memory:{permission}" for permission in registry.PERMISSIONS],
        "bearer_methods_supported": ["header"],
    }


def _session(entry: Entry) -> dict[str, object]:
    return {
        "authenticated": True,
        "authMode": entry["kind"],
        "user": {"id": entry["id"], "email": None, "name": None},
        "expiresAt": None,
        "permissions": entry["permissions"],
        "refreshable": False,
    }
