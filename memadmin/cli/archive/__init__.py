"""`memadmin archive`. Each command imports its job, since the jobs load the ciphers."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import timedelta
from pathlib import Path

import click

from memadmin.archive import names
from memadmin.archive.retention import Retention
from memadmin.base import times
from memadmin.cli.archive import archive_output
from memadmin.cli.shared import options
from memadmin.cli.shared.session import passphrase, session
from memadmin.config.network import Network
from memadmin.jobs.session import Session
from memadmin.kinds.registry import archive_address, path_of


def _path(text: str) -> Path:
    return path_of(archive_address(text).place)


def _duration(text: str) -> timedelta:
    if (duration := times.parse_duration(text)) is None:
        raise click.BadParameter("give a duration with its unit, such as 26h or 8d")
    return duration


_paths_argument = click.argument(
    "paths", nargs=-1, required=True, type=_path, metavar="FILE|DIR..."
)
_passphrase_option = click.option(
    "--passphrase-file",
    metavar="FILE",
    help="The file with the archives' passphrase.  [MEMADMIN_PASSPHRASE]",
)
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


@click.group(
    cls=options.Group,
    epilog=options.examples("memadmin archive list backups/", "memadmin archive verify backups/"),
)
def archive() -> None:
    """List, check, prune and reseal the archives that `store backup` makes."""


@archive.command("list", epilog=options.examples("memadmin archive list backups/"))
@_paths_argument
@_passphrase_option
@options.json_option
def list_archives(paths: Sequence[Path], passphrase_file: str | None, as_json: bool) -> None:
    """Show each archive's store, date, size and state.

    Without the passphrase, a sealed archive shows only what its name says.
    """
    from memadmin.jobs.backup.archives import examine, gather

    files = gather(paths)
    with _session(passphrase_file) as opened:
        archives = examine(files.archives, opened.opener.passphrase, opened.pool)
    archive_output.show_list(archives, files, as_json=as_json)


@archive.command(
    epilog=options.examples(
        "memadmin archive verify backups/ --max-age 26h",
        "rclone cat remote:notes.jsonl | memadmin archive verify -",
    )
)
@_paths_argument
@click.option(
    "--max-age",
    type=_duration,
    metavar="DURATION",
    help="Also exit 1 if any store's newest sound archive is older than this, such as 26h.",
)
@_passphrase_option
@options.json_option
def verify(
    paths: Sequence[Path], max_age: timedelta | None, passphrase_file: str | None, as_json: bool
) -> None:
    """Check that archives are whole and unaltered.

    Every byte is read. The exit status is 1 if any archive is damaged or cannot be opened.
    """
    from memadmin.jobs.backup.archives import examine, gather, too_old

    files = gather(paths)
    files.require_archives()
    if not files.archives:
        raise click.UsageError("A draft is not a whole archive, so it cannot be verified.")
    with _session(passphrase_file) as opened:
        archives = examine(files.archives, opened.opener.passphrase, opened.pool)
    overdue = too_old(archives, max_age, now=times.now()) if max_age is not None else []
    archive_output.show_verified(archives, files, overdue, as_json=as_json)


@archive.command(
    epilog=options.examples(
        "memadmin archive prune backups/ --keep-daily 7 --keep-weekly 4 --keep-monthly 12",
        "memadmin archive prune backups/ --keep-last 30 --execute",
    )
)
@_paths_argument
@_keep_options
@options.execute_option
@_passphrase_option
@options.json_option
def prune(
    paths: Sequence[Path], execute: bool, passphrase_file: str | None, as_json: bool, **keep: int
) -> None:
    """Remove old archives. An archive stays if any --keep option keeps it.

    Each store's archives are counted separately. Its newest sound archive always stays, and so do
    damaged archives and other files. If you chose an archive's file name, pruning its folder
    leaves it alone. To prune it too, give the file's own path.
    """
    from memadmin.jobs.backup.prune import PruneRequest, prune

    _refuse_pipe(paths)
    if not any(keep.values()):
        raise click.UsageError("Say what to keep, such as --keep-daily 7 or --keep-last 30.")
    with _session(passphrase_file) as opened:
        decisions, files = prune(PruneRequest(paths, Retention(**keep), execute), opened)
    archive_output.show_pruned(decisions, files, execute=execute, as_json=as_json)


@archive.command(
    epilog=options.examples(
        "memadmin archive reseal backups/ --passphrase-file old.txt \\\n"
        "  --new-passphrase-file new.txt --execute"
    )
)
@_paths_argument
@click.option(
    "--new-passphrase-file", required=True, metavar="FILE", help="The file with the new passphrase."
)
@click.option(
    "--passphrase-file",
    metavar="FILE",
    help="The file with the old passphrase.  [MEMADMIN_PASSPHRASE]",
)
@options.execute_option
@options.json_option
def reseal(
    paths: Sequence[Path],
    new_passphrase_file: str,
    passphrase_file: str | None,
    execute: bool,
    as_json: bool,
) -> None:
    """Change the passphrase of archives, and seal those that have none.

    Each keeps its name, its date and the address of its store, and no plain text is written to
    disk. If the run is interrupted, run it again.
    """
    from memadmin.jobs.backup.reseal import ResealRequest, reseal

    _refuse_pipe(paths)
    request = ResealRequest(paths, passphrase(new_passphrase_file), execute)
    with _session(passphrase_file) as opened:
        results, files = reseal(request, opened)
    archive_output.show_resealed(results, files, execute=execute, as_json=as_json)


def _session(passphrase_file: str | None) -> AbstractContextManager[Session]:
    return session(Network(), passphrase_file=passphrase_file)


def _refuse_pipe(paths: Sequence[Path]) -> None:
    if names.PIPE in paths:
        raise click.UsageError("This command changes files, so it cannot take - for stdin.")
