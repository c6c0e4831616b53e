"""Checks the address that a secret will be sent to, and the secret's form in a header."""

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
    """Check an address, and return it in a standard form.

    Errors do not quote the address, because it may contain a password.
    """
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
            hint="Use HTTPS. Plain HTTP is allowed only for this machine (localhost or 127.0.0.1).",
        )
    host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
    if port is not None and port != {"http": 80, "https": 443}[parts.scheme]:
        host += f":{port}"
    return f"{parts.scheme}://{host}{parts.path.rstrip('/')}"


def header_secret(value: str, *, what: str) -> str:
    """Check that a secret is a valid header value. If it were not, httpx's error would quote it."""
    if not re.fullmatch(r"[!-~]{1,4096}", value):
        raise MemadminError(
            f"{what} holds a space, a line break or a non-ASCII character",
            code="malformed-secret",
            hint="Copy the secret again, alone and on one line.",
        )
    return value
