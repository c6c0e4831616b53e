"""Checks the Cloudflare account, token, namespace and script, and this machine's clock."""

from collections.abc import Iterator
from contextlib import closing

from memadmin.base import times
from memadmin.config import api_token, variables
from memadmin.credentials.clock import Clocks
from memadmin.jobs.credentials.observing import observe
from memadmin.jobs.doctor.check import Check, guarded
from memadmin.jobs.doctor.registry import LocalRegistry, check_pushed
from memadmin.net.cloudflare import Cloudflare
from memadmin.net.scripts import Script
from memadmin.net.token_check import check_token
from memadmin.net.transport import Settings


def check_cloudflare(
    namespace: str, script: str | None, local: LocalRegistry, settings: Settings
) -> Iterator[Check]:
    if not (variables.optional("CLOUDFLARE_ACCOUNT_ID") or api_token.is_configured()):
        detail = "CLOUDFLARE_ACCOUNT_ID and CLOUDFLARE_API_TOKEN are not set"
        yield Check("variables", "skipped", detail, "Set them to push or to migrate.")
        return
    api = Cloudflare(settings)
    yield Check("variables", "ok", f"account {api.account} at {api.transport.base_url}")

    def token() -> Iterator[Check]:
        found = check_token(api)
        yield Check("cloudflare token", "ok", f"an active {found.kind} token")
        if difference := Clocks(times.now(), found.server_time).difference:
            yield Check(
                "clock",
                "warning",
                difference,
                "Correct the clock, because memadmin uses it to date revocations.",
            )
        yield from guarded("namespace", has_namespace)
        if script:
            yield from guarded("script", lambda: _script(Script(api, script), local))

    def has_namespace() -> Iterator[Check]:
        api.require_namespace(namespace)
        yield Check("namespace", "ok", f"{namespace} exists")

    with closing(api.transport):
        yield from guarded("cloudflare token", token)


def _script(script: Script, local: LocalRegistry) -> Iterator[Check]:
    deployment = observe(script, local.history())
    if not deployment.has_registry:
        remedy = (
            "Check that --script names the right script (usually memory-server). If so, push "
            "with --first-push."
        )
        yield Check("script", "warning", f"{script.name} has no registry", remedy)
        return
    unmarked = "" if deployment.markers else ", but no marker that identifies it"
    yield Check("script", "ok", f"{script.name} has a registry{unmarked}")
    if registry := local.load():
        yield from check_pushed(registry, deployment)
