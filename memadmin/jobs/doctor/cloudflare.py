"""Checks the Cloudflare account, token, namespace and script."""

from collections.abc import Iterator
from contextlib import closing

from memadmin.config import variables
from memadmin.credentials import push
from memadmin.jobs.doctor.check import Check, guarded
from memadmin.net.cloudflare import Cloudflare
from memadmin.net.scripts import Script, token_kind
from memadmin.net.transport import Settings


def check_cloudflare(namespace: str, script: str | None, settings: Settings) -> Iterator[Check]:
    if not (
        variables.optional("CLOUDFLARE_ACCOUNT_ID") or variables.optional("CLOUDFLARE_API_TOKEN")
    ):
        detail = "CLOUDFLARE_ACCOUNT_ID and CLOUDFLARE_API_TOKEN are not set"
        yield Check("variables", "skipped", detail, "Set them to push or to migrate.")
        return
    api = Cloudflare(settings)
    yield Check("variables", "ok", f"account {api.account} at {api.transport.base_url}")

    def token() -> Iterator[Check]:
        yield Check("cloudflare token", "ok", f"an active {token_kind(api)} token")
        yield from guarded("namespace", has_namespace)
        if script:
            yield from guarded("script", lambda: _script(Script(api, script)))

    def has_namespace() -> Iterator[Check]:
        api.require_namespace(namespace)
        yield Check("namespace", "ok", f"{namespace} exists")

    with closing(api.transport):
        yield from guarded("cloudflare token", token)


def _script(script: Script) -> Iterator[Check]:
    if push.SECRET_NAME in script.secret_names():
        yield Check("script", "ok", f"{script.name} has a registry")
    else:
        remedy = "Name the backend script, or push to it with --first-push."
        yield Check("script", "warning", f"{script.name} has no registry", remedy)
