"""Rate limits, and the parsing of the reply headers that state them."""

import math
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import NamedTuple


class Limit(NamedTuple):
    requests: int
    seconds: float

    def with_margin(self) -> "Limit":
        """Return a limit that is 5% lower, to leave room for the dashboard and Wrangler."""
        return Limit(max(1, math.floor(self.requests * 0.95)), self.seconds)


PER_USER = Limit(1200, 300)
PER_ADDRESS = Limit(200, 1)
DOCUMENTED_BLOCK_SECONDS = 300.0
_ABSURD_SECONDS = 1_000_000


class Quota(NamedTuple):
    """What one reply said about the limit."""

    policies: tuple[Limit, ...] = ()
    remaining: int | None = None
    refill_seconds: float = 0  # how long to wait once nothing remains
    blocked_seconds: float | None = None  # set by a 429


def read_quota(
    status: int,
    headers: Mapping[str, str],
    *,
    now: float,
    usual_block: float = DOCUMENTED_BLOCK_SECONDS,
) -> Quota:
    """`usual_block` is the seconds to wait after a 429 that does not say how long."""
    policies = {
        name: Limit(item["q"], item["w"])
        for name, item in _items(headers.get("ratelimit-policy", ""))
        if item.get("q") and item.get("w")
    }
    left = [
        (item["r"], _refill_seconds(item.get("t", 0), policies.get(name, PER_USER)))
        for name, item in _items(headers.get("ratelimit", ""))
        if "r" in item
    ]
    remaining, refill = min(left, key=lambda pair: (pair[0], -pair[1]), default=(None, 0))
    blocked = _blocked_seconds(headers, now, usual_block) if status == 429 else None
    return Quota(tuple(policies.values()), remaining, refill, blocked)


def _refill_seconds(reset: int, policy: Limit) -> float:
    # Cloudflare sends t=1 however much quota is left. In that case, wait for a whole window.
    return reset if reset > 1 else policy.seconds


def _blocked_seconds(headers: Mapping[str, str], now: float, usual: float) -> float:
    seconds = retry_after(headers, now=now)
    return usual if seconds is None or seconds >= _ABSURD_SECONDS else seconds


def retry_after(headers: Mapping[str, str], *, now: float) -> float | None:
    """Seconds to wait, or None if `Retry-After` is absent or unreadable. It may give a date."""
    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", value):
        return float(value)
    if not (then := http_date(value)):
        return None
    servers_now = http_date(headers.get("date", ""))  # this machine's clock may be wrong
    return max(0, then.timestamp() - (servers_now.timestamp() if servers_now else now))


def http_date(text: str) -> datetime | None:
    try:
        date = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return date.replace(tzinfo=date.tzinfo or UTC)


def _items(header: str) -> list[tuple[str, dict[str, int]]]:
    """Parse a header such as `"default";q=1200;w=300, "burst";q=50;w=1`."""
    return [
        (name, {key: int(value) for key, value in re.findall(r";\s*(\w+)=([0-9]{1,9})", rest)})
        for name, rest in re.findall(r'("[^"]*"|[^\s,;"]+)((?:\s*;[^,;]*)*)', header)
    ]
