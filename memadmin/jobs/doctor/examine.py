"""Runs every group of checks."""

import os
from collections.abc import Callable, Iterator

from memadmin.config import variables
from memadmin.credentials import storage
from memadmin.jobs.doctor.check import Check, guarded
from memadmin.jobs.doctor.cloudflare import check_cloudflare
from memadmin.jobs.doctor.registry import LocalRegistry, check_pushed_offline, check_registry
from memadmin.jobs.doctor.worker import check_worker
from memadmin.net.transport import Settings


def examine(
    find_location: Callable[[], storage.Location],
    *,
    namespace: str,
    script: str | None,
    settings: Settings,
) -> Iterator[Check]:
    if environment := variables.environment():
        yield Check("environment", "ok", f"{environment.name}, from {environment.file}")
    local = LocalRegistry(find_location)
    compared_with_script = False
    for check in guarded("variables", lambda: check_cloudflare(namespace, script, local, settings)):
        compared_with_script |= (check.name, check.status) == ("script", "ok")
        yield check
    yield from guarded("worker", lambda: check_worker(settings))
    yield from guarded("registry", lambda: check_registry(local))
    if not compared_with_script:
        yield from guarded("revocations", lambda: check_pushed_offline(local))
    yield from guarded("state folder", _state_folder)


def _state_folder() -> Iterator[Check]:
    folder = variables.state_dir()
    if not folder.exists():
        yield Check("state folder", "ok", f"{folder} will be made when it is needed")
    elif not (folder.is_dir() and os.access(folder, os.W_OK)):
        remedy = "Point MEMADMIN_STATE_DIR at a folder of your own."
        yield Check("state folder", "failed", f"{folder} is not a writable folder", remedy)
    elif os.name == "posix" and folder.stat().st_mode & 0o077:
        yield Check(
            "state folder",
            "warning",
            f"{folder} can be opened by other users",
            "Run chmod 700 on it.",
        )
    else:
        yield Check("state folder", "ok", f"{folder} is private")
