"""Checks the local registry."""

from collections.abc import Iterator

from memadmin.base import times
from memadmin.credentials import policy, storage, validation
from memadmin.jobs.doctor.check import Check


def check_registry(home: storage.Home) -> Iterator[Check]:
    if home == storage.default_home() and not storage.default_home().path.exists():
        yield Check("registry", "skipped", f"there is none at {home}", "Set MEMADMIN_REGISTRY.")
        return
    findings = policy.review(validation.read(home.read()), policy.Policy(), now=times.now())
    for finding in findings:
        fatal = finding.severity == "error" and finding.code != "byte-order-mark"
        problem, _, remedy = finding.message.partition(". ")
        detail = f"{finding.path}: {problem}"
        yield Check("registry", "failed" if fatal else "warning", detail, remedy or "Mend it.")
    if not findings:
        yield Check("registry", "ok", f"{home} is valid")
    for exposure in home.exposures():
        yield Check("registry file", "warning", *exposure)
