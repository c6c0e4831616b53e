"""Reads environment variables. With --env, that environment's settings take their place."""

import getpass
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import quote, urlsplit

from memadmin.base import paths
from memadmin.base.endpoints import base_url
from memadmin.base.errors import MemadminError, UsageError, still_in_quotes
from memadmin.base.secret_patterns import MANAGER_ADDRESSES
from memadmin.base.words import is_quoted
from memadmin.config import settings_file
from memadmin.config.settings_file import Environment, MachineSettings

API_TOKEN = "CLOUDFLARE_API_TOKEN"
API_TOKEN_FILE = "CLOUDFLARE_API_TOKEN_FILE"

_CLOUDFLARE_API = "https://api.cloudflare.com/client/v4"

# These choose the account, an address or the registry. With an environment, only its keys do.
_KEY_OF = {
    "CLOUDFLARE_ACCOUNT_ID": "account-id",
    "CLOUDFLARE_API_BASE_URL": "api-base-url",
    "MEMORY_SERVER_URL": "server-url",
    "MEMADMIN_REGISTRY": "registry",
    "MEMADMIN_REGISTRY_READ": "registry-read",
    "MEMADMIN_REGISTRY_WRITE": "registry-write",
    "MEMADMIN_HISTORY": "history",
}


def _stay_silent(_: str) -> None:
    """Outside a command there is nobody to warn."""


_selected: Environment | None = None
_warn_once: Callable[[str], None] = _stay_silent


@contextmanager
def using_environment(name: str | None, *, warn: Callable[[str], None]) -> Iterator[None]:
    """Use the named environment, or else the one in MEMADMIN_ENV, inside this block."""
    global _selected, _warn_once
    name = optional("MEMADMIN_ENV") if name is None else name
    if name is not None:
        file = settings_file.locate(optional("MEMADMIN_CONFIG"))
        _selected = settings_file.load(file, name)
    _warn_once = cache(warn)
    try:
        yield
    finally:
        _selected, _warn_once = None, _stay_silent


def environment() -> Environment | None:
    return _selected


def environment_name() -> str | None:
    return _selected.name if _selected else None


def environment_names() -> list[str]:
    """Return the names in the settings file, or none if the file cannot be read."""
    try:
        return settings_file.names(settings_file.locate(optional("MEMADMIN_CONFIG")))
    except MemadminError:
        return []


def machine_settings() -> MachineSettings:
    """The settings of `machine:`. The file need not exist, unless MEMADMIN_CONFIG names it."""
    file = settings_file.locate(named := optional("MEMADMIN_CONFIG"))
    if named and not file.exists():
        raise MemadminError(
            f"MEMADMIN_CONFIG names {file}, which does not exist",
            code="no-settings-file",
            hint="Correct the variable, or unset it.",
        )
    return settings_file.load_machine(file)


def setting(key: str) -> str | None:
    """The selected environment's value for a key, if it has one."""
    return _selected.values.get(key) if _selected else None


def source(name: str) -> str:
    """Name where a variable's value came from: the variable, or the setting that replaced it."""
    key = "api-token-command" if name == API_TOKEN else _KEY_OF.get(name, "")
    if setting(key) or (_selected and name in _KEY_OF):
        return f"{key} in [env.{environment_name()}]"
    return API_TOKEN_FILE if name == API_TOKEN and optional(API_TOKEN_FILE) else name


def is_set(name: str) -> bool:
    """Whether the variable exists, even if it is empty."""
    return name in os.environ


def text(name: str) -> str:
    """The variable's value, or that of the setting that takes its place. Empty if not set."""
    if _selected and name in _KEY_OF:
        return setting(_KEY_OF[name]) or ""
    return os.environ.get(name, "")


def optional(name: str) -> str | None:
    """The variable's value, or None if it is empty or not set."""
    return text(name) or None


def all_except(prefixes: tuple[str, ...]) -> dict[str, str]:
    """The variables to give to a child process, without those that have one of these prefixes."""
    return {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}


def data_path(given: str) -> Path:
    """Expand the path of a registry or state folder, as a variable or an option gave it."""
    if is_quoted(given):
        _warn_once(f"the path {given} is still in quotes, which count as part of its name.")
    return paths.expand(given)


def state_dir() -> Path:
    """The folder of the journal and the locks. It may not exist yet."""
    if given := optional("MEMADMIN_STATE_DIR"):
        return data_path(given)
    if folder := paths.users_folder("state"):
        return folder
    raise _no_home("the state folder", "MEMADMIN_STATE_DIR to a folder that outlasts this run")


def machine_dir() -> Path:
    """The folder in which memadmin keeps what it knows of `machine:`. It may not exist yet."""
    if folder := paths.users_folder("data"):
        return folder / "machine"
    raise _no_home("memadmin's data folder", "XDG_DATA_HOME")


def default_registry() -> Path:
    if folder := paths.users_folder("data"):
        return folder / default_registry_name()
    raise _no_home("the registry", "MEMADMIN_REGISTRY to the registry's file")


def default_registry_name() -> str:
    """Each environment has a registry of its own, so that no credential crosses to another."""
    return f"registry-{quote(_selected.name, safe='')}.json" if _selected else "registry.json"


def _no_home(what: str, setting: str) -> MemadminError:
    return MemadminError(
        f"your home folder is not known, so {what} cannot be found",
        code="no-home",
        hint=f"Set {setting}, or HOME to an absolute path.",
    )


def required(name: str, *, purpose: str, may_have_quotes: bool = False) -> str:
    """Return a variable's value, or raise if it is not set.

    A line end or byte-order mark that a pipe may have added is removed.
    """
    return checked(name, text(name), purpose=purpose, may_have_quotes=may_have_quotes)


def checked(name: str, value: str, *, purpose: str, may_have_quotes: bool = False) -> str:
    """Make the checks of `required` on a value that stands in for the variable `name`."""
    value = trimmed(value)
    if not value:
        raise MemadminError(
            f"{source(name)} is not set",
            code="missing-variable",
            hint=f"Set it to {purpose}. To try memadmin without an account, use the values that "
            "`memadmin sandbox serve` prints.",
        )
    if is_quoted(value):
        if not may_have_quotes:
            raise still_in_quotes(source(name), code="quoted-value")
        _warn_once(f"{name} is still in quotes, which count as part of it.")
    if value.startswith(MANAGER_ADDRESSES):
        raise MemadminError(
            f"{source(name)} holds a secret manager's address, not the value behind it",
            code="unresolved-reference",
            hint="Run memadmin through the manager, as in `pass-cli run -- memadmin ...`.",
        )
    return value


def api_base_url() -> str:
    """Return the API's address. It is Cloudflare's only if nothing suggests a rehearsal."""
    name = "CLOUDFLARE_API_BASE_URL"
    if address := trimmed(text(name)):
        return base_url(address, what=source(name))
    unused = trimmed(os.environ.get(name, _CLOUDFLARE_API)).rstrip("/")
    if not unused:
        raise UsageError(
            f"{name} is set but empty; nothing was sent",
            code="empty-variable",
            hint="Set it to your sandbox's address, or unset it to use Cloudflare's API.",
        )
    if unused != _CLOUDFLARE_API:
        raise UsageError(
            f"{name} is set, but [env.{environment_name()}] has no api-base-url and so means "
            "Cloudflare's API; nothing was sent",
            code="two-addresses",
            hint="Add api-base-url to that environment, or unset the variable.",
        )
    return _CLOUDFLARE_API


def server_url() -> str:
    return required("MEMORY_SERVER_URL", purpose="the Worker's address")


def worker_credential_variables() -> list[str]:
    """Return the names of the usual variables that hold a credential for the Worker."""
    return [name for name in ("MEMORY_PAT", "MEMORY_API_KEY") if optional(name)]


def account_id() -> str:
    account = required("CLOUDFLARE_ACCOUNT_ID", purpose="your account id").lower()
    if not re.fullmatch(r"[0-9a-f]{32}", account):
        raise MemadminError(
            f"{source('CLOUDFLARE_ACCOUNT_ID')} is not 32 hexadecimal characters",
            code="bad-account-id",
            hint="Copy the account id from the dashboard, or from `wrangler whoami`.",
        )
    return account


def destination() -> dict[str, str | None]:
    """Return the API host, the account and any environment, to show in a plan or result."""
    try:
        account = account_id()
    except MemadminError:  # an offline plan needs no account
        account = None
    named = {"environment": environment_name()} if _selected else {}
    return {**named, "apiHost": urlsplit(api_base_url()).netloc, "accountId": account}


def operator() -> str:
    """Return the login name of whoever runs memadmin. Under sudo, that is who ran sudo."""
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        user = f"uid {os.getuid()}"
    return (optional("SUDO_USER") or user) if user == "root" else user


def trimmed(value: str) -> str:
    return value.strip("\ufeff \t\r\n")
