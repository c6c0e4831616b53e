"""Decides, offline, which rows of a manifest are safe to migrate."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Literal

from memadmin.base.allow import Allow
from memadmin.base.errors import Refused
from memadmin.base.identifiers import check_application
from memadmin.base.javascript import stringify
from memadmin.base.profiles import legacy_name
from memadmin.base.words import some
from memadmin.migration.cautions import cautions
from memadmin.migration.claims import Claim, Migration, migration_for
from memadmin.migration.manifest import LaterHeader, Manifest
from memadmin.migration.manifest_rows import Row


@dataclass(slots=True)
class AuditedRow:
    """A row of the manifest, and what the audit decided about it."""

    row: Row
    status: Literal["ready", "duplicate", "blocked"]
    reason: str | None
    migration: Migration | None
    lifted_by: Allow | None = None  # the code of --allow that would unblock it

    @property
    def source(self) -> str | None:
        """The row's legacy profile. For a faulty row, the first one that it might mean."""
        return (
            self.migration.source
            if self.migration
            else next(possible_sources(self.row), self.row.legacy_profile or None)
        )

    def to_json(self) -> dict[str, object]:
        row = self.row
        return {
            "line": row.line,
            "status": self.status,
            "reason": self.reason,
            "ownerSub": row.owner,
            "logicalScope": row.scope or None,
            "application": row.application or None,
            "sessions": row.sessions,
            "sourceProfile": self.source,
            "targetProfile": self.migration and self.migration.target,
        }


@dataclass(frozen=True)
class Audit:
    namespace: str
    rows: Sequence[AuditedRow]
    collisions: dict[str, list[Row]]  # by legacy profile
    digest: str
    later_headers: Sequence[LaterHeader]

    def with_status(self, status: str) -> list[AuditedRow]:
        return [each for each in self.rows if each.status == status]

    def ready(self) -> list[Migration]:
        return [each.migration for each in self.with_status("ready") if each.migration]

    def block(self, reasons: Mapping[Migration, str], *, lifted_by: Allow | None = None) -> None:
        """Block rows for a reason that lies outside the manifest. The digest stays the same."""
        for each in self.rows if reasons else ():
            if each.status != "blocked" and each.migration and each.migration in reasons:
                each.status, each.reason = "blocked", reasons[each.migration]
                each.lifted_by = lifted_by

    def warnings(self) -> Iterator[str]:
        yield from self._warnings_about_rows()
        yield from self._warnings_about_profiles()

    def _warnings_about_rows(self) -> Iterator[str]:
        """Yield one warning for each cause, because a bad export damages every row the same way."""
        lines_by_warning: defaultdict[str, list[str]] = defaultdict(list)
        for header in self.later_headers:
            warning = "another header, as when files are joined. It applies to the rows below it"
            lines_by_warning[warning].append(str(header.line))
        for each in self.rows:
            claim = each.migration and each.status == "ready" and each.migration.claim
            for warning in (*each.row.warnings, *(cautions(claim) if claim else ())):
                lines_by_warning[warning].append(str(each.row.line))
        for warning, lines in lines_by_warning.items():
            yield f"{'line' if len(lines) == 1 else 'lines'} {some(lines)}: {warning}."

    def _warnings_about_profiles(self) -> Iterator[str]:
        owners = dict.fromkeys(each.row.owner for each in self.rows)
        personal = {legacy_name(owner): owner for owner in owners}
        for each in self.with_status("ready"):
            if each.migration and each.migration.name_problem:
                yield f"line {each.row.line}: {each.migration.name_problem}."
            if each.migration and (owner := personal.get(each.migration.source)) not in (
                None,
                each.row.owner,
            ):
                yield (
                    f"line {each.row.line}: {each.migration.source} is also the personal profile "
                    f"of {owner}. If they ever used it, add a personal row for them."
                )

    def counts(self) -> dict[str, int]:
        return {
            status: len(self.with_status(status)) for status in ("ready", "duplicate", "blocked")
        }


def possible_sources(row: Row) -> Iterator[str]:
    """Yield each legacy profile that a row might mean.

    A faulty row counts too, because it still shows that someone used the profile.
    """
    if row.scope:
        yield legacy_name(row.scope)
    if row.owner and (row.personal is not False or not row.scope):
        yield legacy_name(row.owner)


def audit(manifest: Manifest, *, namespace: str) -> Audit:
    """Check each row alone, then block the rows that collide, and mark the duplicates."""
    audited = [_audit_alone(row) for row in manifest.rows]
    claimants: defaultdict[str, list[Row]] = defaultdict(list)
    for each in audited:
        for source in (
            (each.migration.source,) if each.migration else set(possible_sources(each.row))
        ):
            claimants[source].append(each.row)
    collisions = {
        source: claims
        for source, claims in claimants.items()
        if len(claims) > 1 and _collide({row.claim for row in claims})
    }
    lines = {
        source: some(dict.fromkeys(str(row.line) for row in claims))
        for source, claims in collisions.items()
    }

    first_lines: dict[Migration, int] = {}
    for each in audited:
        row = each.row
        if each.migration and row.sessions:
            others = {other.sessions for other in claimants[each.migration.source]} - {row.sessions}
            each.migration = each.migration._replace(other_rows_sessions=tuple(sorted(others)))
        if collisions:
            _block_if_colliding(each, lines)
        if each.migration and each.status == "ready":
            if each.migration in first_lines:
                each.status = "duplicate"
                each.reason = f"the same as line {first_lines[each.migration]}"
            else:
                first_lines[each.migration] = row.line
    return Audit(
        namespace, audited, collisions, _digest(namespace, audited), manifest.later_headers
    )


def _collide(claims: Set[Claim]) -> bool:
    """Whether claims on one profile collide, as far as can be told without listing it."""
    if len(claims) < 2:
        return False
    patterns = [pattern for claim in claims for pattern in claim.sessions]
    one_takes_everything = not all(claim.sessions for claim in claims)
    a_pattern_repeats = len(set(patterns)) < len(patterns)
    # Two rows with one target would be one job in the journal, so their patterns belong in one row.
    two_share_a_target = len({claim._replace(sessions=()) for claim in claims}) < len(claims)
    return one_takes_everything or a_pattern_repeats or two_share_a_target


def _audit_alone(row: Row) -> AuditedRow:
    """Check a row without looking at the others."""
    if row.fault:
        return AuditedRow(row, "blocked", row.fault, None)
    try:
        check_application(row.application)
        return AuditedRow(row, "ready", None, migration_for(row.claim))
    except Refused as refusal:
        return AuditedRow(row, "blocked", refusal.message, None)


def _block_if_colliding(audited: AuditedRow, lines: Mapping[str, str]) -> None:
    """Block the row if its profile is a key of `lines`, whose values list the colliding lines."""
    for source in possible_sources(audited.row):
        if source in lines:
            reason = f"collision: lines {lines[source]} claim the legacy profile {source}"
            audited.status = "blocked"
            audited.reason = f"{audited.reason}; {reason}" if audited.reason else reason


def _digest(namespace: str, rows: Sequence[AuditedRow]) -> str:
    """Hash what the rows mean. Their order, repeats and the file's format make no difference."""
    meanings = {stringify(_meaning(each)) for each in rows}
    digest = hashlib.sha256(stringify(["memadmin-plan-v1", namespace]))
    digest.update(b"".join(sorted(meanings)))
    return digest.hexdigest()


def _meaning(audited: AuditedRow) -> list[object]:
    """Return what the digest covers of one row.

    Sessions are left out if there are none. Changing that would change digests that people hold.
    """
    row = audited.row
    identifiers = [row.owner, row.scope or None, row.application or None]
    meaning: list[object] = [audited.status == "blocked", identifiers, row.personal]
    return [*meaning, row.sessions] if row.sessions else meaning
