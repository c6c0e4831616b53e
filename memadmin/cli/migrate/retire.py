"""`memadmin migrate retire`"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import click

from memadmin.base import paths
from memadmin.base.allow import Allowed
from memadmin.base.errors import Refused
from memadmin.base.identifiers import check_application
from memadmin.base.profiles import check_name
from memadmin.cli.migrate.options import (
    EXAMPLE_OWNER_AND_SCOPE,
    NamedMigration,
    allow_option,
    encoding_option,
    migration_options,
    only_option,
)
from memadmin.cli.shared import commands, options, retiring
from memadmin.cli.shared.copy_options import report_option, save_plan_option, settle_option
from memadmin.cli.shared.finish import finish
from memadmin.cli.shared.options import network_options
from memadmin.cli.shared.outputs import Outputs
from memadmin.config.network import Network
from memadmin.jobs.migrate.audit import audit_manifest
from memadmin.jobs.migrate.retire import RetireRequest
from memadmin.jobs.migrate.retire_plans import saved_plan_of
from memadmin.migration import batch
from memadmin.migration.audit import Audit
from memadmin.migration.claims import Migration
from memadmin.migration.manifest import ManifestFile


@commands.command(
    examples=[
        f"memadmin migrate retire {EXAMPLE_OWNER_AND_SCOPE}"
        " --backup research.jsonl --execute --confirm-profile research",
        "memadmin migrate retire --manifest manifest.csv"
        " --backup legacy.sealed --seal --save-plan retire.plan.json",
    ]
)
@migration_options(required=False)
@click.option(
    "--confirm-profile",
    metavar="NAME",
    help="The name of the legacy profile, to confirm that you want it deleted.",
)
@click.option(
    "--manifest",
    type=paths.expand_text,
    metavar="FILE",
    help="Retire the legacy profile of every row.",
)
@encoding_option
@only_option
@click.option(
    "--skip-blocked",
    is_flag=True,
    help="Skip the profiles that cannot be retired, and retire the rest.",
)
@click.option(
    "--confirm-plan",
    metavar="DIGEST",
    help="The digest that the plan prints, to confirm that you want those profiles deleted.",
)
@click.option(
    "--backup",
    type=paths.expand,
    metavar="FILE",
    help="The archive to write before deleting. --execute and --save-plan need this.",
)
@click.option("--seal", is_flag=True, help="Encrypt that archive under a passphrase.")
@click.option(
    "--passphrase-file",
    metavar="FILE",
    help="A file that holds the passphrase for --seal.  [MEMADMIN_PASSPHRASE]",
)
@click.option(
    "--accept-superseded",
    is_flag=True,
    help="Retire a profile even if newer memories hide some of its copies in the target.",
)
@allow_option
@settle_option
@report_option
@save_plan_option
@options.execute_option
@network_options
@options.json_option
def command(
    named: NamedMigration,
    namespace: str,
    confirm_profile: str | None,
    manifest: str | None,
    encoding: str | None,
    only: tuple[str, ...],
    skip_blocked: bool,
    confirm_plan: str | None,
    backup: Path | None,
    seal: bool,
    passphrase_file: str | None,
    accept_superseded: bool,
    allowed: Allowed,
    settle: float,
    report: Path | None,
    save_plan: Path | None,
    execute: bool,
    network: Network,
    as_json: bool,
) -> None:
    """Back up a legacy profile that has been migrated, and then delete it for good.

    This is optional: a legacy profile that nobody uses does no harm. Name one profile by its owner
    and scope, or many with --manifest. A profile is refused unless all its memories were migrated
    and verified.
    """
    if named.is_given == (manifest is not None):
        raise click.UsageError("Give either --manifest, or --owner-sub with a scope.")
    if manifest is None and (only or skip_blocked or confirm_plan is not None):
        raise click.UsageError("--only, --skip-blocked and --confirm-plan need --manifest.")
    if manifest is not None and confirm_profile is not None:
        raise click.UsageError("With --manifest, confirm with --confirm-plan.")
    if (execute or save_plan) and backup is None:
        raise click.UsageError(
            f"{'--execute' if execute else '--save-plan'} needs --backup FILE: Cloudflare cannot "
            "bring back a deleted profile."
        )
    if passphrase_file and not seal:
        raise click.UsageError("--passphrase-file needs --seal, or the archive would be readable.")
    outputs = Outputs(as_json, report, save_plan)
    if manifest is None:
        migrations = [named.resolve(outputs.warn)]
        check_application(migrations[0].claim.application)
        confirmation = Confirmation(migrations[0].source, confirm_profile)
    else:
        audit = audit_manifest(ManifestFile(manifest, encoding), namespace)
        migrations = _ready_rows(audit, only=only, skip_blocked=skip_blocked)
        confirmation = Confirmation(None, confirm_plan)
    request = RetireRequest(
        check_name(namespace, "namespace"),
        migrations,
        execute=execute,
        accept_superseded=accept_superseded,
        skip_refused=skip_blocked,
        settle=settle,
        backup=backup,
        seal=seal,
        allowed=allowed,
    )
    done = retiring.run_retire(
        request,
        network,
        passphrase_file,
        outputs,
        lambda digest: confirmation.require(digest, execute=execute),
    )
    # A saved plan has a digest of its own, and the two would be confused.
    digest = None if confirmation.profile or save_plan else done.digest
    outcome = retiring.outcome_of(
        done,
        request,
        digest={"planDigest": digest} if digest else {},
        attestation=confirmation.to_json(),
        how_to_retire=f"add --execute, --backup FILE and {confirmation.in_words()}",
    )
    if save_plan and not done.error:
        plan = replace(saved_plan_of(request, done), warnings=[retiring.HIDDEN_HISTORY])
        outcome = replace(outcome, plan=plan)
    finish(outcome, outputs)


def _ready_rows(audit: Audit, *, only: Sequence[str], skip_blocked: bool) -> list[Migration]:
    migrations = batch.select(audit, only=only)
    if refusals := batch.refusals(
        audit, migrations, execute=False, confirmation=None, skip_blocked=skip_blocked
    ):
        raise Refused.of_all(refusals, details={}, ending="nothing was deleted")
    return migrations


@dataclass(frozen=True)
class Confirmation:
    """What the operator typed to confirm the deletion, and what they had to type."""

    profile: str | None  # the name to repeat, or None if the plan's digest is to be given
    given: str | None

    def require(self, digest: str, *, execute: bool) -> None:
        option = "--confirm-profile" if self.profile else "--confirm-plan"
        what = (
            f"the profile's name, {self.profile}" if self.profile else "the digest that it prints"
        )
        if self.given is None and execute:
            message, code = f"{option} is missing", "not-confirmed"
        elif self.given is None or self.given.strip().lower() == (self.profile or digest):
            return
        elif self.profile:
            message, code = f"{option} is not the profile that would be deleted", "not-confirmed"
        else:
            message = f"{option} is not the digest of the plan to retire these profiles"
            code = "stale-plan"
        hint = f"Review the plan of `migrate retire`, then give {what}."
        raise Refused(f"{message}; nothing was deleted", code=code, hint=hint)

    def in_words(self) -> str:
        return (
            f"--confirm-profile {self.profile}" if self.profile else "the digest as --confirm-plan"
        )

    def to_json(self) -> dict[str, str]:
        return {"profile" if self.profile else "planDigest": self.given or ""}
