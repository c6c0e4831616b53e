"""Deletes a whole Agent Memory profile. Only `migrate retire` does this."""

from memadmin.net.cloudflare import Cloudflare
from memadmin.net.memories import segment
from memadmin.net.transport import Request


def delete_profile(api: Cloudflare, namespace: str, name: str) -> None:
    """Ask for the deletion. A retry can get 404, so callers must list the profile to confirm it."""
    path = f"{api.namespace_path(namespace)}/profiles/{segment(name)}"
    api.call(Request("DELETE", path), tolerate=(404,))
