"""Decides, offline, which rows of a manifest are safe to migrate."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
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
    audited = [_audit_alone(row) for row in manifest.rows]
    claimants: defaultdict[str, list[Row]] = defaultdict(list)
    for each in audited:
        for source in (each.migration.source,) if each.migration else set(sources_of(each.row)):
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
            rivals = {other.sessions for other in claimants[each.migration.source]} - {row.sessions}
            each.migration = each.migration._replace(rival_sessions=tuple(sorted(rivals)))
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
    # Two rows with one target would be one job in the journal, so their patterns belong in one row.
    targets = {claim._replace(sessions=()) for claim in claims}
    return (
        not all(claim.sessions for claim in claims)
        or len(set(patterns)) < len(patterns)
        or len(targets) < len(claims)
    )


def _audit_alone(row: Row) -> Audited:
    """Judge a row without regard to the others."""
    if row.fault:
        return Audited(row, "blocked", row.fault, None)
    try:
        return Audited(row, "ready", None, migration_for(row.claim))
    except Refused as refusal:
        return Audited(row, "blocked", refusal.message, None)


def _block_if_colliding(audited: Audited, lines: Mapping[str, str]) -> None:
    """`lines` names the rows that claim each profile with a collision."""
    for source in sources_of(audited.row):
        if source in lines:
            reason = f"collision: lines {lines[source]} claim the legacy profile {source}"
            audited.status = "blocked"
            audited.reason = f"{audited.reason}; {reason}" if audited.reason else reason


def _digest(namespace: str, rows: Sequence[Audited]) -> str:
    """Of the meaning alone: not of the rows' order, repeats, lines or spelling on disk."""
    meanings = {stringify(_meaning(each)) for each in rows}
    running = hashlib.sha256(stringify(["memadmin-plan-v1", namespace]))
    running.update(b"".join(sorted(meanings)))
    return running.hexdigest()


def _meaning(audited: Audited) -> list[object]:
    """Sessions count only where there are some, so that older manifests keep their digests."""
    row = audited.row
    identifiers = [row.owner, row.scope or None, row.application or None]
    meaning: list[object] = [audited.status == "blocked", identifiers, row.personal]
    return [*meaning, row.sessions] if row.sessions else meaning
