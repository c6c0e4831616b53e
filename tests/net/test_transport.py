import threading
import time
from contextlib import closing
from datetime import UTC, datetime

import pytest

from memadmin.base import endpoints
from memadmin.base.errors import MemadminError
from memadmin.net.cloudflare import Cloudflare
from memadmin.net.transport import Request, Settings
from memadmin.sandbox.calls import Answer
from tests.support.service import MIGRATE, SOURCE, TARGET, notes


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


def test_a_reply_carries_the_time_on_the_servers_clock(sandbox):
    sandbox.behaviour.clock_offset = -7200
    with closing(Cloudflare(Settings()).transport) as transport:
        reply = transport.send(Request("GET", "/user/tokens/verify"), safe_to_repeat=True)
        assert (datetime.now(UTC) - reply.date).total_seconds() == pytest.approx(7200, abs=60)
        sandbox.intercept = lambda _: Answer(200, {}, {"date": "yesterday"})
        assert transport.send(Request("GET", "/"), safe_to_repeat=True).date is None


@pytest.mark.parametrize(
    ("action", "headers"),
    [
        ("write", {"retry-after": "0.6"}),
        (
            "list",
            {
                "date": "Wed, 01 Jan 2020 00:00:00 GMT",
                "retry-after": "Wed, 01 Jan 2020 00:00:01 GMT",
            },
        ),
    ],
    ids=["seconds", "a date on the server's clock"],
)
def test_no_request_is_sent_until_a_503s_retry_after_has_passed(memadmin, service, action, headers):
    service.seed(SOURCE, notes(1))
    refused, arrivals = [], []

    def refuse(_):
        refused.append(time.monotonic())
        return Answer(503, b"<html>", headers)

    for each in ("list", "read", "write", "other"):
        service.on(each, lambda _: arrivals.append(time.monotonic()), times=999)
    service.on(action, refuse)
    result = memadmin(*MIGRATE, "--concurrency", "1").expect(0)
    assert min(arrival for arrival in arrivals if arrival > refused[0]) >= refused[0] + 0.6
    assert result.err.count("(HTTP 503). Waiting") == 1
    assert service.contents(TARGET) == notes(1)


@pytest.mark.parametrize(("retry_after", "status"), [("86400", 5), ("soon", 0)])
def test_a_retry_after_that_cannot_be_waited_out(memadmin, service, retry_after, status):
    service.on("other", lambda _: Answer(503, b"<html>", {"retry-after": retry_after}))
    result = memadmin("profile", "list", "--timeout", "2").expect(status)
    assert ("a wait of 24 h" in result.err) is (status == 5)


def test_a_404_for_the_profiles_of_a_namespace_is_not_an_empty_list(memadmin, service):
    service.seed(SOURCE, notes(1))
    service.on("other", lambda _: Answer(404, {}), profile="/profiles")
    assert memadmin("profile", "list", "--json").expect(5).code == "broken-listing"
