"""Prints an audit, and how each profile of a batch ended."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from memadmin.base.times import roughly
from memadmin.base.words import count, some
from memadmin.cli import output
from memadmin.migration.audit import Audit
from memadmin.migration.legacy import Migrated
from memadmin.migration.manifest import Row
from memadmin.migration.survey import Survey


def show(audit: Audit, fields: Mapping[str, Any], survey: Survey | None) -> None:
    sizes = ("sourceCount", "targetCount") if survey else ()
    output.table(
        (
            (
                *(row["line"], row["status"], row["ownerSub"], row["logicalScope"] or "(personal)"),
                *(row["sourceProfile"] or "-", *("-" if row[n] is None else row[n] for n in sizes)),
                row["reason"] or row["targetProfile"],
            )
            for row in fields["rows"]
        ),
        header=(
            *("LINE", "STATUS", "OWNER", "SCOPE", "SOURCE"),
            *(("SIZE", "IN TARGET") if survey else ()),
            "TARGET, OR WHY NOT",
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
            *output.destination(fields),
            ("Namespace", audit.namespace),
            ("Rows", ", ".join(f"{n:,} {status}" for status, n in fields["counts"].items())),
            *(_survey_facts(survey) if survey else ()),
            ("Plan digest", audit.digest),
        ]
    )


def ending(migrated: Migrated) -> str:
    report = migrated.report
    if report.error:
        return f"{migrated.plan.source}: {report.error.message}. {report.error.hint}"
    return f"{migrated.plan.source}: {report.outcome}, {report.copied:,} copied"


def show_totals(results: Sequence[Migrated]) -> None:
    reports = [migrated.report for migrated in results]
    endings = Counter(report.error.code if report.error else report.outcome for report in reports)
    output.say(
        f"Copied {count(sum(report.copied for report in reports), 'memory')}. Profiles: "
        + ", ".join(f"{number:,} {name}" for name, number in endings.most_common())
    )


def _claim(row: Row) -> str:
    claim = f"{row.owner or '(no owner)'}, {f'scope {row.scope}' if row.scope else 'personal'}"
    return claim + (f", application {row.application}" if row.application else "")


def _survey_facts(survey: Survey) -> list[tuple[str, object]]:
    time = f"about {roughly(survey.likely_seconds)}, "
    bound = "the rate limit" if survey.seconds == survey.likely_seconds else "the service's latency"
    return [
        ("Missing sources", some(survey.missing_sources, most=20) or "none"),
        ("Targets in use", some(survey.occupied_targets) or "none"),
        ("Unclaimed profiles", some(survey.unclaimed, most=20) or "none"),
        ("The copy needs", f"{count(survey.requests, 'request')}: {time}set by {bound}"),
    ]
