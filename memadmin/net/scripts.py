"""Lists and changes the secrets of a Worker script."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from memadmin.base.errors import MemadminError
from memadmin.net.cloudflare import Cloudflare, error_codes
from memadmin.net.memories import segment
from memadmin.net.transport import NoAnswer, Reply, Request

_KNOWN_CODES = {
    10007: (
        "no-such-script",
        "the account has no such script",
        "Check --script and the account id. The script is usually named memory-server.",
    ),
    10054: (
        "secret-too-large",
        "the registry is too large for a Cloudflare secret",
        "Make it smaller with `memadmin token revoke` and `memadmin registry prune`.",
    ),
    10215: (
        "version-not-deployed",
        "the script's latest version is not deployed",
        "Deploy that version and push again. Or pipe `memadmin registry emit` into `wrangler "
        "versions secret put MEMORY_API_KEY_REGISTRY`.",
    ),
}


@dataclass(frozen=True)
class SecretListing:
    names: list[str]
    server_time: datetime | None


@dataclass(frozen=True)
class Script:
    api: Cloudflare
    name: str

    @property
    def identity(self) -> str:
        return f"script {self.name} (account {self.api.account} at {self.api.transport.base_url})"

    def list_secrets(self) -> SecretListing:
        reply = self._call(Request("GET", f"{self._path}/secrets"))
        secrets = reply.body.get("result")
        if not isinstance(secrets, list):
            raise NoAnswer(self.api.transport.host, f"{reply} without a list of secrets")
        names = [str(secret.get("name")) for secret in secrets if isinstance(secret, dict)]
        return SecretListing(names, reply.date)

    def put_secret(self, name: str, text: str) -> None:
        self._call(Request("PUT", f"{self._path}/secrets", body=_secret(name, text)))

    def change_secrets(self, texts: Mapping[str, str | None]) -> None:
        """Set several secrets in one version of the script. A text of None deletes that secret."""
        secrets = {n: None if text is None else _secret(n, text) for n, text in texts.items()}
        self._call(
            Request(
                "PATCH",
                f"{self._path}/secrets-bulk",
                body={"secrets": secrets},
                content_type="application/merge-patch+json",
            )
        )

    @property
    def _path(self) -> str:
        return f"/accounts/{self.api.account}/workers/scripts/{segment(self.name)}"

    def _call(self, request: Request) -> Reply:
        reply = self.api.transport.send(request, safe_to_repeat=True)
        if reply.ok and reply.body.get("success") is not False:
            return reply
        for number in error_codes(reply):
            if number in _KNOWN_CODES:
                code, cause, hint = _KNOWN_CODES[number]
                message = f"{self.name}: {cause} (code {number}); nothing was deployed"
                raise MemadminError(message, code=code, hint=hint)
        raise self.api.failure(reply, permission="Workers Scripts Write")


def _secret(name: str, text: str) -> dict[str, str]:
    return {"name": name, "text": text, "type": "secret_text"}
