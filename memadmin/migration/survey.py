"""What `--online` adds to an audit, by listing alone."""

import math
from dataclasses import dataclass
from typing import Any

from memadmin.base.profiles import kind_of
from memadmin.migration.audit import Audit, sources_of
from memadmin.net.memories import PAGE_SIZE
from memadmin.stores.addresses import Opener
from memadmin.transfer.workers import Pool

WRITE_SECONDS = 2.5  # the middle of what has been seen on the live service
READ_SECONDS = 1.4


@dataclass(frozen=True)
class Survey:
    sizes: dict[str, int]  # of each planned source and target
    missing_sources: list[str]
    occupied_targets: list[str]
    unclaimed: list[str]
    requests: int
    seconds: float  # the least that the rate limit allows
    likely_seconds: float  # with the service's own latency

    def to_json(self) -> dict[str, Any]:
        return {
            "missingSources": self.missing_sources,
            "occupiedTargets": self.occupied_targets,
            "unclaimedProfiles": self.unclaimed,
            "estimate": {
                "requests": self.requests,
                "seconds": math.ceil(self.seconds),
                "likelySeconds": math.ceil(self.likely_seconds),
            },
        }


def survey(audit: Audit, opener: Opener, pool: Pool) -> Survey:
    existing = set(opener.cloudflare.profile_names(audit.namespace))
    claimed = {source for each in audit.rows for source in sources_of(each.row)}
    plans = [each.plan for each in audit.having("ready") if each.plan]
    wanted = claimed | {plan.target for plan in plans}
    present = sorted(wanted & existing)

    def size(profile: str) -> int:
        return sum(1 for _ in opener.profile(audit.namespace, profile).entries())

    counted = pool.watch(pool.map(size, present, parallel=True), len(present))
    sizes = dict.fromkeys(wanted, 0) | dict(zip(present, counted, strict=True))

    # Each memory is read and written, and each side is listed before and after.
    memories = sum(sizes[plan.source] for plan in plans)
    pages = (math.ceil(sizes[plan.source] / PAGE_SIZE) for plan in plans)
    listings = sum(3 * count + 1 for count in pages)
    requests = 1 + listings + 2 * memories + sum(sizes[plan.target] for plan in plans)
    limits = opener.cloudflare.transport.pacer.limits
    seconds = max((requests / limit.requests * limit.seconds for limit in limits), default=0)
    return Survey(
        sizes,
        missing_sources=[plan.source for plan in plans if not sizes[plan.source]],
        occupied_targets=[plan.target for plan in plans if sizes[plan.target]],
        unclaimed=sorted(n for n in existing - claimed if kind_of(n) in ("legacy", "default")),
        requests=requests,
        seconds=seconds,
        likely_seconds=max(seconds, memories * (READ_SECONDS + WRITE_SECONDS) / pool.size),
    )
