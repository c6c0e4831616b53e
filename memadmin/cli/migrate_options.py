"""The options that several `migrate` commands share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import click

from memadmin.base import identifiers, paths
from memadmin.cli import options, output
from memadmin.cli.copy_options import Callback, gathered_into
from memadmin.config import variables
from memadmin.migration import sessions
from memadmin.migration.claims import Claim, Migration, migration_for


def path(text: str) -> Path:
    return paths.expand_or_keep_stray(text, warn=output.warn)


def path_or_stdin(text: str) -> str:
    return str(path(text)) if text.startswith("~") else text


@dataclass(frozen=True)
class NamedMigration:
    """A migration, as the options name it."""

    owner_sub: str | None
    logical_scope: str | None
    personal: bool
    application: str | None
    session: tuple[str, ...]

    @property
    def is_given(self) -> bool:
        texts = (self.owner_sub, self.logical_scope, self.application)
        return self.personal or bool(self.session) or any(text is not None for text in texts)

    def warnings(self) -> Iterator[str]:
        typed = {
            "--owner-sub": self.owner_sub,
            "--logical-scope": self.logical_scope,
            "--application": self.application,
        }
        return identifiers.warnings(typed)

    def resolve(self) -> Migration:
        if self.owner_sub is None:
            raise click.UsageError("Give --owner-sub.")
        if self.personal == (self.logical_scope is not None):
            raise click.UsageError("Give exactly one of --logical-scope and --personal.")
        for warning in self.warnings():
            output.warn(warning)
        patterns = sessions.from_options(self.session)
        return migration_for(
            Claim.of(self.owner_sub, self.logical_scope, self.application, patterns)
        )


def migration_options(*, required: bool) -> Callable[[Callback], Callback]:
    """Give the command `named: NamedMigration` and `namespace`."""
    return options.stack(
        click.option("--owner-sub", required=required, help="The owner's JWT `sub`."),
        click.option("--logical-scope", help="The scope as their client sent it."),
        click.option(
            "--personal", is_flag=True, help="Their personal profile, in place of a scope."
        ),
        click.option("--application", help="The target is this application's partition."),
        click.option(
            "--session",
            multiple=True,
            metavar="GLOB",
            help="Only the memories of matching sessions, to split a shared profile. '' means "
            "those with no session. Repeatable.",
        ),
        options.namespace_option,
        gathered_into("named", NamedMigration),
    )


report_option = click.option(
    "--report", type=path, metavar="FILE", help="Write evidence for the ticket, as .json or .csv."
)
reopen_option = click.option(
    "--reopen",
    is_flag=True,
    help="Copy again although it was verified. This brings back what the owner has deleted.",
)
encoding_option = click.option(
    "--encoding", help="The CSV's encoding, if it is not UTF-8 or UTF-16."
)
only_option = click.option(
    "--only", multiple=True, metavar="OWNER", help="Only this owner's rows. Repeatable."
)
manifest_options = options.stack(
    click.argument("manifest", type=path_or_stdin), options.namespace_option, encoding_option
)


def show_migration(migration: Migration, namespace: str) -> None:
    claim = migration.claim
    output.facts(
        [
            *output.destination(variables.destination()),
            ("Namespace", namespace),
            ("Owner", claim.owner),
            ("Scope", claim.scope or "(personal)"),
            ("Application", claim.application),
            ("Sessions", sessions.in_words(claim.sessions) or None),
            ("From", migration.source),
            ("To", migration.target),
        ]
    )
