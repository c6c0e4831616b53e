"""Checks whatever is configured, changing nothing."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Literal

from memadmin import endpoints, files, times
from memadmin.credentials import policy, push, storage, validation
from memadmin.errors import MemadminError, explain
from memadmin.net.cloudflare import Cloudflare
from memadmin.net.scripts import Script, token_kind
from memadmin.net.transport import Settings
from memadmin.net.worker import Worker, credential_from_environment


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "skipped", "warning", "failed"]
    detail: str
    remedy: str | None = None


def examine(
    find_home: Callable[[], storage.Home], *, namespace: str, script: str | None, settings: Settings
) -> Iterator[Check]:
    yield from _guarded("variables", lambda: _cloudflare(namespace, script, settings))
    yield from _guarded("worker", lambda: _worker(settings))
    yield from _guarded("registry", lambda: _registry(find_home()))
    yield from _guarded("state folder", _state_folder)


def _guarded(name: str, checks: Callable[[], Iterator[Check]]) -> Iterator[Check]:
    """A failure ends only its own group of checks."""
    try:
        yield from checks()
    except (MemadminError, OSError) as raised:
        error = explain(raised)
        yield Check(name, "failed", error.message, error.hint)


def _cloudflare(namespace: str, script: str | None, settings: Settings) -> Iterator[Check]:
    if not (os.environ.get("CLOUDFLARE_ACCOUNT_ID") or os.environ.get("CLOUDFLARE_API_TOKEN")):
        detail = "CLOUDFLARE_ACCOUNT_ID and CLOUDFLARE_API_TOKEN are not set"
        yield Check("variables", "skipped", detail, "Set them to push or to migrate.")
        return
    api = Cloudflare(settings)
    yield Check("variables", "ok", f"account {api.account} at {api.transport.base_url}")

    def token() -> Iterator[Check]:
        yield Check("cloudflare token", "ok", f"an active {token_kind(api)} token")
        yield from _guarded("namespace", has_namespace)
        if script:
            yield from _guarded("script", lambda: _script(Script(api, script)))

    def has_namespace() -> Iterator[Check]:
        api.require_namespace(namespace)
        yield Check("namespace", "ok", f"{namespace} exists")

    with closing(api.transport):
        yield from _guarded("cloudflare token", token)


def _script(script: Script) -> Iterator[Check]:
    if push.SECRET_NAME in script.secret_names():
        yield Check("script", "ok", f"{script.name} has a registry")
    else:
        remedy = "Name the backend script, or push to it with --first-push."
        yield Check("script", "warning", f"{script.name} has no registry", remedy)


def _worker(settings: Settings) -> Iterator[Check]:
    has_credential = os.environ.get("MEMORY_PAT") or os.environ.get("MEMORY_API_KEY")
    if not (os.environ.get("MEMORY_SERVER_URL") or has_credential):
        yield Check("worker", "skipped", "MEMORY_SERVER_URL is not set", "Set it to check it.")
        return
    url = endpoints.variable("MEMORY_SERVER_URL", purpose="the Worker's address")
    worker = Worker(url, None, settings)
    with closing(worker.transport):
        worker.check_health()
    yield Check("worker", "ok", f"{worker.transport.base_url} is up")
    if has_credential:
        yield from _guarded("credential", lambda: _credential(url, settings))


def _credential(url: str, settings: Settings) -> Iterator[Check]:
    worker = Worker(url, credential_from_environment(), settings)
    with closing(worker.transport):
        session = worker.session
    yield Check("credential", "ok", f"{session.entry_id} has {','.join(session.permissions)}")


def _registry(home: storage.Home) -> Iterator[Check]:
    if home == storage.default_home() and not storage.default_home().path.exists():
        yield Check("registry", "skipped", f"there is none at {home}", "Set MEMADMIN_REGISTRY.")
        return
    findings = policy.review(validation.read(home.read()), policy.Policy(), now=times.now())
    for finding in findings:
        fatal = finding.severity == "error" and finding.code != "byte-order-mark"
        problem, _, remedy = finding.message.partition(". ")
        detail = f"{finding.path}: {problem}"
        yield Check("registry", "failed" if fatal else "warning", detail, remedy or "Mend it.")
    if not findings:
        yield Check("registry", "ok", f"{home} is valid")
    for exposure in home.exposures():
        yield Check("registry file", "warning", *exposure)


def _state_folder() -> Iterator[Check]:
    folder = files.state_dir()
    if not folder.exists():
        yield Check("state folder", "ok", f"{folder} will be made when it is needed")
    elif not (folder.is_dir() and os.access(folder, os.W_OK)):
        remedy = "Point MEMADMIN_STATE_DIR at a folder of your own."
        yield Check("state folder", "failed", f"{folder} is not a writable folder", remedy)
    elif os.name == "posix" and folder.stat().st_mode & 0o077:
        yield Check(
            "state folder", "warning", f"{folder} is open to others", "Run chmod 700 on it."
        )
    else:
        yield Check("state folder", "ok", f"{folder} is private")
