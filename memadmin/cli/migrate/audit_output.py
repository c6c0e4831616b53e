"""Prints the rows of a manifest: their audit, and how each one ended in a batch."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from memadmin.base.errors import MemadminError
from memadmin.base.times import roughly
from memadmin.base.words import count, some
from memadmin.cli.shared import copy_output, output
from memadmin.config import variables
from memadmin.jobs.migrate import report
from memadmin.jobs.migrate.legacy_scope import Migrated
from memadmin.jobs.migrate.survey import Survey
from memadmin.migration import sessions
from memadmin.migration.audit import Audit, AuditedRow
from memadmin.migration.manifest_rows import Row


def show(audit: Audit, survey: Survey | None, *, digest_label: str) -> None:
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


def describe_ending(migrated: Migrated) -> str:
    """Say in one line how a profile of a batch ended."""
    result, name = migrated.result, migrated.migration.name
    if error := result.error:
        progress = f"; {copy_output.what_it_did(result)}" if result.wrote else ""
        return f"{name}: {error.message}{progress}. {error.hint}"
    if not result.outcome:  # a plan
        return f"{name}: {result.to_copy:,} to copy"
    return f"{name}: {result.outcome}, {result.copied:,} copied"


def show_left_behind(batch: Collection[Migrated]) -> None:
    sizes = {each.migration.source: each.unclaimed for each in batch if each.unclaimed}
    for source, size in sizes.items():
        output.caution(f"Left behind in {source}: {count(size, 'memory')} that no row claims")


def show_totals(batch: Collection[Migrated]) -> None:
    for migrated in batch:
        if pruned := migrated.result.pruned:
            output.say(f"Deleted from {migrated.migration.target}: {', '.join(pruned)}")
    results = [migrated.result for migrated in batch]
    done = f"Copied {count(sum(result.copied for result in results), 'memory')}"
    if deleted := sum(len(result.pruned) for result in results):
        done += f", and deleted {count(deleted, 'stale or doubled copy')}"
    endings = Counter(result.error.code if result.error else result.outcome for result in results)
    tally = ", ".join(f"{number:,} {name}" for name, number in endings.most_common())
    output.say(f"{done}. Profiles: {tally}")


def finish(
    heading: Mapping[str, object],
    rows: Sequence[report.Row],
    error: MemadminError | None,
    *,
    as_json: bool,
) -> None:
    """Raise the error if there is one, and otherwise print the JSON if it is wanted."""
    fields = {**heading, "rows": [row.to_json() for row in rows]} if as_json else {}
    if error:
        error.details |= fields
        raise error
    if as_json:
        output.document(fields)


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
    bound = "the rate limit" if survey.seconds == survey.likely_seconds else "the service's latency"
    return [
        ("Missing sources", some(survey.missing_sources, most=20) or "none"),
        ("Targets in use", some(survey.targets_in_use) or "none"),
        ("Unclaimed profiles", some(survey.unclaimed, most=20) or "none"),
        (
            "Unclaimed memories",
            some([f"{n:,} in {name}" for name, n in survey.left_behind.items()]) or None,
        ),
        (
            "The copy needs",
            f"{count(survey.requests, 'request')}: about {roughly(survey.likely_seconds)}, "
            f"limited by {bound}",
        ),
    ]
