"""Gathers what Cloudflare and the state folder know about the registry on a script."""

from contextlib import closing

from memadmin.base import times
from memadmin.credentials import history, marker, revocations, status
from memadmin.credentials.clock import Clocks
from memadmin.credentials.deployment import Deployment
from memadmin.credentials.push_record import PushFile
from memadmin.credentials.registry import Registry
from memadmin.jobs.credentials.editing import Warn, warning_on_failure
from memadmin.net.cloudflare import Cloudflare
from memadmin.net.scripts import Script
from memadmin.net.transport import Settings


def observe(script: Script, *, warn: Warn) -> Deployment:
    listing = script.list_secrets()
    clocks = Clocks(times.now(), listing.server_time)
    past = history.History()
    with warning_on_failure("the history cannot be read", warn):
        past = history.read()
    return Deployment(
        destination=script.identity,
        has_registry=marker.REGISTRY_SECRET in listing.names,
        markers=marker.among(listing.names),
        clocks=clocks,
        record=PushFile(script.identity).load(),
        revoked_here=revocations.load(),
        history=past,
    )


def check_status(
    registry: Registry, script_name: str, settings: Settings, *, warn: Warn
) -> tuple[status.Status, Deployment]:
    """`registry status`"""
    script = Script(Cloudflare(settings), script_name)
    with closing(script.api.transport):
        deployment = observe(script, warn=warn)
    return status.judge(registry, deployment), deployment
