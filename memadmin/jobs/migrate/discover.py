"""`migrate discover`: builds a manifest with a row for each legacy profile, from listings."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from memadmin.base import times
from memadmin.base.profiles import kind_of
from memadmin.base.words import some
from memadmin.jobs.migrate.report import as_plain_cell
from memadmin.jobs.session import Session
from memadmin.kinds.agent_memory.namespace import Namespace
from memadmin.kinds.store import (
    ANY_ORDER,
)
from memadmin.migration.claims import Claim
from memadmin.migration.registry import RegistryEntry
from memadmin.migration.sessions import NO_SESSION

_IDENTIFIERS = ("owner_sub", "logical_scope")
_COLUMNS = (
    *(*_IDENTIFIERS, "personal", "only_sessions"),
    *("legacy_profile", "memories", "last_write", "sessions_found", "claims_in_registry"),
)


@dataclass(frozen=True)
class Discovered:
    profile: str
    sessions: Counter[str]  # the number of memories in each
    last_write: str | None
    claims: Sequence[Claim]  # from the registry

    @property
    def only_claim(self) -> Claim | None:
        """The claim to fill in, if there is exactly one and a spreadsheet can hold it as text."""
        match self.claims:
            case [claim] if _can_be_a_cell(claim.owner) and _can_be_a_cell(claim.scope or ""):
                return claim
        return None

    def to_json(self) -> dict[str, object]:
        claim = self.only_claim
        sessions = [f"{name or NO_SESSION} ({size})" for name, size in self.sessions.most_common()]
        return {
            "owner_sub": claim.owner if claim else "",
            "logical_scope": (claim and claim.scope) or "",
            "personal": "yes" if claim and claim.scope is None else "",
            "only_sessions": "",
            "legacy_profile": self.profile,
            "memories": self.sessions.total(),
            "last_write": self.last_write,
            "sessions_found": some(sessions, most=20),
            "claims_in_registry": some(
                [f"{each.owner} ({each.scope or 'personal'})" for each in self.claims], most=20
            ),
        }


@dataclass(frozen=True)
class Discovery:
    rows: Sequence[Discovered]
    ambiguous: Sequence[str]  # `default` and UUID-shaped profiles, which no row may claim

    def to_csv(self) -> str:
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(_COLUMNS)
        for fields in (row.to_json() for row in self.rows):
            writer.writerow(
                _identifier_cell(str(fields[name]))
                if name in _IDENTIFIERS
                else as_plain_cell(fields[name])
                for name in _COLUMNS
            )
        return text.getvalue()


def discover(namespace: str, entries: Sequence[RegistryEntry], session: Session) -> Discovery:
    names = sorted(session.opener.cloudflare.profile_names(namespace))
    claims = list(dict.fromkeys(entry.claim for entry in entries))

    def describe(name: str) -> Discovered:
        store = Namespace(namespace, session.opener).store(name)
        moments = (times.parse_time(listed.version) for listed in store.list(ANY_ORDER))
        last_write = max(filter(None, moments), default=None)
        return Discovered(
            name,
            store.sessions,
            times.iso(last_write) if last_write else None,
            claims=[claim for claim in claims if claim.source == name],
        )

    legacy = [name for name in names if kind_of(name) == "legacy"]
    rows = session.pool.watch(session.pool.map(describe, legacy, parallel=True), len(legacy))
    return Discovery(list(rows), [name for name in names if kind_of(name) in ("default", "uuid")])


def _can_be_a_cell(identifier: str) -> bool:
    return identifier.isprintable() and (
        as_plain_cell(identifier) == identifier or '"' not in identifier
    )


def _identifier_cell(identifier: str) -> str:
    """Write an identifier that looks like a formula as `="..."`, which the manifest reader undoes.

    The usual guard, a leading apostrophe, would become part of the identifier.
    """
    return identifier if as_plain_cell(identifier) == identifier else f'="{identifier}"'
