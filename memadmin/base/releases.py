"""Release numbers of the memory Worker, and the releases that brought new features."""

Release = tuple[int, ...]

FIRST_RELEASE_WITH_PATS = (3, 1, 0)  # also the first that reads a version 3 registry
FIRST_RELEASE_WITH_APPLICATIONS = (3, 2, 0)


def release_text(release: Release) -> str:
    return ".".join(map(str, release))
