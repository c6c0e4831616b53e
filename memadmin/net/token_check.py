"""Asks Cloudflare whether the API token is active."""

from dataclasses import dataclass
from datetime import datetime

from memadmin.base.errors import MemadminError
from memadmin.config import variables
from memadmin.net.cloudflare import Cloudflare
from memadmin.net.transport import Request


@dataclass(frozen=True)
class TokenCheck:
    kind: str  # `user` or `account`
    server_time: datetime | None


def check_token(api: Cloudflare) -> TokenCheck:
    """Verify it as a user token, then as an account token. Each kind has its own route."""
    for kind, owner in (("user", "/user"), ("account", f"/accounts/{api.account}")):
        reply = api.transport.send(Request("GET", f"{owner}/tokens/verify"), safe_to_repeat=True)
        match reply.body:
            case {"result": {"status": "active"}} if reply.ok:
                return TokenCheck(kind, reply.date)
    raise MemadminError(
        f"the token from {variables.source('CLOUDFLARE_API_TOKEN')} is not active at "
        f"{api.transport.host}, as a user token or as a token of this account",
        code="unauthorized",
        hint="Check that it is an API token (not a global key), and that it has not expired.",
    )
