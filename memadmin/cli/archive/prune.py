"""`memadmin archive prune`"""

from collections.abc import Sequence
from pathlib import Path

import click

from memadmin.archive.retention import BEFORE_A_FALL, Retention
from memadmin.base.allow import Allow, Allowed
from memadmin.base.errors import MemadminError
from memadmin.base.words import count, some
from memadmin.cli.archive.archive_options import paths_argument, refuse_pipe
from memadmin.cli.archive.archive_output import (
    ONLY_A_PLAN,
    other_files_json,
    show_by_store,
    show_other_files,
    warn_of_faults,
)
from memadmin.cli.shared import commands, options, output
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.session import session
from memadmin.config.network import Network
from memadmin.jobs.backup.archives import Examined, Files
from memadmin.jobs.backup.prune import Decision, PruneRequest, prune

_keep_options = options.stack(
    *(
        click.option(
            f"--keep-{rule}", rule, type=click.IntRange(0), default=0, metavar="N", help=text
        )
        for rule, text in {
            "last": "Keep the N newest archives.",
            "daily": "Keep one archive a day, for the last N days that have any.",
            "weekly": "Keep one archive a week, for the last N weeks that have any.",
            "monthly": "Keep one archive a month, for the last N months that have any.",
        }.items()
    )
)


@commands.command(
    examples=[
        "memadmin archive prune backups/ --keep-daily 7 --keep-weekly 4 --keep-monthly 12",
        "memadmin archive prune backups/ --keep-last 30 --execute",
    ]
)
@paths_argument
@_keep_options
@options.allow_option(Allow.SHRUNK)
@options.execute_option
@options.passphrase_option
@options.json_option
def command(
    paths: Sequence[Path],
    allowed: Allowed,
    execute: bool,
    passphrase_file: str | None,
    as_json: bool,
    **keep: int,
) -> None:
    """Remove old archives. An archive stays if any --keep option keeps it.

    Each store's archives are counted separately. Its newest sound archive always stays, and so do
    the last archive before a large fall, damaged archives and other files. If you chose an
    archive's file name, pruning its folder leaves it alone. To prune it too, give its own path.
    """
    refuse_pipe(paths)
    if not any(keep.values()):
        raise click.UsageError("Say what to keep, such as --keep-daily 7 or --keep-last 30.")
    with session(Network(), passphrase_file=passphrase_file) as opened:
        decisions, files = prune(PruneRequest(paths, Retention(**keep), execute, allowed), opened)
    warn_of_faults([each.archive.fault for each in decisions])
    if held := [each.archive.path for each in decisions if BEFORE_A_FALL in each.reasons_to_keep]:
        output.warn(
            f"the store shrank by more than half after {some([path.name for path in held])}, so "
            f"that stays. If the loss was meant, add --allow {Allow.SHRUNK} once."
        )
    finish(_outcome(decisions, files, execute=execute), Outputs(as_json))


def _outcome(decisions: Sequence[Decision], files: Files, *, execute: bool) -> Outcome:
    archives = [each.archive for each in decisions]
    kept = [each for each in decisions if each.reasons_to_keep]
    removed = [each.archive.to_json() for each in decisions if not each.reasons_to_keep]
    fields = {
        "mode": "prune" if execute else "plan-only",
        "keep": [{**each.archive.to_json(), "reasons": each.reasons_to_keep} for each in kept],
        "remove": removed,
        **other_files_json(files),
    }

    def show() -> None:
        gone = "removed" if execute else "remove"
        fates = [", ".join(each.reasons_to_keep) for each in decisions]
        show_by_store(archives, "ACTION", [f"keep: {why}" if why else gone for why in fates])
        show_other_files(files)
        how_many = count(len(removed), "archive")
        if execute:
            output.say(f"Removed {how_many}, and kept {len(kept):,}.")
        else:
            output.say(f"{how_many} would be removed, and {len(kept):,} kept. {ONLY_A_PLAN}")

    return Outcome(fields, show, error=_error(archives))


def _error(archives: Sequence[Examined]) -> MemadminError | None:
    """A damaged archive is no failure of prune. An unopened one is: it may be due for removal."""
    unopened = [each.fault for each in archives if each.state in ("locked", "unreadable")]
    if not unopened:
        return None
    assert unopened[0]
    return MemadminError(
        f"{count(len(unopened), 'archive')} could not be opened, and so could not be pruned",
        code=unopened[0].code,
        hint=unopened[0].hint,
    )
