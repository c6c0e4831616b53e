"""Checks the registry, and whether it has been pushed."""

from collections.abc import Callable, Iterator
from functools import cached_property

from memadmin.base import times
from memadmin.base.errors import MemadminError
from memadmin.config import variables
from memadmin.credentials import history, policy, status, storage, validation
from memadmin.credentials.deployment import Deployment
from memadmin.credentials.history import History
from memadmin.credentials.history_file import HistoryFile
from memadmin.credentials.registry import Registry
from memadmin.jobs.doctor.check import Check

_SEE_VALIDATE = "Then check the registry with `memadmin registry validate`."


class LocalRegistry:
    """The configured registry. It is read only once, since reading may use stdin or a prompt."""

    def __init__(self, find_location: Callable[[], storage.Location]) -> None:
        self._find_location = find_location
        self._data: bytes | MemadminError | None = None

    @cached_property
    def location(self) -> storage.Location:
        return self._find_location()

    @property
    def is_absent(self) -> bool:
        return storage.is_default(self.location) and not variables.default_registry().exists()

    def read(self) -> bytes:
        if self._data is None:
            try:
                self._data = self.location.read()
            except MemadminError as error:
                self._data = error
        if isinstance(self._data, MemadminError):
            raise self._data
        return self._data

    def load(self) -> Registry | None:
        """Return the registry, or None if it is invalid. `check_registry` reports why."""
        try:
            return validation.load(self.read())
        except MemadminError:
            return None

    def history(self) -> History:
        registry = self.load()
        return HistoryFile.open(self.location, registry).history if registry else History()


def check_registry(local: LocalRegistry) -> Iterator[Check]:
    location = local.location
    if local.is_absent:
        yield Check(
            "registry",
            "skipped",
            f"there is none at {location}",
            f"If you keep a registry elsewhere, set {variables.source('MEMADMIN_REGISTRY')}.",
        )
        return
    findings = policy.review(validation.read(local.read()), policy.Policy(), now=times.now())
    for finding in findings:
        fatal = finding.severity == "error" and finding.code != "byte-order-mark"
        detail = f"{finding.path}: {finding.message}"
        yield Check("registry", "failed" if fatal else "warning", detail, _SEE_VALIDATE)
    if not findings:
        yield Check("registry", "ok", f"{location} is valid")
    for problem, remedy in location.privacy_problems():
        yield Check("registry file", "warning", problem, remedy)


def check_pushed(registry: Registry, deployment: Deployment) -> Iterator[Check]:
    """Yield the result of `registry status`, with any problem as a warning."""
    found = status.judge(registry, deployment)
    if found.unpushed_revocations:
        yield Check("revocations", "warning", found.revocation_summary, found.revocation_remedy)
    if found.state == "current":
        yield Check("last push", "ok", found.summary)
    elif found.state != "no-marker":
        yield Check("last push", "warning", found.summary, found.remedy)
    elif found.changes:
        detail = f"this registry differs from {found.compared_with}"
        yield Check("last push", "warning", detail, "See `memadmin registry status`.")


def check_pushed_offline(local: LocalRegistry) -> Iterator[Check]:
    """Find unpushed revocations from the history alone, for when no script is given."""
    if not (registry := local.load()):
        return
    past = local.history()
    if waiting := status.unpushed_revocations(registry, past):
        detail = f"revoked, and the history shows no push since: {', '.join(waiting)}"
        remedy = "Push the registry, or check with `memadmin registry status --script NAME`."
        yield Check("revocations", "warning", detail, remedy)
    if lost := history.revived(registry, past.revoked, now=times.now()):
        detail = f"revoked, but still works in this registry: {', '.join(e.id for e in lost)}"
        yield Check(
            "revocations",
            "warning",
            detail,
            "This may be an older copy of the registry. Revoke the entry again.",
        )
