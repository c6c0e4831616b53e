"""Gathers what Cloudflare and the history know about the registry on a script."""

from contextlib import closing

from memadmin.base import times
from memadmin.credentials import marker, status, tombstones
from memadmin.credentials.clock import Clocks
from memadmin.credentials.deployment import Deployment
from memadmin.credentials.history import History
from memadmin.credentials.registry import Registry
from memadmin.net.cloudflare import Cloudflare
from memadmin.net.scripts import Script
from memadmin.net.transport import Settings


def observe(script: Script, history: History) -> Deployment:
    listing = script.list_secrets()
    return Deployment(
        destination=script.identity,
        has_registry=marker.REGISTRY_SECRET in listing.names,
        markers=marker.among(listing.names),
        tombstones=tombstones.among(listing.names),
        clocks=Clocks(times.now(), listing.server_time),
        history=history,
    )


def check_status(
    registry: Registry, history: History, script_name: str, settings: Settings
) -> tuple[status.Status, Deployment]:
    """`registry status`"""
    script = Script(Cloudflare(settings), script_name)
    with closing(script.api.transport):
        deployment = observe(script, history)
    return status.judge(registry, deployment), deployment
