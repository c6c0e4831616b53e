"""Decides, offline, which rows of a manifest are safe to migrate."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from memadmin.base.errors import Refused
from memadmin.base.javascript import stringify
from memadmin.base.profiles import legacy_name
from memadmin.base.words import some
from memadmin.migration.manifest import Row
from memadmin.migration.plan import Plan, plan_for


@dataclass(slots=True)
class Audited:
    row: Row
    status: Literal["ready", "duplicate", "blocked"]
    reason: str | None
    plan: Plan | None

    def to_json(self) -> dict[str, Any]:
        row = self.row
        return {
            "line": row.line,
            "status": self.status,
            "reason": self.reason,
            "ownerSub": row.owner,
            "logicalScope": row.scope or None,
            "application": row.application or None,
            "sourceProfile": self.plan.source if self.plan else next(sources_of(row), None),
            "targetProfile": self.plan and self.plan.target,
        }


@dataclass(frozen=True)
class Audit:
    namespace: str
    rows: Sequence[Audited]
    collisions: dict[str, list[Row]]  # by legacy profile
    digest: str

    def having(self, status: str) -> list[Audited]:
        return [each for each in self.rows if each.status == status]

    def warnings(self) -> Iterator[str]:
        owners = dict.fromkeys(each.row.owner for each in self.rows)
        personal = {legacy_name(owner): owner for owner in owners}
        for each in self.having("ready"):
            if each.plan and each.plan.warning:
                yield f"line {each.row.line}: {each.plan.warning}."
            if each.plan and (owner := personal.get(each.plan.source)) not in (
                None,
                each.row.owner,
            ):
                yield (
                    f"line {each.row.line}: {each.plan.source} is also the personal profile of "
                    f"{owner}. If they ever used it, add their personal row."
                )

    def to_json(self) -> dict[str, Any]:
        return {
            "namespace": self.namespace,
            "planDigest": self.digest,
            "counts": {s: len(self.having(s)) for s in ("ready", "duplicate", "blocked")},
            "warnings": list(self.warnings()),
            "rows": [each.to_json() for each in self.rows],
        }


def sources_of(row: Row) -> Iterator[str]:
    """Each legacy profile that a row could mean. Even a faulty row shows that someone used it."""
    if row.scope:
        yield legacy_name(row.scope)
    if row.owner and (row.personal is not False or not row.scope):
        yield legacy_name(row.owner)


def audit(rows: Sequence[Row], *, namespace: str) -> Audit:
    claimants: defaultdict[str, list[Row]] = defaultdict(list)
    for row in rows:
        for source in set(sources_of(row)):
            claimants[source].append(row)
    collisions = {
        source: claims
        for source, claims in claimants.items()
        if len(claims) > 1 and len({row.claim for row in claims}) > 1
    }
    lines = {
        source: some(dict.fromkeys(str(row.line) for row in claims))
        for source, claims in collisions.items()
    }

    audited = []
    first_lines: dict[Plan, int] = {}
    for row in rows:
        plan, reasons = _resolve(row)
        reasons += [
            f"collision: lines {lines[source]} claim the legacy profile {source}"
            for source in (sources_of(row) if collisions else ())
            if source in collisions
        ]
        if reasons or not plan:
            audited.append(Audited(row, "blocked", "; ".join(reasons), plan))
        elif plan in first_lines:
            audited.append(Audited(row, "duplicate", f"the same as line {first_lines[plan]}", plan))
        else:
            first_lines[plan] = row.line
            audited.append(Audited(row, "ready", None, plan))
    return Audit(namespace, audited, collisions, _digest(namespace, audited))


def _resolve(row: Row) -> tuple[Plan | None, list[str]]:
    if row.fault:
        return None, [row.fault]
    try:
        return plan_for(row.claim), []
    except Refused as refusal:
        return None, [refusal.message]


def _digest(namespace: str, rows: Sequence[Audited]) -> str:
    """Of the meaning alone: not of the rows' order, repeats, lines or spelling on disk."""
    meanings = {
        stringify([each.status == "blocked", each.row.claim, each.row.personal]) for each in rows
    }
    running = hashlib.sha256(stringify(["memadmin-plan-v1", namespace]))
    running.update(b"".join(sorted(meanings)))
    return running.hexdigest()
