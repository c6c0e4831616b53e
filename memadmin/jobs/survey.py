"""What `--online` adds to an audit, by listing alone."""

import math
from dataclasses import dataclass

from memadmin.base.profiles import kind_of
from memadmin.engine.workers import Pool
from memadmin.migration.audit import Audit, sources_of
from memadmin.net.memories import PAGE_SIZE
from memadmin.stores.opener import Opener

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

    def to_json(self) -> dict[str, object]:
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
    migrations = [each.migration for each in audit.having("ready") if each.migration]
    wanted = claimed | {migration.target for migration in migrations}
    present = sorted(wanted & existing)

    def size(profile: str) -> int:
        return sum(1 for _ in opener.profile(audit.namespace, profile).list_unordered())

    counted = pool.watch(pool.map(size, present, parallel=True), len(present))
    sizes = dict.fromkeys(wanted, 0) | dict(zip(present, counted, strict=True))

    # Each memory is read and written, and each side is listed before and after.
    memories = sum(sizes[migration.source] for migration in migrations)
    pages = (math.ceil(sizes[migration.source] / PAGE_SIZE) for migration in migrations)
    listings = sum(3 * count + 1 for count in pages)
    requests = (
        1 + listings + 2 * memories + sum(sizes[migration.target] for migration in migrations)
    )
    limits = opener.cloudflare.transport.pacer.limits
    seconds = max((requests / limit.requests * limit.seconds for limit in limits), default=0)
    return Survey(
        sizes,
        missing_sources=[
            migration.source for migration in migrations if not sizes[migration.source]
        ],
        occupied_targets=[migration.target for migration in migrations if sizes[migration.target]],
        unclaimed=sorted(n for n in existing - claimed if kind_of(n) in ("legacy", "default")),
        requests=requests,
        seconds=seconds,
        likely_seconds=max(seconds, memories * (READ_SECONDS + WRITE_SECONDS) / pool.size),
    )
