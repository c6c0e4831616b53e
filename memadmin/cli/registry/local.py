"""The `memadmin registry` commands that need no network: validate, emit, upgrade, prune, diff."""

from datetime import timedelta

import click

from memadmin.base import times
from memadmin.base.errors import MemadminError
from memadmin.base.words import count
from memadmin.cli.shared import options, output, registry_options, registry_output
from memadmin.cli.shared.registry_options import edits_registry, finds_registry
from memadmin.credentials import changes, lifecycle, policy, timestamps, validation
from memadmin.credentials.registry import VERSION_3_NEEDS
from memadmin.credentials.storage import Location
from memadmin.jobs.credentials import maintaining
from memadmin.jobs.credentials.editing import Edit


@click.command(
    cls=options.Command,
    epilog=options.examples(
        "memadmin registry validate registry.json",
        "memadmin registry validate --expiring-within 14d --forbid-permission delete",
    ),
)
@click.option(
    "--expiring-within",
    callback=registry_options.long_duration,
    metavar="DURATION",
    help="Fail if an entry expires within this time or has expired. Entries that were rotated or "
    "revoked do not count.",
)
@click.option(
    "--max-lifetime",
    callback=registry_options.long_duration,
    metavar="DURATION",
    help="Fail if an entry will keep working for longer than this.",
)
@registry_options.permissions_option(
    "--forbid-permission", "forbidden", help="Fail if a working entry has one of these permissions."
)
@click.option("--strict", is_flag=True, help="Treat warnings as errors.")
@options.json_option
@finds_registry(positional=True)
def validate(
    location: Location,
    expiring_within: timedelta | None,
    max_lifetime: timedelta | None,
    forbidden: tuple[str, ...],
    strict: bool,
    as_json: bool,
) -> None:
    """Check a registry, and list every problem in it.

    This also says whether the Worker would accept the file exactly as it is. One mistake in a
    registry makes the Worker refuse every credential.

    FILE is the registry, or - for stdin. `memadmin registry --help` gives the default.
    """
    try:
        checked = validation.read(location.read())
    except MemadminError as error:
        if error.code != "too-large":
            raise
        finding = validation.Finding("error", error.code, "$", f"{error.message}. {error.hint}")
        checked = validation.CheckedRegistry([finding])
    rules = policy.Policy(expiring_within, max_lifetime, forbidden, strict)
    findings = policy.review(checked, rules, now=times.now())
    fields = {"workerAccepts": checked.worker_accepts, "findings": [f.to_json() for f in findings]}
    errors = sum(finding.severity == "error" for finding in findings)
    if not as_json:
        for finding in findings:
            colour = "red" if finding.severity == "error" else "yellow"
            output.caution(f"{finding.severity}: {finding.path}: {finding.message}", colour=colour)
        if not checked.worker_accepts:
            output.say("The Worker would reject this registry, and refuse every PAT and API key.")
        elif errors:
            output.say("The Worker would accept this registry, but it fails your checks.")
        else:
            output.say("This registry is valid: the Worker would accept it.")
    if errors:
        raise MemadminError(
            f"the registry has {count(errors, 'error')}",
            code="policy-broken" if checked.worker_accepts else "invalid-registry",
            hint="Each error says what to do about it.",
            details=fields,
        )
    if as_json:
        output.document(fields)


@click.command(
    cls=options.Command,
    epilog=options.examples("memadmin registry emit | wrangler secret put MEMORY_API_KEY_REGISTRY"),
)
@finds_registry(positional=True)
def emit(location: Location) -> None:
    """Print the registry as the Worker needs it, to push with Wrangler.

    The output is compact JSON of version 3, which needs Worker 3.1.0 or later. Prefer `memadmin
    registry push`: Wrangler makes none of its safety checks, and does not update the marker that
    `memadmin registry status` reads.

    FILE is the registry, or - for stdin. `memadmin registry --help` gives the default.
    """
    loaded = validation.load_deployable(location.read())
    lifecycle.require_current(loaded)
    click.echo(loaded.text, nl=output.on_terminal())


@click.command(
    cls=options.Command, epilog=options.examples("memadmin registry upgrade --expires 180d")
)
@click.option(
    "--expires",
    callback=registry_options.warn_if_minutes,
    metavar="WHEN",
    help="When the credentials are to expire, such as 180d. Required for version 1, whose "
    "entries have no expiry.",
)
@options.json_option
@edits_registry(positional=True)
def upgrade(edit: Edit, expires: str | None, as_json: bool) -> None:
    """Upgrade an older registry to version 3, which can hold PATs.

    The same secrets keep working, provided that the Worker is release 3.1.0 or later. An older
    Worker refuses every credential in a version 3 registry, so upgrade the Worker first.

    FILE is the registry, or - for stdin. `memadmin registry --help` gives the default.
    """
    now = times.now()
    until = None if expires is None else timestamps.future(expires, option="--expires", now=now)
    done = maintaining.upgrade(edit, expires=until, now=now)
    if until and done.from_version > 1:
        output.warn("--expires was ignored, because each entry already has an expiry.")
    if done.from_version == 3:
        output.note("The registry is already version 3; nothing was changed.")
    else:
        output.note(f"Upgraded from version {done.from_version} to 3.")
        registry_output.saved(edit.location, done.registry)
        output.warn(f"check the Worker's release before you push. {VERSION_3_NEEDS}")
    if as_json:
        output.document({"fromVersion": done.from_version, "version": 3})


@click.command(cls=options.Command, epilog=options.examples("memadmin registry prune"))
@click.option(
    "--keep-overdue",
    is_flag=True,
    help="Keep entries that expired without being rotated or revoked. You can then still rotate "
    "them, and `registry validate` keeps reporting them.",
)
@options.json_option
@edits_registry(positional=True)
def prune(edit: Edit, keep_overdue: bool, as_json: bool) -> None:
    """Remove expired and revoked entries, to make room for new ones.

    A registry holds at most 20 entries. The last entry is never removed, because the Worker rejects
    an empty registry.

    FILE is the registry, or - for stdin. `memadmin registry --help` gives the default.
    """
    done = maintaining.prune(edit, keep_overdue=keep_overdue, now=times.now())
    dropped = [entry.id for entry in done.dropped]
    if dropped:
        output.note(f"Removed {', '.join(dropped)}.")
        registry_output.saved(edit.location, done.registry)
    else:
        output.note("No entry can be removed; nothing was changed.")
    for entry in done.never_replaced:
        output.warn(
            f"{entry.id} had expired without being replaced, and `registry validate` will no "
            "longer report it. If a client still needs it, mint a new credential."
        )
    if as_json:
        output.document({"dropped": dropped, "kept": [entry.id for entry in done.registry.entries]})


@click.command(
    cls=options.Command, epilog=options.examples("memadmin registry diff old.json new.json")
)
@click.argument("before", metavar="OLD")
@click.option("--exit-code", is_flag=True, help="Exit 1 if anything differs.")
@options.json_option
@finds_registry(positional=True)
def diff(location: Location, before: str, exit_code: bool, as_json: bool) -> None:
    """Show what changed between two registries.

    OLD is the earlier registry, and FILE is the later one. Without FILE, your usual registry is
    used. An entry that gives access to a new secret is marked "new credential". A change that lets
    someone do more, or for longer, is marked "widens access".
    """
    old, new = registry_options.load_other(before, location), validation.load(location.read())
    found = changes.compare(old, new, now=times.now())
    fields = {"changes": [c.to_json() for c in found], "widens": any(c.widens for c in found)}
    if as_json:
        output.document(fields)
    else:
        registry_output.changes(found)
    if found and exit_code:
        raise click.exceptions.Exit(1)
