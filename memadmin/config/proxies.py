"""Decides which proxy, if any, a request goes through.

httpx can read the proxy variables itself, but it fails on entries that other programs accept, such
as `[::1]` in NO_PROXY, and its errors do not say which variable is at fault.
"""

import ipaddress
import re
import urllib.request
from dataclasses import dataclass, field
from urllib.parse import unquote_to_bytes, urlsplit

from memadmin.base.endpoints import is_loopback
from memadmin.base.errors import MemadminError, still_in_quotes
from memadmin.base.words import is_quoted
from memadmin.config import variables

_SCHEMES = ("http", "https", "socks5", "socks5h")
_MAX_SOCKS_LOGIN_BYTES = 255


@dataclass(frozen=True)
class Proxy:
    source: str  # the variable that names it, for messages
    url: str = field(repr=False)  # it may hold a password

    @property
    def uses_tls(self) -> bool:
        """Whether the connection to the proxy itself is encrypted."""
        return self.url.startswith("https:")


def proxy_for(url: str) -> Proxy | None:
    """Return the proxy for an address, or None to connect directly.

    Loopback never uses a proxy: it may be plain HTTP, so the proxy would see the secrets.
    """
    if is_loopback(url):
        return None
    settings = urllib.request.getproxies()
    if _is_exempt(url, settings.get("no", "")):
        return None
    for kind in ("https", "all"):
        if address := settings.get(kind, "").strip():
            names = (f"{kind}_proxy", f"{kind.upper()}_PROXY")
            return _checked(address, next(filter(variables.optional, names), "the system settings"))
    return None


def unusable(source: str, problem: str) -> MemadminError:
    return MemadminError(
        f"the proxy in {source} {problem}",
        code="bad-proxy",
        hint="Give it as http://[USER:PASSWORD@]HOST:PORT, or with https:// or socks5h://. "
        "Percent-encode any @, /, ? or # in the password.",
    )


def _checked(address: str, source: str) -> Proxy:
    scheme, _, rest = (address if "://" in address else f"http://{address}").partition("://")
    scheme = "socks5" if scheme.lower() == "socks" else scheme.lower()  # as GNOME writes it
    if is_quoted(address):
        raise still_in_quotes(source, code="bad-proxy")
    if scheme not in _SCHEMES:
        raise unusable(source, "is not an HTTP, HTTPS or SOCKS5 proxy")
    try:
        parts = urlsplit(f"{scheme}://{rest}")
        # With an unescaped / in the password, the user name would be taken for the host.
        is_valid = parts.hostname and parts.port != 0 and parts.netloc.count("@") == rest.count("@")
        (parts.hostname or "").encode("idna")
        rest.encode()  # fails if the variable is not UTF-8
    except ValueError:
        is_valid = False
    if not is_valid:
        raise unusable(source, "is not a valid address")
    longest = max(len(unquote_to_bytes(part or "")) for part in (parts.username, parts.password))
    if scheme.startswith("socks") and longest > _MAX_SOCKS_LOGIN_BYTES:
        raise unusable(
            source, f"has a user or password over SOCKS's {_MAX_SOCKS_LOGIN_BYTES} bytes"
        )
    return Proxy(source, f"{scheme}://{rest}")


def _is_exempt(url: str, no_proxy: str) -> bool:
    """Whether NO_PROXY lists the host, by name, domain, address or network."""
    parts = urlsplit(url)
    host, port = parts.hostname or "", parts.port or 443
    for entry in re.findall(r"[^\s,]+", no_proxy.lower()):
        name = entry.rpartition("://")[2].rstrip("/").removesuffix(f":{port}").strip("[]")
        try:
            if ipaddress.ip_address(host) in ipaddress.ip_network(name, strict=False):
                return True
        except ValueError:  # one of the two is a name
            if name == "*" or f".{host}".endswith("." + name.lstrip("*.")):
                return True
    return False
