"""`memadmin registry`"""

from collections.abc import Sequence
from contextlib import closing
from datetime import timedelta
from typing import Any

import click

from memadmin.base import times
from memadmin.base.errors import MemadminError, Refused, UsageError
from memadmin.base.words import count
from memadmin.cli import options, output, registry_options
from memadmin.cli.registry_options import finds_registry, uses_stdin
from memadmin.config import variables
from memadmin.credentials import changes, lifecycle, policy, storage, timestamps, validation
from memadmin.credentials.changes import Change
from memadmin.credentials.registry import Registry
from memadmin.credentials.storage import Home


@click.group(cls=options.Group)
def registry() -> None:
    """Validate, edit and deploy the registry of credentials.

    FILE may be - for stdin. It defaults to MEMADMIN_REGISTRY, then to registry.json in your data
    folder.
    """


@registry.command()
@click.option(
    "--expiring-within",
    type=registry_options.duration,
    metavar="DURATION",
    help="Fail if a live entry expires this soon.",
)
@click.option(
    "--max-lifetime",
    type=registry_options.duration,
    metavar="DURATION",
    help="Fail if a live entry has longer than this left.",
)
@click.option(
    "--forbid-permission",
    type=registry_options.permissions,
    multiple=True,
    metavar="NAME",
    help="Fail if a live entry has it. Repeatable.",
)
@click.option("--strict", is_flag=True, help="Make warnings errors.")
@options.json_option
@finds_registry(positional=True, edits=False)
def validate(
    home: Home,
    expiring_within: timedelta | None,
    max_lifetime: timedelta | None,
    forbid_permission: tuple[tuple[str, ...], ...],
    strict: bool,
    as_json: bool,
) -> None:
    """Report every problem, and whether the Worker would accept these exact bytes."""
    try:
        reading = validation.read(home.read())
    except MemadminError as error:
        if error.code != "too-large":
            raise
        finding = validation.Finding("error", error.code, "$", f"{error.message}. {error.hint}")
        reading = validation.Reading([finding])
    rules = policy.Policy(expiring_within, max_lifetime, sum(forbid_permission, ()), strict)
    findings = policy.review(reading, rules, now=times.now())
    fields = {"workerAccepts": reading.worker_accepts, "findings": [f.to_json() for f in findings]}
    if not as_json:
        for finding in findings:
            colour = "red" if finding.severity == "error" else "yellow"
            output.say(f"{finding.severity}: {finding.path}: {finding.message}", colour=colour)
        output.say(
            "The Worker accepts this registry."
            if reading.worker_accepts
            else "The Worker would reject this registry, and refuse every PAT and API key."
        )
    if errors := sum(finding.severity == "error" for finding in findings):
        raise MemadminError(
            f"the registry has {count(errors, 'error')}",
            code="policy-broken" if reading.worker_accepts else "invalid-registry",
            hint="Each finding gives its remedy.",
            details=fields,
        )
    if as_json:
        output.document(fields)


@registry.command()
@finds_registry(positional=True, edits=False)
def emit(home: Home) -> None:
    """Print the compact version-3 text, for `wrangler secret put`."""
    loaded = registry_options.load_deployable(home)
    lifecycle.require_current(loaded)
    click.echo(loaded.text, nl=output.on_terminal())


@registry.command()
@click.option("--expires", metavar="WHEN", help="When version 1's keys are to expire.")
@options.json_option
@finds_registry(positional=True, edits=True)
def upgrade(home: Home, expires: str | None, as_json: bool) -> None:
    """Turn version 1 or 2 into 3. The same secrets keep working."""
    now = times.now()
    until = None if expires is None else timestamps.future(expires, option="--expires", now=now)
    with home.editing(create=False) as old:
        if until and old.version > 1:
            output.warn("these entries have their own expiry, so --expires is not used.")
        if old.version == 3:
            output.note("The registry is already version 3; nothing was changed.")
        else:
            new = lifecycle.upgrade(old, expires=until, now=now)
            registry_options.save(home, new, f"Upgraded from version {old.version} to 3.")
    if as_json:
        output.document({"fromVersion": old.version, "version": 3})


@registry.command()
@options.json_option
@finds_registry(positional=True, edits=True)
def prune(home: Home, as_json: bool) -> None:
    """Drop expired and revoked entries, but never the last entry."""
    with home.editing(create=False) as old:
        new = lifecycle.prune(old, now=times.now())
        dropped = [entry.id for entry in old.entries if entry not in new.entries]
        if dropped:
            registry_options.save(home, new, f"Dropped {', '.join(dropped)}.")
        else:
            output.note("No entry can be dropped; nothing was changed.")
    if as_json:
        output.document({"dropped": dropped, "kept": [entry.id for entry in new.entries]})


@registry.command()
@click.argument("before", metavar="A")
@click.option("--exit-code", is_flag=True, help="Exit 1 if there are any.")
@options.json_option
@finds_registry(positional=True, edits=False)
def diff(home: Home, before: str, exit_code: bool, as_json: bool) -> None:
    """Show the changes from A to FILE, marking those that widen access."""
    old, new = _other(before, home), validation.load(home.read())
    found = changes.compare(old, new, now=times.now())
    fields = {"changes": [c.to_json() for c in found], "widens": any(c.widens for c in found)}
    if as_json:
        output.document(fields)
    else:
        _show(found)
    if found and exit_code:
        raise click.exceptions.Exit(1)


@registry.command()
@click.option("--script", required=True, help="The backend Worker, usually memory-server.")
@click.option("--base", metavar="FILE", help="What is deployed now.  [default: the last push]")
@click.option("--first-push", is_flag=True, help="The script has no registry yet.")
@click.option("--adopt", is_flag=True, help="Replace a registry whose keys are unknown.")
@click.option("--allow-drop", "drop", multiple=True, metavar="ID", help="Let a live entry go.")
@click.option("--allow-revive", "revive", multiple=True, metavar="ID", help="Undo a revocation.")
@options.execute_option
@options.timeout_option
@options.json_option
@finds_registry(positional=True, edits=False)
def push(
    home: Home,
    script: str,
    base: str | None,
    execute: bool,
    timeout: float,
    as_json: bool,
    **consent: Any,
) -> None:
    """Compare with what is deployed and, with --execute, write the Worker's secret."""
    from memadmin.credentials import push as pushing
    from memadmin.credentials.push_record import push_file
    from memadmin.net.cloudflare import Cloudflare
    from memadmin.net.scripts import Script
    from memadmin.net.transport import Settings

    now = times.now()
    deployed = None if base is None else _other(base, home)
    new = registry_options.load_deployable(home)
    target = Script(Cloudflare(Settings(timeout=timeout, notify=output.note)), script)
    with closing(target.api.transport), push_file(target.identity) as file:
        plan = pushing.plan(
            new,
            deployed=pushing.SECRET_NAME in target.secret_names(),
            base=deployed,
            record=file.load(),
            consent=pushing.Consent(**consent),
            now=now,
        )
        fields = {
            **variables.destination(),
            "script": script,
            "comparedWith": plan.compared_with,
            "changes": [change.to_json() for change in plan.changes],
            "refusals": [refusal.to_json() for refusal in plan.refusals],
            "pushed": False,
        }
        if not as_json:
            output.facts(
                [
                    ("Push to", target.identity),
                    ("Registry", registry_options.usage(new)),
                    ("Compared with", plan.compared_with or "nothing"),
                ]
            )
            _show(plan.changes)
        for warning in plan.warnings:
            output.warn(warning)
        if plan.refusals:
            raise Refused.of_all(plan.refusals, details=fields)
        if execute:
            pushing.execute(plan, target, file, now=now)
    if as_json:
        output.document(fields | {"pushed": execute})
    elif execute:
        output.say("Pushed. Check it with `memadmin token verify --server URL --wait 60s`.")
    else:
        output.say("This is a plan: nothing was pushed. Add --execute to push.")


def _other(file: str, home: Home) -> Registry:
    """A second registry, to compare with the one at `home`."""
    if file == "-" and uses_stdin(home):
        raise UsageError(
            "two registries cannot both come from stdin",
            code="stdin-used-twice",
            hint="Read one from a file, or with --registry-read 'COMMAND'.",
        )
    other = storage.locate(file)
    registry_options.warn_if_exposed(other)
    return validation.load(other.read(), what="the registry to compare with")


def _show(found: Sequence[Change]) -> None:
    for change in found:
        mark = {"added": "+", "removed": "-", "changed": "~"}[change.kind]
        line = f"{mark} {change.id}: {'; '.join(change.details)}"
        if change.widens:
            output.say(f"{line}  [widens access]", colour="yellow")
        else:
            output.say(line)
    if not found:
        output.say("No entry differs.")
