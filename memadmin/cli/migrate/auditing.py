"""Audits a manifest and prints its rows. Both `migrate audit` and `migrate batch` begin so."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from memadmin.base.allow import Allow, Allowed
from memadmin.base.times import roughly
from memadmin.base.words import count, some
from memadmin.cli.shared import migration_output, output
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.session import session
from memadmin.config import variables
from memadmin.config.network import Network
from memadmin.jobs.migrate import registry_check
from memadmin.jobs.migrate.audit import audit_manifest
from memadmin.jobs.migrate.forecast import Forecast
from memadmin.jobs.migrate.survey import Survey, survey
from memadmin.migration import sessions
from memadmin.migration.audit import Audit, AuditedRow
from memadmin.migration.estimate import Requests
from memadmin.migration.manifest import ManifestFile
from memadmin.migration.manifest_rows import Row


@dataclass(frozen=True)
class Audited:
    audit: Audit
    survey: Survey | None  # with --online
    heading: Mapping[str, object]  # the JSON fields, apart from the rows


def run_audit(
    manifest: ManifestFile,
    namespace: str,
    allowed: Allowed,
    network: Network,
    outputs: Outputs,
    *,
    online: bool,
) -> Audited:
    """The table is printed at once, so that it stands above the progress of a batch."""
    outputs.check_files()
    audit = audit_manifest(manifest, namespace)
    contradicted = registry_check.disagreements(audit.ready(), allowed, outputs.warn)
    audit.block(contradicted, lifted_by=Allow.REGISTRY_DISAGREES)
    for warning in audit.warnings():
        outputs.warn(warning)
    surveyed = None
    if online:
        with session(network) as opened:
            surveyed = survey(audit, opened)
        audit.block(surveyed.overlaps)
    heading = {
        **migration_output.heading("plan-only", audit.namespace),
        "planDigest": audit.digest,
        "counts": audit.counts(),
        "warnings": list(outputs.warnings),
        **(surveyed.to_json() if surveyed else {}),
    }
    if not outputs.as_json:
        # Scripts look for "Plan digest". But a saved plan has its own digest, and the two labels
        # would be confused.
        _show(audit, surveyed, "Manifest digest" if outputs.save_plan else "Plan digest")
    return Audited(audit, surveyed, heading)


def _show(audit: Audit, survey: Survey | None, digest_label: str) -> None:
    output.table(
        (tuple(_cells(each, survey)) for each in audit.rows),
        header=(
            *("LINE", "STATUS", "OWNER", "SCOPE", "SOURCE"),
            *(("SIZE", "IN TARGET") if survey else ()),
            "TARGET OR REASON",
        ),
    )
    for source, rows in audit.collisions.items():
        output.say()
        output.say(f"{source} has more than one claim", colour="red")
        for row in rows:
            output.say(f"{'└──' if row is rows[-1] else '├──'} line {row.line}: {_claim(row)}")
    output.say()
    output.facts(
        [
            *output.destination(variables.destination()),
            ("Namespace", audit.namespace),
            ("Rows", ", ".join(f"{n:,} {status}" for status, n in audit.counts().items())),
            *(_survey_facts(survey) if survey else ()),
            (digest_label, audit.digest),
        ]
    )


def _cells(audited: AuditedRow, survey: Survey | None) -> Iterator[object]:
    row = audited.row
    scope = row.scope or ("(personal)" if row.owner else "-")
    source = audited.source or "-"
    if row.sessions:
        source += f" (sessions {sessions.in_words(row.sessions)})"
    yield from (row.line, audited.status, row.owner or "-", scope, source)
    if survey:
        sizes = survey.sizes_of(audited.source, audited.migration)
        yield from ("-" if size is None else size for size in sizes)
    yield audited.reason or (audited.migration and audited.migration.target)


def _claim(row: Row) -> str:
    claim = f"{row.owner or '(no owner)'}, {f'scope {row.scope}' if row.scope else 'personal'}"
    claim += f", sessions {sessions.in_words(row.sessions)}" if row.sessions else ""
    return claim + (f", application {row.application}" if row.application else "")


def _survey_facts(survey: Survey) -> list[tuple[str, object]]:
    return [
        ("Missing sources", some(survey.missing_sources, most=20) or "none"),
        ("Targets in use", some(survey.targets_in_use) or "none"),
        ("Unclaimed profiles", some(survey.unclaimed, most=20) or "none"),
        (
            "Unclaimed memories",
            some([f"{n:,} in {name}" for name, n in survey.left_behind.items()]) or None,
        ),
        *_forecast_facts(survey.forecast),
    ]


def _forecast_facts(forecast: Forecast) -> list[tuple[str, object]]:
    def cost(requests: Requests) -> str:
        seconds = math.ceil(forecast.pace.likely_seconds(requests))
        return f"{count(requests.total, 'request')}, about {roughly(seconds)}"

    wait = forecast.wait_before_pause
    return [
        ("One batch alone", cost(forecast.one_batch)),
        ("Whole procedure", cost(forecast.in_all)),
        ("  with traffic paused", cost(forecast.while_paused)),
        ("Wait before the pause", f"up to {roughly(wait)}, for the rate limit" if wait else "none"),
    ]
