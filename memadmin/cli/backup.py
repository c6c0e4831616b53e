"""`memadmin store backup`"""

from typing import TYPE_CHECKING

import click

from memadmin.base.words import count
from memadmin.cli import options, output
from memadmin.cli.copy_options import network_options
from memadmin.cli.plan_output import destination_of
from memadmin.cli.session import passphrase, session
from memadmin.cli.store_options import ADDRESS_FORMS, check_profile, reading_options
from memadmin.cli.store_output import show_left_out
from memadmin.config.network import Network
from memadmin.stores.catalogue import archive_address, parse_address, path_of

if TYPE_CHECKING:  # it loads the ciphers
    from memadmin.jobs.backup import Backup


@click.command(cls=options.Command, epilog=ADDRESS_FORMS)
@click.argument("address", metavar="STORE")
@click.argument("file")
@click.option("--since", metavar="PREVIOUS", help="Take unchanged records from this archive.")
@click.option("--seal", is_flag=True, help="Encrypt under a passphrase.")
@reading_options
@network_options
@options.json_option
def backup(
    address: str,
    file: str,
    since: str | None,
    seal: bool,
    profile: str | None,
    passphrase_file: str | None,
    network: Network,
    as_json: bool,
) -> None:
    """Write every record of a store to a new archive."""
    from memadmin.jobs.backup import BackupRequest, back_up, check_destination  # loads the ciphers

    source = parse_address(address)
    if file == "-":
        raise click.UsageError("FILE must be a file: an archive appears only once it is complete.")
    if passphrase_file and not (seal or since or source.is_archive):
        raise click.UsageError("--passphrase-file needs --seal, or the archive would be readable.")
    check_profile(profile, source)
    path = path_of(archive_address(file).place)
    check_destination(path)
    secret = passphrase(passphrase_file, twice=True) if seal else None
    previous = path_of(archive_address(since).place) if since else None
    with session(network, passphrase_file=passphrase_file, known_passphrase=secret) as opened:
        done = back_up(BackupRequest(source, path, profile, previous, secret), opened)
    if not done.stable:
        output.warn("the source kept changing, so the archive is marked stable: false.")
    if as_json:
        output.document(
            {
                **destination_of(source),
                "file": str(path),
                "sources": list(done.stores),
                "count": done.count,
                "reused": done.reused,
                "stable": done.stable,
                "sealed": seal,
                "leftOut": [omission._asdict() for omission in done.left_out],
            }
        )
    else:
        _show(done, f"{path}{' (sealed)' * seal}", since)


def _show(done: "Backup", file: str, since: str | None) -> None:
    output.table(((f"{n:,}", name) for name, n in done.stores.items()), header=("RECORDS", "STORE"))
    show_left_out(done.left_out)
    reused = f", {done.reused:,} of them from {since}" if since else ""
    output.say(f"Wrote {count(done.count, 'record')} to {file}{reused}.")
