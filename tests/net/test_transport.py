import threading
import time

import pytest

from memadmin.base import endpoints
from memadmin.base.errors import MemadminError
from memadmin.sandbox.behaviour import Answer
from tests.support.service import MIGRATE, SOURCE, notes


@pytest.mark.parametrize(
    "url",
    [
        "http://api.invalid",
        "http://127.0.0.1.invalid",
        "https://me:hunter2@api.invalid",
        "ftp://127.0.0.1",
        "https://api.invalid:port",
        "https://api.invalid/?a=b",
        "api.invalid",
    ],
)
def test_an_unsafe_address_is_refused(url):
    with pytest.raises(MemadminError) as refused:
        endpoints.base_url(url, what="it")
    assert "hunter2" not in refused.value.message


@pytest.mark.parametrize(
    ("url", "plain"),
    [
        ("HTTPS://API.invalid:443/v4/", "https://api.invalid/v4"),
        ("http://[::1]:80", "http://[::1]"),
    ],
)
def test_an_address_has_one_spelling(url, plain):
    assert endpoints.base_url(url, what="it") == plain


def test_a_malformed_token_is_neither_sent_nor_echoed(memadmin, service, monkeypatch):
    monkeypatch.setenv("CLOUDFLARE_API_TOKEN", "hunter2\nx-evil: 1")
    result = memadmin(*MIGRATE).expect(1)
    assert "hunter2" not in result.out + result.err
    assert not service.calls


def test_a_redirect_is_not_followed(memadmin, service):
    service.on("list", lambda _: Answer(307, {}, {"location": f"{service.sandbox.url}/healthz"}))
    assert memadmin(*MIGRATE).expect(1).code == "redirect"
    assert len(service.calls) == 1


def test_loopback_ignores_a_proxy(memadmin, service, monkeypatch):
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:0")
    memadmin("profile", "list", "--timeout", "0.2").expect(0)


def test_concurrency_is_used_and_never_exceeded(memadmin, service):
    service.seed(SOURCE, notes(20))
    lock, seen = threading.Lock(), [0]

    def dwell(_):
        for change in (1, -1):
            with lock:
                seen.append(seen[-1] + change)
            time.sleep(0.03 * (change > 0))

    for action in ("read", "write"):
        service.on(action, dwell, times=999)
    memadmin(*MIGRATE, "--concurrency", "3").expect(0)
    assert max(seen) == 3
