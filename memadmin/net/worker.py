"""A client for the memory Worker's REST API, signed in with one credential."""

import hashlib
import re
from dataclasses import dataclass
from functools import cached_property

from memadmin.base import endpoints
from memadmin.base.errors import Interrupted, MemadminError, Refused, Temporary
from memadmin.base.releases import (
    FIRST_RELEASE_WITH_APPLICATIONS,
    Release,
    release_text,
)
from memadmin.base.secret_patterns import PAT_FORM
from memadmin.config import variables
from memadmin.net.mcp import Mcp
from memadmin.net.memories import PAGE_SIZE, Declined, Page, segment
from memadmin.net.pacer import Pacer, schedule_for
from memadmin.net.transport import Reply, Request, Settings, Transport


def credential_from_environment(variable: str | None = None) -> str:
    """Read a credential from the named variable, or else from MEMORY_PAT or MEMORY_API_KEY."""
    usual = variables.worker_credential_variables()
    if not variable and len(usual) > 1:
        raise MemadminError(
            "MEMORY_PAT and MEMORY_API_KEY are both set", code="two-credentials", hint="Unset one."
        )
    name = variable or (usual[0] if usual else "MEMORY_PAT")
    # Quotes could be part of an API key, so they get a warning and not an error.
    credential = variables.required(name, purpose="a credential", may_have_quotes=True)
    return endpoints.header_secret(credential, what=name)


@dataclass(frozen=True)
class Session:
    entry_id: str
    kind: str
    permissions: tuple[str, ...]


class Worker:
    def __init__(
        self, url: str, credential: str | None, settings: Settings, *, application: str = ""
    ) -> None:
        headers = {}
        if credential is not None:
            scheme = "Bearer" if PAT_FORM.fullmatch(credential) else "ApiKey"
            headers["authorization"] = f"{scheme} {credential}"
        if application:
            if not re.fullmatch(r"[ -~]+", application):
                raise MemadminError(
                    "MEMORY_APPLICATION is not plain ASCII, so it cannot be sent as a header",
                    hint="Reach this profile by its agent-memory: address.",
                )
            headers["x-memory-application"] = application
        self._tag = hashlib.sha256(f"identity {credential} {application}".encode()).hexdigest()[:12]
        # The Worker reaches Agent Memory by a binding, so the API's per-user limit is not assumed.
        schedule = schedule_for(settings.rate_limit, assumed=None, usage_file=None)
        self.transport = Transport(
            endpoints.base_url(url, what="the Worker's address"),
            headers=headers,
            pacer=Pacer(schedule, halt=settings.halt, notify=settings.notify),
            settings=settings,
        )
        self.mcp = Mcp(self.transport)
        self._application = application

    def release(self) -> Release | None:
        """Return the Worker's release, such as (3, 2, 0), or None if it cannot be found out.

        Only MCP's handshake gives the release, and it needs a credential that the Worker accepts.
        """
        try:
            return self.mcp.initialize().release
        except Interrupted:
            raise
        except MemadminError:
            return None

    def check_health(self) -> None:
        """Raise unless the server at this address is a memory Worker, and is up."""
        reply = self.transport.send(Request("GET", "/healthz"), safe_to_repeat=True)
        if not reply.body.get("ok") or reply.body.get("service") != "memory-server":
            raise self._not_a_worker(reply)

    def oauth_metadata(self) -> Reply:
        """The document that tells an MCP client where to sign in. It needs no credential.

        It is asked for only once, since none of memadmin's own work depends on it.
        """
        request = Request("GET", "/.well-known/oauth-protected-resource")
        return self.transport.send(request, safe_to_repeat=False)

    def ask_session(self) -> Session | None:
        """Ask the Worker about the credential. Return None if the Worker refuses it."""
        reply = self.transport.send(Request("GET", "/api/session"), safe_to_repeat=True)
        if reply.status == 401:
            # Any server can say 401, and so can a proxy in front of the Worker. Only the Worker's
            # own 401 shows that the credential no longer works.
            if reply.body.get("error") != "Unauthorized":
                raise self._not_a_worker(reply)
            self.check_health()
            return None
        match reply.body:
            case {"user": {"id": str(entry)}, "authMode": str(kind), "permissions": list(granted)}:
                return Session(entry, kind, tuple(map(str, granted)))
        raise self._failure(reply)

    @cached_property
    def session(self) -> Session:
        if session := self.ask_session():
            return session
        raise self._failure(Reply(401, {}))

    @property
    def identity(self) -> str:
        # The Worker does not say which profile it opens, so identify the profile by the credential.
        return f"worker:{self.transport.base_url} (key {self.session.entry_id}, {self._tag})"

    def require(self, *permissions: str) -> None:
        """Refuse unless the credential has these permissions and opens the right profile."""
        if lacking := [name for name in permissions if name not in self.session.permissions]:
            raise Refused(
                f"the credential {self.session.entry_id} lacks the {' and '.join(lacking)} "
                "permission; nothing was written",
                code="missing-permission",
                hint=f"Use a credential minted with --permissions {','.join(permissions)}.",
            )
        if self._application:
            self._require_applications()

    def _require_applications(self) -> None:
        """Refuse a Worker so old that it would ignore the application and open another profile."""
        try:
            release = self.mcp.initialize().release
            found = (
                f"is release {release_text(release)}" if release else "does not give its release"
            )
        except (Temporary, Interrupted):
            raise
        except MemadminError as error:
            release, found = None, f"could not be asked for its release ({error.message})"
        if release is None or release < FIRST_RELEASE_WITH_APPLICATIONS:
            needed = release_text(FIRST_RELEASE_WITH_APPLICATIONS)
            raise Refused(
                f"MEMORY_APPLICATION is set, but the Worker at {self.transport.host} {found}. "
                f"A Worker older than {needed} ignores the application and opens another profile; "
                "nothing was read or written",
                code="application-unsupported",
                hint=f"Use a Worker of release {needed} or later, or reach the profile by its "
                "agent-memory: address. If you did not mean an application's profile, unset "
                "MEMORY_APPLICATION.",
            )

    def page(self, cursor: str | None) -> Page:
        query: dict[str, str | int] = {"limit": PAGE_SIZE}
        if cursor:
            query["cursor"] = cursor
        reply = self._call(Request("GET", "/api/memories", query), tolerate=())
        return Page(reply.body.get("memories"), reply.body.get("cursor"))

    def get(self, memory_id: str) -> object | None:
        reply = self._by_id("GET", memory_id)
        return reply.body if reply.ok else None

    def remember(self, content: str, session_id: str | None) -> object | Declined:
        body = {"content": content} | ({} if session_id is None else {"sessionId": session_id})
        reply = self._call(Request("POST", "/api/memories", body=body), tolerate=(400, 413, 422))
        return reply.body if reply.ok else Declined(str(reply))

    def delete(self, memory_id: str) -> bool:
        return self._by_id("DELETE", memory_id).ok

    def _by_id(self, method: str, memory_id: str) -> Reply:
        request = Request(method, f"/api/memories/{segment(memory_id)}", answers=(500,))
        return self._call(request, tolerate=(404, 500))

    def _call(self, request: Request, *, tolerate: tuple[int, ...]) -> Reply:
        reply = self.transport.send(request, safe_to_repeat=request.method != "POST")
        if not reply.ok and reply.status not in tolerate:
            raise self._failure(reply)
        return reply

    def _failure(self, reply: Reply) -> MemadminError:
        if reply.status in (401, 403):
            return MemadminError(
                f"the Worker at {self.transport.host} refused the credential: {reply}",
                code="unauthorized",
                hint="Check it with `memadmin token verify`: it may be expired, revoked, missing "
                "a permission, or not pushed yet. A Worker older than 3.1.0 refuses every "
                "credential in a version 3 registry.",
            )
        return self._not_a_worker(reply)

    def _not_a_worker(self, reply: Reply) -> MemadminError:
        return MemadminError(
            f"{self.transport.host} did not answer as the memory Worker does: {reply}",
            code="not-a-worker",
            hint="Give the Worker's public address, without /api or /mcp.",
        )
