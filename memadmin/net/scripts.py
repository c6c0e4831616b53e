"""A Worker script's secrets, and the check of a Cloudflare token."""

from dataclasses import dataclass

from memadmin.base.errors import MemadminError
from memadmin.net.cloudflare import Cloudflare, error_codes
from memadmin.net.memories import segment
from memadmin.net.transport import NoAnswer, Reply, Request

_KNOWN_CODES = {
    10007: (
        "no-such-script",
        "the account has no such script",
        "Check --script and CLOUDFLARE_ACCOUNT_ID. The backend is memory-server by default.",
    ),
    10054: (
        "secret-too-large",
        "Cloudflare finds the secret too large",
        "Make it smaller with `memadmin token revoke` and `memadmin registry prune`.",
    ),
    10215: (
        "version-not-deployed",
        "the script's latest version is not deployed",
        "Deploy it and push again, or give `memadmin registry emit` to "
        "`wrangler versions secret put`.",
    ),
}


@dataclass(frozen=True)
class Script:
    api: Cloudflare
    name: str

    @property
    def identity(self) -> str:
        return f"script {self.name} (account {self.api.account} at {self.api.transport.base_url})"

    def secret_names(self) -> list[str]:
        reply = self._call("GET", None)
        secrets = reply.body.get("result")
        if not isinstance(secrets, list):
            raise NoAnswer(self.api.transport.host, f"{reply} without a list of secrets")
        return [str(secret.get("name")) for secret in secrets if isinstance(secret, dict)]

    def put_secret(self, name: str, text: str) -> None:
        self._call("PUT", {"name": name, "text": text, "type": "secret_text"})

    def _call(self, method: str, body: object) -> Reply:
        path = f"/accounts/{self.api.account}/workers/scripts/{segment(self.name)}/secrets"
        reply = self.api.transport.send(Request(method, path, body=body), safe_to_repeat=True)
        if reply.ok and reply.body.get("success") is not False:
            return reply
        for number in error_codes(reply):
            if number in _KNOWN_CODES:
                code, cause, hint = _KNOWN_CODES[number]
                message = f"{self.name}: {cause} (code {number}); nothing was deployed"
                raise MemadminError(message, code=code, hint=hint)
        raise self.api.failure(reply, permission="Workers Scripts Write")


def token_kind(api: Cloudflare) -> str:
    """`user` or `account`. Each kind of token is refused on the other's route."""
    for kind, owner in (("user", "/user"), ("account", f"/accounts/{api.account}")):
        reply = api.transport.send(Request("GET", f"{owner}/tokens/verify"), safe_to_repeat=True)
        match reply.body:
            case {"result": {"status": "active"}} if reply.ok:
                return kind
    raise MemadminError(
        f"{api.transport.host} takes CLOUDFLARE_API_TOKEN for neither an active user token nor an "
        "active token of this account",
        code="unauthorized",
        hint="Check that it is an API token (not a global key), and that it has not expired.",
    )
