"""Cloudflare's API: the account and its Agent Memory namespaces."""

import hashlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass

from memadmin.base import endpoints, profiles
from memadmin.base.errors import MemadminError, Temporary
from memadmin.base.profiles import check_name
from memadmin.config import api_token, variables
from memadmin.net.limits import PER_USER
from memadmin.net.memories import PAGE_SIZE, Declined, Page, every_entry, segment
from memadmin.net.pacer import Pacer, schedule_for
from memadmin.net.transport import NoAnswer, Reply, Request, Settings, Transport


class Cloudflare:
    """A client for the account in CLOUDFLARE_ACCOUNT_ID, or in the selected environment."""

    def __init__(self, settings: Settings) -> None:
        base = variables.api_base_url()
        self.account = variables.account_id()
        token = api_token.read()
        token = endpoints.header_secret(token, what=variables.source("CLOUDFLARE_API_TOKEN"))
        # The limit belongs to the token's user, so each token has its own record of use.
        login = hashlib.sha256(f"usage {base} {token}".encode()).hexdigest()[:16]
        try:
            usage_file = variables.state_dir() / "usage" / login
        except MemadminError:  # with no home folder, this run paces itself without the record
            usage_file = None
        schedule = schedule_for(settings.rate_limit, assumed=PER_USER, usage_file=usage_file)
        self.transport = Transport(
            base,
            headers={"authorization": f"Bearer {token}"},
            pacer=Pacer(schedule, halt=settings.halt, notify=settings.notify),
            settings=settings,
        )
        self._namespaces: set[str] = set()
        self._checking = threading.Lock()

    def failure(self, reply: Reply, *, permission: str) -> MemadminError:
        """Return a general error for a failed reply, for callers that have no more specific one."""
        codes = ", ".join(map(str, error_codes(reply)))
        answer = f"{self.transport.host} answered {reply}" + (f", code {codes}" if codes else "")
        if reply.status in (401, 403):
            beta = ", and that the account is in the beta" if "Memory" in permission else ""
            source = variables.source("CLOUDFLARE_API_TOKEN")
            return MemadminError(
                f"the token from {source} was refused for account {self.account}: {answer}",
                code="unauthorized",
                hint=f"Check that the token is current and has the {permission} permission on "
                f"this account{beta}.",
            )
        return MemadminError(
            answer, code="api-error", hint="Check the variables with `memadmin doctor`."
        )

    def require_namespace(self, namespace: str) -> None:
        """Raise if the namespace does not exist, so that a typo is not taken for empty profiles."""
        with self._checking:
            if namespace in self._namespaces:
                return
            reply = self.call(Request("GET", self.namespace_path(namespace)), tolerate=(404,))
            if not reply.ok:
                raise MemadminError(
                    f"account {self.account} at {self.transport.host} has no namespace {namespace}",
                    code="no-such-namespace",
                    hint="Check the namespace's spelling, and "
                    f"{variables.source('CLOUDFLARE_ACCOUNT_ID')}.",
                )
            self._namespaces.add(namespace)

    def profile_names(self, namespace: str) -> Iterator[str]:
        self.require_namespace(namespace)

        def fetch(cursor: str | None) -> Page:
            if page := self.page(f"{self.namespace_path(namespace)}/profiles", cursor):
                return page
            raise Temporary(
                f"the namespace {namespace} exists, but {self.transport.host} answered 404 when "
                "asked for its profiles",
                code="broken-listing",
                hint="Run this again. If it keeps happening, report it to the service.",
            )

        return (entry["name"] for entry in every_entry(fetch, key="name"))

    def namespace_path(self, namespace: str) -> str:
        check_name(namespace, "namespace")
        return f"/accounts/{self.account}/agent-memory/namespaces/{namespace}"

    def page(self, path: str, cursor: str | None) -> Page | None:
        query: dict[str, str | int] = {"per_page": PAGE_SIZE}
        if cursor:
            query["cursor"] = cursor
        reply = self.call(Request("GET", path, query), tolerate=(404,))
        if not reply.ok:
            return None
        info = reply.body.get("result_info") or {}
        return Page(reply.body.get("result"), info.get("cursor") if isinstance(info, dict) else 0)

    def call(self, request: Request, *, tolerate: tuple[int, ...]) -> Reply:
        """Send an Agent Memory request, and raise if it fails with a status not in `tolerate`.

        A POST is never retried, because it could store the same memory twice.
        """
        reply = self.transport.send(request, safe_to_repeat=request.method != "POST")
        if reply.ok and reply.body.get("success") is False:
            raise NoAnswer(self.transport.host, f"{reply} that reports a failure")
        if not reply.ok and reply.status not in tolerate:
            raise self.failure(reply, permission="Agent Memory Write")
        return reply


def error_codes(reply: Reply) -> list[int]:
    """Return Cloudflare's numeric error codes. Its messages may quote the request, so omit them."""
    errors = reply.body.get("errors")
    found = (
        [e.get("code") for e in errors if isinstance(e, dict)] if isinstance(errors, list) else []
    )
    return [code for code in found if isinstance(code, int)]


@dataclass(frozen=True)
class CloudflareProfile:
    api: Cloudflare
    namespace: str
    name: str

    @property
    def identity(self) -> str:
        account, api = self.api.account, self.transport.base_url
        return profiles.identity(self.namespace, self.name, account=account, api=api)

    @property
    def transport(self) -> Transport:
        return self.api.transport

    def page(self, cursor: str | None) -> Page | None:
        page = self.api.page(f"{self._path}/memories", cursor)
        if cursor is None and not (page and page.entries):
            self.api.require_namespace(self.namespace)
        return page

    def get(self, memory_id: str) -> object | None:
        reply = self._by_id("GET", memory_id)
        return reply.body.get("result") or {} if reply.ok else None

    def remember(self, content: str, session_id: str | None) -> object | Declined:
        body = {"content": content, "sessionId": session_id}
        request = Request("POST", f"{self._path}/remember", body=body)
        reply = self.api.call(request, tolerate=(400, 413, 422))
        return reply.body.get("result") if reply.ok else Declined(str(reply))

    def delete(self, memory_id: str) -> bool:
        return self._by_id("DELETE", memory_id).ok

    def _by_id(self, method: str, memory_id: str) -> Reply:
        request = Request(method, f"{self._path}/memories/{segment(memory_id)}", answers=(500,))
        return self.api.call(request, tolerate=(404, 500))

    @property
    def _path(self) -> str:
        return f"{self.api.namespace_path(self.namespace)}/profiles/{segment(self.name)}"
