"""What the `migrate` commands and `plan apply` all say about a migration."""

from memadmin.cli.shared import output
from memadmin.config import variables
from memadmin.migration import sessions
from memadmin.migration.claims import Migration


def heading(mode: str, namespace: str, *, saved_plan: str | None = None) -> dict[str, object]:
    """Return the JSON fields that describe a whole run. `saved_plan` is the digest it applies."""
    applied = {"savedPlanDigest": saved_plan} if saved_plan else {}
    return {"mode": mode, **variables.destination(), "namespace": namespace, **applied}


def show_migration(migration: Migration, namespace: str, *, is_undo: bool = False) -> None:
    claim = migration.claim
    output.facts(
        [
            *output.destination(variables.destination()),
            ("Namespace", namespace),
            ("Owner", claim.owner),
            ("Scope", claim.scope or "(personal)"),
            ("Application", claim.application),
            ("Sessions", sessions.in_words(claim.sessions) or None),
            *sides(migration.source, migration.target, is_undo=is_undo),
        ]
    )


def sides(source: str, target: str, *, is_undo: bool) -> list[tuple[str, object]]:
    """Label the source and the target, so that an undo cannot be mistaken for a copy."""
    if is_undo:
        return [("Source, not changed", source), ("Delete copies in", target)]
    return [("From", source), ("To", target)]
