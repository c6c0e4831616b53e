"""Chooses the proxy and the certificates for one host, and explains a failed connection."""

import os
import re
import ssl
from collections.abc import Iterator
from urllib.parse import urlsplit

import httpx

from memadmin.base import paths
from memadmin.base.errors import MemadminError
from memadmin.config import proxies, variables

_FILE, _FOLDER = "SSL_CERT_FILE", "SSL_CERT_DIR"
# httpx gives a proxy's refusal only as text. Each pattern is for an HTTP proxy, then a SOCKS one.
_WANTS_LOGIN = re.compile(r"407\b|Invalid username|Requested .* from proxy server")
_FORBIDS = re.compile(r"(?!408|429)[34][0-9]{2}\b|.*not allowed by ruleset")
# What OpenSSL reports, depending on its version, when the other side answers in plain text.
_NOT_TLS = re.compile("WRONG_VERSION_NUMBER|RECORD_LAYER_FAILURE")


class Route:
    def __init__(self, base_url: str) -> None:
        self._host = urlsplit(base_url).netloc
        self._proxy = proxies.proxy_for(base_url)
        self._trust_variable = next(filter(variables.optional, (_FILE, _FOLDER)), None)
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if base_url.startswith("https:"):  # certificates are slow to load
            variable = self._trust_variable
            self.tls = _trust_only(variable) if variable else _trust_the_system()
        self.proxy = _for_httpx(self._proxy, self.tls) if self._proxy else None
        # What a request raises if it gets no reply.
        self.failures: tuple[type[Exception], ...] = (httpx.RequestError,)
        if self.proxy and self.proxy.url.scheme.startswith("socks"):
            from socksio import SOCKSError  # httpx lets these through

            self.failures += (SOCKSError,)

    def permanent_failure(self, error: Exception) -> MemadminError | None:
        """Return an error if retrying cannot help. In those cases the request was never sent."""
        if self._proxy and isinstance(error, httpx.ProxyError):
            return self._proxy_refusal(self._proxy.source, str(error))
        if isinstance(error, httpx.ConnectError):
            for cause in _causes(error):
                if isinstance(cause, ssl.SSLCertVerificationError):
                    return self._untrusted(cause)
            if self._proxy and self._proxy.uses_tls and _NOT_TLS.search(str(error)):
                return MemadminError(
                    f"the proxy in {self._proxy.source} is given with https://, but the answer "
                    "was not TLS",
                    code="bad-proxy",
                    hint="Give it with http://. Most proxies need that, even for HTTPS requests.",
                )
        return None

    def describe(self, error: Exception) -> str:
        """Say in a few words why no reply came."""
        if isinstance(error, httpx.TimeoutException):
            cause = "timed out"
        elif isinstance(error, httpx.ConnectError | httpx.ProxyError):
            cause = f"cannot connect ({error})"
        else:
            cause = "the connection broke"  # these errors' own messages may quote what was sent
        return f"{cause}, using the proxy in {self._proxy.source}" if self._proxy else cause

    def _proxy_refusal(self, source: str, answer: str) -> MemadminError | None:
        if _WANTS_LOGIN.match(answer):
            status = " (HTTP 407)" if answer.startswith("407") else ""
            return MemadminError(
                f"the proxy in {source} needs a login, or refused the one given{status}",
                code="proxy-refused",
                hint=f"Put USER:PASSWORD@ before the proxy's host in {source}. If this host "
                "needs no proxy, add it to NO_PROXY.",
            )
        if _FORBIDS.match(answer):
            return MemadminError(
                f"the proxy in {source} does not allow a connection to {self._host} ({answer})",
                code="proxy-refused",
                hint="Ask its administrator to allow that host, or add the host to NO_PROXY.",
            )
        return None

    def _untrusted(self, error: ssl.SSLCertVerificationError) -> MemadminError:
        reason = str(getattr(error, "verify_message", None) or error).rstrip(".")
        whose = self._host
        if self._proxy and self._proxy.uses_tls:
            whose += f", or of the proxy in {self._proxy.source},"
        if re.search("expired|not yet valid", reason):
            hint = "Check this machine's clock. If it is right, the certificate must be renewed."
        elif "mismatch" in reason:
            hint = "Check the address. The certificate was issued for another name."
        elif self._trust_variable:
            hint = (
                f"{self._trust_variable} is set, so only its certificates are trusted. Add the "
                "issuing CA's certificate there, or unset it to use the system's store."
            )
            if self._trust_variable == _FOLDER:  # OpenSSL finds a certificate only by its hash
                hint += " After adding a certificate, run `openssl rehash` on the folder."
        else:
            hint = (
                "If your company has its own CA, add its certificate to the system's store, or "
                f"set {_FILE} to a PEM file that holds it."
            )
        return MemadminError(
            f"the certificate of {whose} is not trusted: {reason}",
            code="untrusted-certificate",
            hint=hint,
        )


def _trust_the_system() -> ssl.SSLContext:
    import certifi
    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(certifi.where())  # a small container may have no store at all
    return context


def _trust_only(variable: str) -> ssl.SSLContext:
    # Not `create_default_context`: since Python 3.13 that rejects many companies' CAs as malformed.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    path = paths.expand(variables.text(variable))
    try:
        if variable == _FILE:
            context.load_verify_locations(cafile=path)
        else:  # it may be a list like PATH; OpenSSL ignores a missing folder, so check for one
            context.load_verify_locations(capath=path)
            if os.pathsep not in str(path):
                os.scandir(path).close()
    except OSError as error:
        is_malformed = isinstance(error, ssl.SSLError)
        problem = (
            "holds no PEM certificate" if is_malformed else f"cannot be read: {error.strerror}"
        )
        raise MemadminError(
            f"{variable} names {path}, which {problem}",
            code="bad-certificate-file",
            hint=f"Correct {variable}, or unset it to use the system's store.",
        ) from None
    return context


def _for_httpx(proxy: proxies.Proxy, tls: ssl.SSLContext) -> httpx.Proxy:
    try:
        return httpx.Proxy(proxy.url, ssl_context=tls if proxy.uses_tls else None)
    except (httpx.InvalidURL, ValueError):
        raise proxies.unusable(proxy.source, "is not a valid address") from None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
