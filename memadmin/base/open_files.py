"""The limit on how many files this process may have open, which is often only 256 or 1,024."""

import sys

_MOST_ON_MACOS = 10_240  # it reports no ceiling, but refuses a higher limit


def raise_limit() -> None:
    """Allow as many as the system does. An erasure holds a lock and a folder for each store."""
    if sys.platform == "win32":
        return
    import resource  # Windows lacks it

    limit, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    most = _MOST_ON_MACOS if ceiling == resource.RLIM_INFINITY else ceiling
    if limit != resource.RLIM_INFINITY and limit < most:
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, ceiling))
