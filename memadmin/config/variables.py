"""The environment variables that memadmin reads."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

from memadmin.base.endpoints import MANAGER_ADDRESSES, base_url
from memadmin.base.errors import MemadminError


def is_set(name: str) -> bool:
    """Whether the variable exists, even if it is empty."""
    return name in os.environ


def text(name: str) -> str:
    """The variable's value, or an empty string if it is not set."""
    return os.environ.get(name, "")


def optional(name: str) -> str | None:
    """The variable's value, or None if it is empty or not set."""
    return text(name) or None


def all_except(prefixes: tuple[str, ...]) -> dict[str, str]:
    """The variables to give to a child process, without those that have one of these prefixes."""
    return {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}


def state_dir() -> Path:
    """The folder of the journal and push records. It may not exist yet."""
    import platformdirs  # here, so that --help starts quickly

    return Path(optional("MEMADMIN_STATE_DIR") or platformdirs.user_state_path("memadmin"))


def required(name: str, *, purpose: str) -> str:
    """A required variable, without the line end or byte-order mark that a pipe may have added."""
    value = text(name).strip("\ufeff \t\r\n")
    if not value:
        raise MemadminError(
            f"{name} is not set",
            code="missing-variable",
            hint=f"Set it to {purpose}. To rehearse, `memadmin sandbox serve` prints values.",
        )
    if value.startswith(MANAGER_ADDRESSES):
        raise MemadminError(
            f"{name} holds a secret manager's address, not the value behind it",
            code="unresolved-reference",
            hint="Run memadmin through the manager, as in `pass-cli run -- memadmin ...`.",
        )
    return value


def api_base_url() -> str:
    address = optional("CLOUDFLARE_API_BASE_URL") or "https://api.cloudflare.com/client/v4"
    return base_url(address, what="CLOUDFLARE_API_BASE_URL")


def account_id() -> str:
    account = required("CLOUDFLARE_ACCOUNT_ID", purpose="your account id").lower()
    if not re.fullmatch(r"[0-9a-f]{32}", account):
        raise MemadminError(
            "CLOUDFLARE_ACCOUNT_ID is not 32 hexadecimal characters",
            code="bad-account-id",
            hint="Copy the account id from the dashboard, or from `wrangler whoami`.",
        )
    return account


def destination() -> dict[str, str | None]:
    """The API host and account for a plan or result to name. An offline plan needs no account."""
    try:
        account = account_id()
    except MemadminError:
        account = None
    return {"apiHost": urlsplit(api_base_url()).netloc, "accountId": account}
