"""`memadmin archive verify`"""

from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

import click

from memadmin.base import times
from memadmin.base.errors import MemadminError
from memadmin.base.words import count, some
from memadmin.cli.archive.archive_options import paths_argument
from memadmin.cli.archive.archive_output import (
    other_files_json,
    show_by_store,
    show_other_files,
    state_of,
    warn_of_faults,
)
from memadmin.cli.shared import commands, options, output
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.session import session
from memadmin.config.network import Network
from memadmin.jobs.backup.archives import Examined, Files, examine, gather, too_old


def _duration(text: str) -> timedelta:
    if (duration := times.parse_duration(text)) is None:
        raise click.BadParameter("give a duration with its unit, such as 26h or 8d")
    return duration


@commands.command(
    examples=[
        "memadmin archive verify backups/ --max-age 26h",
        "rclone cat remote:notes.jsonl | memadmin archive verify -",
    ]
)
@paths_argument
@click.option(
    "--max-age",
    type=_duration,
    metavar="DURATION",
    help="Also exit 1 if any store's newest sound archive is older than this, such as 26h.",
)
@options.passphrase_option
@options.json_option
def command(
    paths: Sequence[Path], max_age: timedelta | None, passphrase_file: str | None, as_json: bool
) -> None:
    """Check that archives are whole and unaltered.

    Every byte is read. The exit status is 1 if any archive is damaged or cannot be opened.
    """
    files = gather(paths)
    files.require_archives()
    if not files.archives:
        raise click.UsageError("A draft is not a whole archive, so it cannot be verified.")
    with session(Network(), passphrase_file=passphrase_file) as opened:
        archives = examine(files.archives, opened.opener.passphrase, opened.pool)
    overdue = too_old(archives, max_age, now=times.now()) if max_age is not None else []
    warn_of_faults([each.fault for each in archives])
    finish(_outcome(archives, files, overdue), Outputs(as_json))


def _outcome(archives: Sequence[Examined], files: Files, overdue: Sequence[str]) -> Outcome:
    error = _error(archives, overdue)
    fields = {
        "verified": not error,
        "archives": [each.to_json() for each in archives],
        "overdue": overdue,
        **other_files_json(files),
    }

    def show() -> None:
        show_by_store(archives, "STATE", [state_of(each) for each in archives])
        show_other_files(files)

    verdict = f"{count(len(archives), 'archive')} {'is' if len(archives) == 1 else 'are'} sound."
    return Outcome(fields, show, ending=lambda: output.say(verdict), error=error)


def _error(archives: Sequence[Examined], overdue: Sequence[str]) -> MemadminError | None:
    if faulty := [each for each in archives if each.fault]:
        problem = f"{len(faulty):,} of {count(len(archives), 'archive')} could not be verified"
        fault = next((each for each in faulty if each.state == "damaged"), faulty[0]).fault
        assert fault
        return MemadminError(
            "; ".join([f"{problem}: {some([each.path.name for each in faulty])}", *overdue]),
            code=fault.code,
            hint=fault.hint,
        )
    if overdue:
        return MemadminError(
            "; ".join(overdue),
            code="too-old",
            hint="Find out why the backups have stopped. If a store is no longer in use, move its "
            "archives to another folder.",
        )
    return None
