"""`memadmin archive list`"""

from collections.abc import Sequence
from pathlib import Path

from memadmin.base.words import count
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
from memadmin.jobs.backup.archives import Examined, Files, examine, gather


@commands.command(examples=["memadmin archive list backups/"])
@paths_argument
@options.passphrase_option
@options.json_option
def command(paths: Sequence[Path], passphrase_file: str | None, as_json: bool) -> None:
    """Show each archive's store, date, size and state.

    Without the passphrase, a sealed archive shows only what its name says.
    """
    files = gather(paths)
    with session(Network(), passphrase_file=passphrase_file) as opened:
        archives = examine(files.archives, opened.opener.passphrase, opened.pool)
    warn_of_faults([each.fault for each in archives])
    fields = {"archives": [each.to_json() for each in archives], **other_files_json(files)}
    finish(Outcome(fields, lambda: _show(archives, files)), Outputs(as_json))


def _show(archives: Sequence[Examined], files: Files) -> None:
    show_by_store(archives, "STATE", [state_of(each) for each in archives])
    show_other_files(files)
    output.say(f"{count(len(archives), 'archive')}.")
