"""`memadmin store`"""

import re
from contextlib import closing
from pathlib import Path
from typing import Any

import click

from memadmin.base import times
from memadmin.base.errors import BadArchive, Refused
from memadmin.cli import copy_output, options, output, store_output
from memadmin.cli.copy_options import copy_options
from memadmin.cli.session import passphrase, session
from memadmin.config import variables
from memadmin.transfer import backup as backups
from memadmin.transfer.adapter import Policy
from memadmin.transfer.copying import copy_store
from memadmin.transfer.diff import compare
from memadmin.transfer.engine import empty_source
from memadmin.transfer.inspection import Inspection
from memadmin.transfer.journal import Journal

_reading_options = options.stack(
    click.option("--profile", help="The profile to take from an archive of a namespace."),
    click.option(
        "--passphrase-file", metavar="FILE", help="For a sealed archive.  [MEMADMIN_PASSPHRASE]"
    ),
)
_policy_options = options.stack(
    click.option(
        "--private",
        type=click.Choice(["include", "skip"]),
        help="What to do with records that have a privacy marker.",
    ),
    click.option("--skip-unfit", is_flag=True, help="Leave behind what the target cannot hold."),
)
_expired_option = click.option("--include-expired", is_flag=True, help="Expired records too.")


@click.group(cls=options.Group)
def store() -> None:
    """Inspect, copy, compare, back up and restore memory stores.

    \b
    A store is one of:
      agent-memory:NAMESPACE/PROFILE   or NAMESPACE alone, to back up or inspect all
      worker:URL[#VARIABLE]            the profile behind MEMORY_PAT or MEMORY_API_KEY
      monok:BASE/USER
      memory-tool:DIR
      memedge:FILE
      opencode:[VARIABLE]              its URL is in OC_MEMORY_DATABASE_URL
      archive:FILE                     read-only
    """


@store.command()
@click.argument("address", metavar="STORE")
@click.option("--deep", is_flag=True, help="Read every Agent Memory entry, to add findings.")
@_reading_options
@options.network_options
@options.json_option
def inspect(address: str, deep: bool, profile: str | None, as_json: bool, **settings: Any) -> None:
    """Count a store's records, find what needs attention, and check an archive's integrity."""
    _check_profile(profile, address)
    with session(**settings) as run:
        sources = run.opener.sources(address, profile=profile)()
        seen = Inspection(deep=deep, pool=run.pool, now=times.now())
        for source in sources:
            seen.add(source)
        archives = run.opener.archives
    if len(sources) == 1 and sources[0].remote and not seen.memories:
        raise empty_source(sources[0])
    name = sources[0].identity if len(sources) == 1 else address
    fields: dict[str, Any] = {
        **_destination(address),
        "store": name,
        "format": sources[0].format.name if sources else "agent-memory",
        "count": sum(seen.stores.values()),
        "memories": seen.memories,
        **{f"by{heading.title()}": dict(groups) for heading, groups in seen.groups.items()},
        "byProfile": {s.profile: seen.stores[s.profile] for s in sources if s.profile},
        "leftOut": [omission._asdict() for omission in seen.left_out],
        "findings": seen.findings(),
    }
    for archive in archives:
        fields |= {"intact": True, "stable": archive.stable, "sealed": archive.sealed}
        fields |= {"createdAt": archive.created_at, "sources": [s.origin for s in archive.sections]}
    if as_json:
        output.document(fields)
    else:
        store_output.show_inspection(fields, seen)


@store.command()
@click.argument("source")
@click.argument("target")
@_policy_options
@_expired_option
@_reading_options
@copy_options
def copy(source: str, target: str, **settings: Any) -> None:
    """Copy between any two stores. Nothing is overwritten, and a second run writes nothing."""
    _copy(source, target, restoring=False, **settings)


@store.command()
@click.argument("a")
@click.argument("b")
@_expired_option
@_reading_options
@options.network_options
@options.json_option
def diff(
    a: str, b: str, include_expired: bool, profile: str | None, as_json: bool, **settings: Any
) -> None:
    """Name what is in only one of two stores. Exit 1 if they differ."""
    _check_profile(profile, a, b)
    with session(**settings) as run:
        one, other = (run.opener.source(address, profile=profile) for address in (a, b))
        found = compare(one, other, include_expired=include_expired, pool=run.pool, now=times.now())
    if as_json:
        names = {"a": one.identity, "b": other.identity}
        output.document({**_destination(a, b), **names, **found.to_json()})
    else:
        store_output.show_difference(one.identity, other.identity, found)
    if not found.same:
        raise click.exceptions.Exit(1)


@store.command()
@click.argument("address", metavar="STORE")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--since", metavar="PREVIOUS", help="Take unchanged records from this archive.")
@click.option("--seal", is_flag=True, help="Encrypt under a passphrase.")
@_reading_options
@options.network_options
@options.json_option
def backup(
    address: str,
    file: Path,
    since: str | None,
    seal: bool,
    profile: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Write every record of a store to a new archive."""
    if str(file) == "-":
        raise click.UsageError("FILE must be a file: an archive appears only once it is complete.")
    if settings["passphrase_file"] and not (seal or since or address.startswith("archive:")):
        raise click.UsageError("--passphrase-file needs --seal, or the archive would be readable.")
    _check_profile(profile, address)
    file = _archive_path(str(file))
    backups.check_destination(file)
    secret = passphrase(settings["passphrase_file"], twice=True) if seal else None
    with session(known_passphrase=secret, **settings) as run:
        sources = run.opener.sources(address, profile=profile)
        previous = run.opener.archive(_archive_path(since)) if since else None
        if any(archive.sealed for archive in run.opener.archives) and not seal:
            output.warn("this takes from a sealed archive, and will not be sealed: see --seal.")
        done = backups.back_up(sources, file, previous=previous, passphrase=secret, pool=run.pool)
    if not done.stable:
        output.warn("the source kept changing, so the archive is marked stable: false.")
    if as_json:
        fields = {"file": str(file), "sources": list(done.stores), "count": done.count}
        fields |= {"reused": done.reused, "stable": done.stable, "sealed": seal}
        left_out = [omission._asdict() for omission in done.left_out]
        output.document({**_destination(address), **fields, "leftOut": left_out})
    else:
        store_output.show_backup(done, f"{file}{' (sealed)' * seal}", since)


@store.command()
@click.argument("file")
@click.argument("target", metavar="STORE")
@_policy_options
@click.option("--include-expired", is_flag=True, help="Even where they lose their expiry.")
@_reading_options
@copy_options
def restore(file: str, target: str, **settings: Any) -> None:
    """Bring back from an archive whatever a store lacks, expired records included."""
    _copy(f"archive:{_archive_path(file)}", target, restoring=True, **settings)


def _copy(
    source_address: str,
    target_address: str,
    *,
    restoring: bool,
    private: Any,
    skip_unfit: bool,
    include_expired: bool,
    profile: str | None,
    as_json: bool,
    **settings: Any,
) -> None:
    _check_profile(profile, source_address)
    with session(**settings) as run:
        try:
            source = run.opener.source(source_address, profile=profile)
        except BadArchive as error:
            message = f"{error.message}; nothing was written"
            raise Refused(message, code=error.code, hint=error.hint) from None
        target = run.opener.target(target_address, deletes=run.options.prune)
        with closing(Journal(scratch=not run.options.execute)) as journal:
            done = copy_store(
                source,
                target,
                policy=Policy(private, skip_unfit, include_expired, restoring),
                options=run.options,
                journal=journal,
                pool=run.pool,
                now=times.now(),
            )
        if not source.stable:
            output.warn("the archive's source was changing while it was made (stable: false).")
    if not as_json:
        store_output.show_copy(source.identity, target.identity, done, private)
    fields = {
        "mode": "copy-only" if run.options.execute else "plan-only",
        **_destination(source_address, target_address),
        "source": source.identity,
        "target": target.identity,
        **done.to_json(),
    }
    copy_output.conclude(done.report, fields, as_json=as_json)


def _check_profile(profile: str | None, *addresses: str) -> None:
    if profile and not any(re.match(r"archive:|agent-memory:[^/]*$", a) for a in addresses):
        raise click.UsageError(
            "--profile picks from an archive or a namespace, and this is neither."
        )


def _archive_path(argument: str) -> Path:
    return Path(argument.removeprefix("archive:")).expanduser()


def _destination(*addresses: str) -> dict[str, str | None]:
    return variables.destination() if any(a.startswith("agent-memory:") for a in addresses) else {}
