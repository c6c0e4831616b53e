"""`memadmin migrate undo`"""

from pathlib import Path

from memadmin.base.allow import Allow
from memadmin.base.profiles import check_name
from memadmin.cli.migrate.options import EXAMPLE_OWNER_AND_SCOPE, NamedMigration, migration_options
from memadmin.cli.shared import commands, options
from memadmin.cli.shared.copy_options import report_option, save_plan_option, undo_options
from memadmin.cli.shared.finish import finish
from memadmin.cli.shared.options import network_options
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.undoing_migration import run_undo
from memadmin.config.network import Network
from memadmin.transfer.undo.policy import UndoPolicy


@commands.command(
    examples=[
        f"memadmin migrate undo {EXAMPLE_OWNER_AND_SCOPE}",
        f"memadmin migrate undo {EXAMPLE_OWNER_AND_SCOPE} --execute",
    ]
)
@migration_options(required=True)
@options.allow_option(Allow.UNRECORDED_COPIES)
@report_option
@save_plan_option
@undo_options
@network_options
@options.json_option
def command(
    named: NamedMigration,
    namespace: str,
    report: Path | None,
    save_plan: Path | None,
    policy: UndoPolicy,
    network: Network,
    as_json: bool,
) -> None:
    """Delete the copies that a migration made.

    Give the owner and scope that the migration was run with. The owner keeps the memories that
    they had before, and those that they have written since. Afterwards, the legacy profile can be
    migrated again, to the same owner or to another.

    If the migration ran on another machine, add --allow unrecorded-copies. That deletes every
    memory of the target that has the same text and session as one in the legacy profile.
    """
    outputs = Outputs(as_json, report, save_plan)
    migration, namespace = named.resolve(outputs.warn), check_name(namespace, "namespace")
    finish(run_undo(migration, namespace, policy, network, outputs), outputs)
