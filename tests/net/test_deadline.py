"""Each server here does answer in the end, so a request without a time limit would succeed."""

import ipaddress
import socket
import ssl
import threading
import time
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from memadmin.net.transport import NoAnswer, Request, Settings
from memadmin.net.worker import Worker

HEAD = b"HTTP/1.1 200 OK\r\ncontent-length: 40\r\n\r\n"
BODY = b"{}".ljust(40)


def bytewise(data):
    return [bytes([byte]) for byte in data]


@contextmanager
def slow_server(pieces, *, tls=None):
    """Answers one request, with a pause of 0.05 s before each piece of the reply."""

    def serve():
        with suppress(OSError):  # the client hangs up when its time is over
            plain = listener.accept()[0]
            with tls.wrap_socket(plain, server_side=True) if tls else plain as connection:
                connection.recv(4096)
                for piece in pieces:
                    time.sleep(0.05)
                    connection.sendall(piece)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"{'https' if tls else 'http'}://127.0.0.1:{listener.getsockname()[1]}"


def transport_to(url, *, timeout):
    return Worker(url, None, Settings(timeout=timeout)).transport


def get(url, *, timeout):
    with closing(transport_to(url, timeout=timeout)) as transport:
        return transport.send(Request("GET", "/"), safe_to_repeat=False)


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """A server's context for 127.0.0.1, whose certificate the client trusts."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.now(UTC), timedelta(days=1)
    address = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([address]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path = tmp_path / "server.pem"
    path.write_bytes(certificate.public_bytes(pem) + private)
    monkeypatch.setenv("SSL_CERT_FILE", str(path))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context


@pytest.mark.parametrize(
    "pieces",
    [[b""] * 40 + [HEAD + BODY], [*bytewise(HEAD), BODY], [HEAD, *bytewise(BODY)]],
    ids=["silence", "a trickled head", "a trickled body"],
)
def test_the_timeout_limits_the_whole_reply(pieces):
    with slow_server(pieces) as url, pytest.raises(NoAnswer, match="timed out"):
        get(url, timeout=0.3)


def test_the_timeout_limits_a_reply_over_tls(tls):
    with slow_server([HEAD, BODY], tls=tls) as url:
        assert get(url, timeout=20).ok
    with (
        slow_server([HEAD, *bytewise(BODY)], tls=tls) as url,
        pytest.raises(NoAnswer, match="timed out"),
    ):
        get(url, timeout=0.3)


def test_the_timeout_limits_connecting(tls):
    tls.sni_callback = lambda *_: time.sleep(2)  # it runs in the middle of the TLS handshake
    with slow_server([HEAD, BODY], tls=tls) as url, pytest.raises(NoAnswer) as failure:
        get(url, timeout=0.3)
    assert isinstance(failure.value.__context__, httpx.ConnectTimeout)


def test_each_request_on_a_kept_connection_gets_the_whole_timeout(sandbox):
    with closing(transport_to(sandbox.url, timeout=0.5)) as transport:
        assert transport.send(Request("GET", "/healthz"), safe_to_repeat=False).ok
        time.sleep(0.6)
        assert transport.send(Request("GET", "/healthz"), safe_to_repeat=False).ok
