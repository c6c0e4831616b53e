"""`memadmin store backup`"""

import os
import re
import sys
from contextlib import redirect_stdout

import click

from memadmin.archive import names
from memadmin.archive.packing import Packing
from memadmin.base.allow import Allow, Allowed
from memadmin.base.errors import MemadminError, NotVerified
from memadmin.base.words import count, some
from memadmin.cli.shared import commands, options, output
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.namespace_output import with_failures
from memadmin.cli.shared.options import network_options
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.selection_options import user_id_option
from memadmin.cli.shared.session import passphrase, session
from memadmin.cli.shared.store_output import destination_of, environment, show_left_out
from memadmin.cli.store.store_options import check_profile, reading_options
from memadmin.config.network import Network
from memadmin.jobs.backup.back_up import Backup, back_up
from memadmin.jobs.backup.destination import check_destination
from memadmin.jobs.backup.request import BackupRequest
from memadmin.kinds.registry import archive_address, parse_address

_FALLS_SHOWN = 5  # --json has them all


def _percentage(text: str) -> float:
    # The sign is required, since 0.2 could mean either 20% or 0.2%. In a crontab it is \%.
    match = re.fullmatch(r"\s*([0-9]{1,3}(?:\.[0-9]+)?)\s*\\?%\s*", text)
    if not match or float(match[1]) > 100:
        raise click.BadParameter(r"give a percentage, such as 20%. In a crontab, write 20\%")
    return float(match[1])


@commands.command(
    examples=[
        "memadmin store backup agent-memory:memory backups/ --seal --max-shrink 20%",
        "memadmin store backup machine: backups/",
        "memadmin store backup memory-tool:notes notes.jsonl.gz",
        "memadmin store backup memory-tool:notes - | rclone rcat remote:notes.jsonl",
    ]
)
@click.argument("address", cls=options.StoreArgument, metavar="STORE")
@click.argument("file", metavar="DESTINATION")
@click.option("--seal", is_flag=True, help="Encrypt the archive with a passphrase.")
@click.option(
    "--gzip", is_flag=True, help="Compress the archive. A name that ends in .gz does so too."
)
@click.option(
    "--max-shrink",
    type=_percentage,
    metavar="N%",
    help="Exit 1 if the records or the text have shrunk by more than this since the previous "
    "archive: in all, or in any one profile or store of several. The new archive is still kept.",
)
@click.option(
    "--follow-links", is_flag=True, help="Back up the files and folders that links point to."
)
@click.option(
    "--since",
    metavar="PREVIOUS",
    help="Take unchanged records from this archive.  [default: the store's newest in the folder]",
)
@click.option(
    "--allow-mixed",
    is_flag=True,
    help="Allow a plain archive, or one with another passphrase, among sealed archives or "
    "made from one.",
)
@user_id_option
@options.allow_option(Allow.MIXED_OWNERS)
@reading_options
@network_options
@options.json_option
def command(
    address: str,
    file: str,
    seal: bool,
    gzip: bool,
    max_shrink: float | None,
    follow_links: bool,
    since: str | None,
    allow_mixed: bool,
    user_id: str | None,
    allowed: Allowed,
    profile: str | None,
    passphrase_file: str | None,
    network: Network,
    as_json: bool,
) -> None:
    """Write every record of a store to a new archive.

    DESTINATION is the file to write, a folder such as backups/, or - for stdout.

    If you give a folder, memadmin names the archive after the store and the time, and reuses the
    unchanged records of the previous archive there. If a backup of Agent Memory fails, the next one
    into the same folder continues where it stopped.
    """
    source = parse_address(address)
    path = archive_address(file).path
    is_pipe = path == names.PIPE
    is_folder = not is_pipe and (file.endswith(("/", os.sep)) or path.is_dir())
    if is_pipe and as_json:
        raise click.UsageError("--json cannot be used with -, since the archive goes to stdout.")
    if is_pipe and (sys.stdout is None or output.on_terminal()):
        raise click.UsageError("- writes the archive to stdout, so pipe it into another program.")
    if passphrase_file and not (seal or since or source.is_archive):
        raise click.UsageError("--passphrase-file needs --seal, or the archive would be readable.")
    if max_shrink is not None and not (is_folder or since):
        raise click.UsageError("--max-shrink needs an archive to compare with: DIR/ or --since.")
    check_profile(profile, source)
    if not (is_pipe or is_folder):
        check_destination(path)
    secret = passphrase(passphrase_file, twice=True) if seal else None
    packing = Packing(secret, gzip or (not is_folder and names.says_compressed(path.name)))
    previous = archive_address(since).path if since else None
    request = BackupRequest(
        source,
        path,
        is_folder,
        packing,
        profile,
        previous,
        allow_mixed,
        follow_links,
        max_shrink,
        user_id,
        allowed,
    )
    with session(network, passphrase_file=passphrase_file, known_passphrase=secret) as opened:
        done = back_up(request, opened)

    _warn(done, max_shrink)
    fields = {
        **destination_of(source),
        **_to_json(done),
        "sealed": bool(done.packing.passphrase),
        "compressed": packing.compressed,
    }
    outcome = Outcome(fields, lambda: _show(done), error=_error(request, done))
    with redirect_stdout(sys.stderr if is_pipe else sys.stdout):
        finish(with_failures(outcome, opened), Outputs(as_json))


def _error(request: BackupRequest, done: Backup) -> MemadminError | None:
    if request.max_shrink is not None and done.falls:
        return MemadminError(
            f"{_shrinkage(done)}, which is more than --max-shrink allows. The new archive was kept",
            code="shrunk",
            hint=f"Find out why: `memadmin store diff` can compare the store with "
            f"archive:{done.previous}.",
        )
    if links := done.written.links_left_out:
        return NotVerified(
            f"the archive lacks what {count(len(links), 'symbolic link')} should lead to: "
            f"{some(links)}. It has everything else",
            code="links-left-out",
            hint="Nothing can be read there. Mount what is missing, or remove the links."
            if request.follow_links
            else "To back up the linked files and folders too, add --follow-links.",
        )
    return None


def _warn(done: Backup, max_shrink: float | None) -> None:
    if not done.written.stable:
        output.warn(
            "the store kept changing, so the archive may lack the latest changes (stable: false)."
        )
    if not done.written.count:
        output.warn("the store holds no records. Check that this is the right place.")
    if max_shrink is None and done.falls:
        output.warn(f"{_shrinkage(done)}. --max-shrink makes that an error.")
    if max_shrink is not None and done.previous is None:
        output.note("There is no earlier archive for --max-shrink to compare with.")


def _shrinkage(done: Backup) -> str:
    shown, others = done.falls[:_FALLS_SHOWN], done.falls[_FALLS_SHOWN:]
    part = "store" if done.store_names else "profile"
    more = [f"{count(len(others), f'more {part}')} shrank too"] if others else []
    return "; ".join([*(fall.in_words(part) for fall in shown), *more])


def _to_json(done: Backup) -> dict[str, object]:
    written = done.written
    return {
        "file": str(done.path),
        "createdAt": done.created_at,
        "sources": list(written.stores),
        "count": written.count,
        "since": done.previous and str(done.previous),
        "previousCount": done.previous_count,
        "reused": written.reused,
        "resumed": written.resumed,
        "stable": written.stable,
        "leftOut": [omission._asdict() for omission in written.left_out],
        "shrank": [fall._asdict() for fall in done.falls],
    }


def _show(done: Backup) -> None:
    written, sealed = done.written, bool(done.packing.passphrase)
    stores, account = output.without_accounts(written.stores)
    namespace = stores[0].rpartition("/")[0] if len(stores) > 1 else None
    if done.store_names:
        stores, namespace = [done.store_names[each] for each in written.stores], None
    if namespace:  # named once, since a profile's name alone nearly fills a line
        stores = [store.removeprefix(f"{namespace}/") for store in stores]
    output.facts([environment(), ("Account", account), ("Namespace", namespace)])
    rows = zip((f"{number:,}" for number in written.stores.values()), stores, strict=True)
    output.table(rows, header=("RECORDS", "PROFILE" if namespace else "STORE"))
    show_left_out(written.left_out)
    place = "stdout" if done.path == names.PIPE else done.path
    output.say(f"Wrote {count(written.count, 'record')} to {place}{' (sealed)' * sealed}.")
    if done.previous:
        reused = f", and {written.reused:,} could be reused" if written.reused else ""
        before = count(done.previous_count or 0, "record")
        output.say(f"The previous archive, {done.previous.name}, has {before}{reused}.")
