"""Checks on where a secret is about to be sent, and in what form."""

import ipaddress
import re
from urllib.parse import urlsplit

from memadmin.base.errors import MemadminError, still_in_quotes
from memadmin.base.words import is_quoted


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def base_url(text: str, *, what: str, sends_secret: bool = True) -> str:
    """The address in one spelling. It is not quoted when refused, as it may hold a password."""
    try:
        parts = urlsplit(text.strip())
        port = parts.port
    except ValueError:
        parts, port = urlsplit(""), None
    plain = re.fullmatch(r"[!-~]+", text.strip()) and not (parts.query or parts.fragment)
    if is_quoted(text.strip()):
        raise still_in_quotes(what, code="bad-url")
    if not (plain and parts.hostname and parts.scheme in ("http", "https")) or "@" in parts.netloc:
        raise MemadminError(
            f"{what} is not a plain http(s) address",
            code="bad-url",
            hint="Give it as https://HOST[/PATH], with no login, query or fragment.",
        )
    if sends_secret and parts.scheme == "http" and not is_loopback(parts.geturl()):
        raise MemadminError(
            f"{what} would send a secret unencrypted to {parts.hostname}",
            code="insecure-url",
            hint="Use HTTPS. Plain HTTP is allowed only on loopback.",
        )
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    if port is not None and port != {"http": 80, "https": 443}[parts.scheme]:
        host += f":{port}"
    return f"{parts.scheme}://{host}{parts.path.rstrip('/')}"


def header_secret(value: str, *, what: str) -> str:
    """httpx would quote a malformed header value in its error, so none may reach it."""
    if not re.fullmatch(r"[!-~]{1,4096}", value):
        raise MemadminError(
            f"{what} holds a space, a line break or a non-ASCII character",
            code="malformed-secret",
            hint="Copy the secret again, alone and on one line.",
        )
    return value
