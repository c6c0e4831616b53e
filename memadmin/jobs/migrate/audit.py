"""`migrate audit`, which is also the first half of `migrate batch`."""

from collections.abc import Mapping

from memadmin.base.profiles import check_name
from memadmin.jobs.migrate.migrator import Migrated
from memadmin.jobs.migrate.report import Row
from memadmin.jobs.migrate.survey import Survey
from memadmin.migration import manifest
from memadmin.migration.audit import Audit, audit
from memadmin.migration.claims import Migration


def audit_manifest(file: manifest.ManifestFile, namespace: str) -> Audit:
    return audit(manifest.read(file), namespace=check_name(namespace, "namespace"))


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
