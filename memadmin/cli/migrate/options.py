"""The options that several `migrate` commands share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import click

from memadmin.base import identifiers, paths
from memadmin.base.allow import Allow
from memadmin.cli.shared import options
from memadmin.cli.shared.copy_options import Callback
from memadmin.cli.shared.options import gathered_into
from memadmin.migration import sessions
from memadmin.migration.claims import Claim, Migration, migration_for
from memadmin.migration.manifest import ManifestFile

EXAMPLE_OWNER_AND_SCOPE = "--owner-sub 'auth0|64f1c2' --logical-scope Research"


@dataclass(frozen=True)
class NamedMigration:
    """The options that name one migration, as they were typed."""

    owner_sub: str | None
    logical_scope: str | None
    personal: bool
    application: str | None
    session: tuple[str, ...]

    @property
    def is_given(self) -> bool:
        texts = (self.owner_sub, self.logical_scope, self.application)
        return self.personal or bool(self.session) or any(text is not None for text in texts)

    def _warnings(self) -> Iterator[str]:
        typed = {
            "--owner-sub": self.owner_sub,
            "--logical-scope": self.logical_scope,
            "--application": self.application,
        }
        return identifiers.warnings(typed)

    def resolve(self, warn: Callable[[str], None]) -> Migration:
        if self.owner_sub is None:
            raise click.UsageError("Give --owner-sub.")
        if self.personal == (self.logical_scope is not None):
            raise click.UsageError("Give exactly one of --logical-scope and --personal.")
        for warning in self._warnings():
            warn(warning)
        patterns = sessions.from_options(self.session)
        return migration_for(
            Claim.of(self.owner_sub, self.logical_scope, self.application, patterns)
        )


def migration_options(*, required: bool) -> Callable[[Callback], Callback]:
    """Give the command `named: NamedMigration` and `namespace`."""
    return options.stack(
        click.option(
            "--owner-sub",
            required=required,
            metavar="SUB",
            help="The owner's user id: the `sub` claim of their JWT.",
        ),
        click.option(
            "--logical-scope",
            cls=options.Alternative,
            metavar="SCOPE",
            help="The scope, spelled exactly as the owner's client sends it.",
        ),
        click.option(
            "--personal",
            cls=options.Alternative,
            is_flag=True,
            help="Use the owner's personal profile, which has no scope.",
        ),
        click.option(
            "--application",
            metavar="NAME",
            help="The target is the owner's profile for this application.",
        ),
        click.option(
            "--session",
            multiple=True,
            metavar="GLOB",
            help="Include only the memories of matching sessions, to split a shared profile. '' "
            "means those with no session. Can be repeated.",
        ),
        options.namespace_option,
        gathered_into("named", NamedMigration),
    )


reopen_option = click.option(
    "--reopen",
    is_flag=True,
    help="Copy although the migration was verified, or ran on another machine. This brings back "
    "memories that the owner has deleted.",
)
encoding_option = click.option(
    "--encoding",
    metavar="NAME",
    help="The manifest's encoding, such as cp1252, if it is not UTF-8 or UTF-16.",
)
only_option = click.option(
    "--only", multiple=True, metavar="OWNER", help="Use only this owner's rows. Can be repeated."
)
report_or_page_option = click.option(
    "--report",
    type=paths.expand,
    metavar="FILE",
    help="Write a report to this .json or .csv file, or a page to look at to this .html file.",
)
online_option = click.option(
    "--online",
    is_flag=True,
    help="Also ask Cloudflare about the profiles, to show their sizes and how long a copy takes.",
)
allow_option = options.allow_option(Allow.REGISTRY_DISAGREES)
# Gives the command `manifest: ManifestFile` and `namespace`.
manifest_options = options.stack(
    click.argument("path", metavar="MANIFEST", type=paths.expand_text),
    options.namespace_option,
    encoding_option,
    gathered_into("manifest", ManifestFile),
)
