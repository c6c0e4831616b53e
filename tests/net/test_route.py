"""Proxies and certificates, through real servers on loopback."""

import os
import shutil
import socket
import ssl
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from memadmin.config.proxies import proxy_for
from tests.support.network import HOST, Authority, Proxy, forward, listening
from tests.support.service import MIGRATE, SOURCE, notes

LIST = ("profile", "list", "--json", "--timeout", "5")
IMPATIENT = (*LIST, "--timeout", "0.3")


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """HOST resolves to loopback, and no other name is looked up."""
    resolve = socket.getaddrinfo

    def resolve_locally(host, *rest, **options):
        assert host in (HOST, "127.0.0.1"), host
        return resolve("127.0.0.1", *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_locally)
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)


@pytest.fixture
def start():
    with ExitStack() as servers:
        yield lambda serve, tls=None: servers.enter_context(listening(serve, tls=tls))


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


@pytest.fixture
def serve_api(sandbox, start, authority, monkeypatch):
    """Puts the sandbox behind TLS, at HOST."""
    plain = urlsplit(os.environ["CLOUDFLARE_API_BASE_URL"])

    def serve(certified=HOST, *, days=1):
        tls = authority.server_context(certified, days=days)
        port = start(lambda client: forward(client, plain.port), tls)
        monkeypatch.setenv("CLOUDFLARE_API_BASE_URL", f"https://{HOST}:{port}{plain.path}")

    return serve


@pytest.fixture
def api(serve_api, authority, monkeypatch):
    serve_api()
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))


@pytest.mark.parametrize(
    ("variable", "prefix", "protocol"),
    [
        ("HTTPS_PROXY", "http://", "http"),
        ("https_proxy", "", "http"),
        ("ALL_PROXY", "socks5://", "socks"),
        ("all_proxy", "socks5h://", "socks"),
        ("ALL_PROXY", "socks://", "socks"),
    ],
)
def test_a_migration_goes_through_a_proxy_with_a_login(
    memadmin, service, api, start, monkeypatch, variable, prefix, protocol
):
    service.seed(SOURCE, notes(2))
    proxy = Proxy(login="me:p@ss")
    monkeypatch.setenv(variable, f"{prefix}me:p%40ss@127.0.0.1:{start(getattr(proxy, protocol))}")
    monkeypatch.setenv("NO_PROXY", "localhost,[::1],::1/128, 10.0.0.0/8,<local>,*.other.test")
    assert memadmin(*MIGRATE, "--json").expect(0).json["copied"] == 2
    assert proxy.tunnels


def test_a_proxy_may_itself_use_tls(memadmin, api, start, authority, monkeypatch):
    proxy = Proxy()
    port = start(proxy.http, authority.server_context(HOST))
    monkeypatch.setenv("HTTPS_PROXY", f"https://{HOST}:{port}")
    memadmin(*LIST).expect(0)
    assert proxy.tunnels


def test_a_plain_proxy_given_with_https_is_no_temporary_failure(memadmin, api, start, monkeypatch):
    def answer_in_plain_text(client):
        client.recv(65536)
        client.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    monkeypatch.setenv("HTTPS_PROXY", f"https://127.0.0.1:{start(answer_in_plain_text)}")
    result = memadmin(*LIST).expect(1)
    assert "HTTPS_PROXY is given with https://" in result.err


def test_a_host_in_no_proxy_is_reached_directly(memadmin, api, start, monkeypatch):
    proxy = Proxy()
    monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{start(proxy.http)}")
    monkeypatch.setenv("NO_PROXY", f"localhost,[::1],{HOST}")
    memadmin(*LIST).expect(0)
    assert not proxy.tunnels


@pytest.mark.parametrize(
    ("host", "no_proxy", "is_direct"),
    [
        *(("a.b.test", entry, True) for entry in ("*", "x, *", "B.test", ".b.test", "*.b.test")),
        *(("a.b.test", entry, True) for entry in ("x a.b.test:443", "https://a.b.test/")),
        *(("ab.test", entry, False) for entry in ("b.test", "ab.test:8443", ",", ".", "[::1]")),
        ("192.0.2.7", "x,192.0.2.0/24", True),
        ("192.0.2.7", "192.0.2.8,2001:db8::/32", False),
        *(("[2001:db8::1]", entry, True) for entry in ("[2001:db8::1]:443", "2001:db8::/32")),
    ],
)
def test_the_forms_of_no_proxy(monkeypatch, host, no_proxy, is_direct):
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:1")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert (proxy_for(f"https://{host}/v4") is None) == is_direct


@pytest.mark.parametrize(
    ("prefix", "behaviour", "status", "cause"),
    [
        ("http://", {"login": "me:right"}, 1, "needs a login"),
        ("http://me:hunter2@", {"login": "me:right"}, 1, "HTTP 407"),
        ("socks5://", {"login": "me:right"}, 1, "needs a login"),
        ("socks5://me:hunter2@", {"login": "me:right"}, 1, "refused the one given"),
        ("http://me:hunter2@", {"status": 403}, 1, "does not allow"),
        ("socks5://", {"status": 403}, 1, "does not allow"),
        ("http://me:hunter2@", {"status": 502}, 5, "502"),
    ],
)
def test_a_proxys_refusal_names_the_variable(
    memadmin, api, start, monkeypatch, prefix, behaviour, status, cause
):
    proxy = Proxy(**behaviour)
    port = start(proxy.socks if prefix.startswith("socks") else proxy.http)
    monkeypatch.setenv("ALL_PROXY", f"{prefix}127.0.0.1:{port}")
    result = memadmin(*(LIST if status == 1 else IMPATIENT), "-v").expect(status)
    assert cause in result.json["error"]["message"]
    assert "ALL_PROXY" in result.json["error"]["message"]
    assert "hunter2" not in result.out + result.err


@pytest.mark.parametrize("scheme", ["http", "socks5"])
@pytest.mark.parametrize(
    "serve",
    [lambda client: client.sendall(b"SSH-2.0\r\n"), lambda client: client.makefile("rb").read()],
    ids=["another protocol", "silence"],
)
def test_a_proxy_that_does_not_answer_is_named(memadmin, api, start, monkeypatch, scheme, serve):
    monkeypatch.setenv("https_proxy", f"{scheme}://127.0.0.1:{start(serve)}")
    assert "using the proxy in https_proxy" in memadmin(*IMPATIENT).expect(5).err


@pytest.mark.parametrize(
    "address",
    [
        "socks4://me:hunter2@127.0.0.1:1",
        "http://me:12/hunter2@127.0.0.1:1",
        "http://me:hunter2",
        '"http://me:hunter2@127.0.0.1:1"',
        "http://me:hunter2\t@127.0.0.1:1",
        "http://[::1",
        "http://a..test:1",
        "http://",
    ],
)
def test_a_malformed_proxy_is_named_and_not_shown(memadmin, api, monkeypatch, address):
    monkeypatch.setenv("HTTPS_PROXY", address)
    result = memadmin(*LIST).expect(1)
    assert result.code == "bad-proxy"
    assert "HTTPS_PROXY" in result.err
    assert "hunter2" not in result.out + result.err


@pytest.mark.parametrize("password", ["hunter2" * 40, "hunter2\udce9"], ids=["long", "not UTF-8"])
def test_a_password_that_cannot_be_sent_is_not_shown(memadmin, api, start, monkeypatch, password):
    port = start(Proxy(login="me:right").socks)
    monkeypatch.setenv("ALL_PROXY", f"socks5://me:{password}@127.0.0.1:{port}")
    result = memadmin(*LIST).expect(1)
    assert result.code == "bad-proxy"
    assert "hunter2" not in result.out + result.err


@pytest.mark.skipif(sys.platform != "linux", reason="other systems keep their store in a service")
def test_a_ca_in_the_systems_store_is_trusted(memadmin, serve_api, authority, monkeypatch):
    serve_api()
    refused = memadmin(*LIST).expect(1)
    assert refused.code == "untrusted-certificate"
    assert "SSL_CERT_FILE" in refused.err

    # A test must not change the real store, so truststore is told to look somewhere else.
    nowhere = ssl.get_default_verify_paths()._replace(cafile=None, capath=None)
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: nowhere)
    monkeypatch.setattr("truststore._openssl._CA_FILE_CANDIDATES", [str(authority.file)])
    memadmin(*LIST).expect(0)


def test_a_tilde_in_ssl_cert_file_is_the_home_folder(memadmin, api, authority, monkeypatch):
    Path.home().mkdir()
    shutil.copy(authority.file, Path.home())
    monkeypatch.setenv("SSL_CERT_FILE", "~/ca.pem")
    memadmin(*LIST).expect(0)


@pytest.mark.parametrize(
    ("certified", "days", "remedy"), [(HOST, -1, "clock"), ("other.test", 1, "another name")]
)
def test_a_bad_certificate_is_no_temporary_failure(
    memadmin, service, api, serve_api, certified, days, remedy
):
    serve_api(certified, days=days)
    assert remedy in memadmin(*LIST).expect(1).json["error"]["hint"]
    assert not service.calls


@pytest.mark.parametrize(
    ("variable", "path", "cause"),
    [
        ("SSL_CERT_FILE", "gone.pem", "No such file"),
        ("SSL_CERT_FILE", "notes.txt", "holds no PEM certificate"),
        ("SSL_CERT_DIR", "gone", "No such file"),
        ("SSL_CERT_DIR", ".", "only its certificates are trusted"),
        ("SSL_CERT_DIR", ".", "openssl rehash"),
    ],
)
def test_a_stale_certificate_variable_is_named(
    memadmin, serve_api, monkeypatch, variable, path, cause
):
    serve_api()
    Path("notes.txt").write_text("no certificate")
    monkeypatch.setenv(variable, path)
    result = memadmin(*LIST).expect(1)
    assert variable in result.err
    assert cause in result.err
