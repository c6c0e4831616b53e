"""`migrate audit`, which is also the first half of `migrate batch`."""

from collections.abc import Mapping
from dataclasses import dataclass

from memadmin.base.profiles import check_name
from memadmin.jobs.migrate.legacy_scope import Migrated
from memadmin.jobs.migrate.report import Row
from memadmin.jobs.migrate.survey import Survey
from memadmin.migration import manifest
from memadmin.migration.audit import Audit, audit
from memadmin.migration.claims import Migration


@dataclass(frozen=True)
class AuditRequest:
    manifest: str  # a path, or - for stdin
    namespace: str
    encoding: str | None
    online: bool


def audit_manifest(request: AuditRequest) -> Audit:
    rows = manifest.read(request.manifest, encoding=request.encoding)
    return audit(rows, namespace=check_name(request.namespace, "namespace"))


def block_overlaps(audited: Audit, survey: Survey) -> None:
    """Block the rows whose sessions turned out to overlap. The manifest's digest stays the same."""
    for each in audited.rows:
        if each.migration and (work := survey.work.get(each.migration)) and work.overlap:
            each.status, each.reason = "blocked", f"collision: {work.overlap}"


def result_rows(
    audited: Audit, survey: Survey | None, migrated: Mapping[Migration, Migrated]
) -> list[Row]:
    """Join each row of the manifest with its sizes, and with how its migration ended."""
    rows = []
    for each in audited.rows:
        row = Row(each.to_json())
        if survey:
            row.sizes = survey.sizes_of(each.source, each.migration)
            row.work = survey.work.get(each.migration) if each.migration else None
        if migrated and each.migration and each.status == "ready":
            row.migrated = migrated.get(each.migration)
        rows.append(row)
    return rows
