"""`memadmin archive reseal`"""

from collections.abc import Sequence
from pathlib import Path

import click

from memadmin.base.errors import MemadminError
from memadmin.base.words import count
from memadmin.cli.archive.archive_options import paths_argument, refuse_pipe
from memadmin.cli.archive.archive_output import ONLY_A_PLAN, show_unrecognised, warn_of_faults
from memadmin.cli.shared import commands, options, output
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.session import passphrase, session
from memadmin.config.network import Network
from memadmin.jobs.backup.archives import Files
from memadmin.jobs.backup.reseal import Resealed, ResealRequest, reseal


@commands.command(
    examples=[
        "memadmin archive reseal backups/ --passphrase-file old.txt \\\n"
        "  --new-passphrase-file new.txt --execute"
    ]
)
@paths_argument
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
def command(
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
    refuse_pipe(paths)
    request = ResealRequest(paths, passphrase(new_passphrase_file), execute)
    with session(Network(), passphrase_file=passphrase_file) as opened:
        results, files = reseal(request, opened)
    warn_of_faults([each.fault for each in results])
    finish(_outcome(results, files, execute=execute), Outputs(as_json))


def _outcome(results: Sequence[Resealed], files: Files, *, execute: bool) -> Outcome:
    fields = {
        "mode": "reseal" if execute else "plan-only",
        "archives": [
            {
                "file": str(each.path),
                "action": each.action,
                "problem": each.fault and each.fault.message,
            }
            for each in results
        ],
        "unrecognised": list(map(str, files.unrecognised)),
    }
    changed = count(sum(each.action != "none" for each in results), "file")
    if execute:
        summary = f"Rewrote {changed}. Use the new passphrase for future backups too."
    else:
        summary = f"{changed} would be rewritten. {ONLY_A_PLAN}"
    return Outcome(
        fields,
        lambda: _show(results, files, execute=execute),
        ending=lambda: output.say(summary),
        error=_error(results),
    )


def _show(results: Sequence[Resealed], files: Files, *, execute: bool) -> None:
    words = {
        "reseal": "resealed" if execute else "reseal",
        "seal": "sealed (it was plain)" if execute else "seal (it is plain)",
        "none": "has the new passphrase",
        "failed": "failed" if execute else "cannot be read",
    }
    output.table(((words[each.action], each.path) for each in results), header=("ACTION", "FILE"))
    show_unrecognised(files)


def _error(results: Sequence[Resealed]) -> MemadminError | None:
    faults = [each.fault for each in results if each.fault]
    if not faults:
        return None
    return MemadminError(
        f"{len(faults):,} of {count(len(results), 'file')} cannot be resealed",
        code=faults[0].code,
        hint=f"{faults[0].hint} Keep the old passphrase until this command exits 0.",
    )
