"""Decides, offline, which rows of a manifest are safe to migrate."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from typing import Literal

from memadmin.base.errors import Refused
from memadmin.base.javascript import stringify
from memadmin.base.profiles import legacy_name
from memadmin.base.words import some
from memadmin.migration.cautions import Key, cautions
from memadmin.migration.claims import Claim, Migration, migration_for
from memadmin.migration.manifest import LaterHeader, Manifest, Row


@dataclass(slots=True)
class Audited:
    row: Row
    status: Literal["ready", "duplicate", "blocked"]
    reason: str | None
    migration: Migration | None

    @property
    def source(self) -> str | None:
        """The legacy profile, or for a faulty row the first that it could mean."""
        return (
            self.migration.source
            if self.migration
            else next(sources_of(self.row), self.row.legacy_profile or None)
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
    rows: Sequence[Audited]
    collisions: dict[str, list[Row]]  # by legacy profile
    digest: str
    later_headers: Sequence[LaterHeader]

    def having(self, status: str) -> list[Audited]:
        return [each for each in self.rows if each.status == status]

    def warnings(self, keys: Sequence[Key]) -> Iterator[str]:
        """`keys` are the registry's entries, if it is at hand."""
        yield from self._warnings_about_rows(keys)
        yield from self._warnings_about_profiles()

    def _warnings_about_rows(self, keys: Sequence[Key]) -> Iterator[str]:
        """One warning for each cause, since an export does the same thing to every row."""
        lines_by_doubt: defaultdict[str, list[str]] = defaultdict(list)
        for header in self.later_headers:
            doubt = "another header, as when files are joined. It names the columns below it"
            lines_by_doubt[doubt].append(str(header.line))
        for each in self.rows:
            claim = each.migration and each.status == "ready" and each.migration.claim
            for doubt in (*each.row.doubts, *(cautions(claim, keys) if claim else ())):
                lines_by_doubt[doubt].append(str(each.row.line))
        for doubt, lines in lines_by_doubt.items():
            yield f"{'line' if len(lines) == 1 else 'lines'} {some(lines)}: {doubt}."

    def _warnings_about_profiles(self) -> Iterator[str]:
        owners = dict.fromkeys(each.row.owner for each in self.rows)
        personal = {legacy_name(owner): owner for owner in owners}
        for each in self.having("ready"):
            if each.migration and each.migration.warning:
                yield f"line {each.row.line}: {each.migration.warning}."
            if each.migration and (owner := personal.get(each.migration.source)) not in (
                None,
                each.row.owner,
            ):
                yield (
                    f"line {each.row.line}: {each.migration.source} is also the personal profile "
                    f"of {owner}. If they ever used it, add their personal row."
                )

    def counts(self) -> dict[str, int]:
        return {status: len(self.having(status)) for status in ("ready", "duplicate", "blocked")}


def sources_of(row: Row) -> Iterator[str]:
    """Each legacy profile that a row could mean. Even a faulty row shows that someone used it."""
    if row.scope:
        yield legacy_name(row.scope)
    if row.owner and (row.personal is not False or not row.scope):
        yield legacy_name(row.owner)


def audit(manifest: Manifest, *, namespace: str) -> Audit:
    rows = manifest.rows
    claimants: defaultdict[str, list[Row]] = defaultdict(list)
    for row in rows:
        for source in set(sources_of(row)):
            claimants[source].append(row)
    collisions = {
        source: claims
        for source, claims in claimants.items()
        if len(claims) > 1 and _collide({row.claim for row in claims})
    }
    lines = {
        source: some(dict.fromkeys(str(row.line) for row in claims))
        for source, claims in collisions.items()
    }

    audited = []
    first_lines: dict[Migration, int] = {}
    for row in rows:
        migration, reasons = _resolve(row)
        if migration and row.sessions:
            rivals = {each.sessions for each in claimants[migration.source]} - {row.sessions}
            migration = migration._replace(rival_sessions=tuple(sorted(rivals)))
        reasons += [
            f"collision: lines {lines[source]} claim the legacy profile {source}"
            for source in (sources_of(row) if collisions else ())
            if source in collisions
        ]
        if reasons or not migration:
            audited.append(Audited(row, "blocked", "; ".join(reasons), migration))
        elif migration in first_lines:
            audited.append(
                Audited(row, "duplicate", f"the same as line {first_lines[migration]}", migration)
            )
        else:
            first_lines[migration] = row.line
            audited.append(Audited(row, "ready", None, migration))
    return Audit(
        namespace, audited, collisions, _digest(namespace, audited), manifest.later_headers
    )


def _collide(claims: Set[Claim]) -> bool:
    """Whether claims on one profile collide, as far as can be told without listing it."""
    if len(claims) < 2:
        return False
    patterns = [pattern for claim in claims for pattern in claim.sessions]
    # Two rows with one target would be one job in the journal, so their patterns belong in one row.
    targets = {claim._replace(sessions=()) for claim in claims}
    return (
        not all(claim.sessions for claim in claims)
        or len(set(patterns)) < len(patterns)
        or len(targets) < len(claims)
    )


def _resolve(row: Row) -> tuple[Migration | None, list[str]]:
    if row.fault:
        return None, [row.fault]
    try:
        return migration_for(row.claim), []
    except Refused as refusal:
        return None, [refusal.message]


def _digest(namespace: str, rows: Sequence[Audited]) -> str:
    """Of the meaning alone: not of the rows' order, repeats, lines or spelling on disk."""
    meanings = {stringify(_meaning(each)) for each in rows}
    running = hashlib.sha256(stringify(["memadmin-plan-v1", namespace]))
    running.update(b"".join(sorted(meanings)))
    return running.hexdigest()


def _meaning(audited: Audited) -> list[object]:
    """Sessions count only where there are some, so that older manifests keep their digests."""
    owner, scope, application, sessions = audited.row.claim
    meaning = [audited.status == "blocked", [owner, scope, application], audited.row.personal]
    return [*meaning, sessions] if sessions else [*meaning]
