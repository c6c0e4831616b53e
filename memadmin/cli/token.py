"""`memadmin token`"""

import math
from collections.abc import Callable
from contextlib import closing
from datetime import datetime, timedelta
from typing import Any

import click

from memadmin.base import times
from memadmin.base.errors import MemadminError, explain
from memadmin.base.words import count
from memadmin.cli import options, output, registry_options, secret_io
from memadmin.cli.registry_options import finds_registry, uses_stdin
from memadmin.credentials import lifecycle, policy, timestamps, validation
from memadmin.credentials import secret as secrets
from memadmin.credentials.registry import MAX_BYTES, MAX_KEYS, Entry, Registry
from memadmin.credentials.storage import Home

_KINDS = click.Choice(["pat", "api-key"])
_BAR_CELLS = 10
_FULL_BAR = timedelta(days=90)

_expires_option = click.option(
    "--expires", required=True, metavar="WHEN", help="90d, 2030-01-31 (00:00 UTC) or RFC 3339."
)
_entry_options = options.stack(
    click.option("--id", "entry_id", required=True, help="The entry's name."),
    click.option("--user-id", required=True, help="The person's JWT `sub`, not their email."),
    click.option(
        "--permissions",
        type=registry_options.permissions,
        required=True,
        metavar="LIST",
        help="Of read, write and delete.",
    ),
    _expires_option,
    click.option("--logical-scope", "scope", help="Open this scope's profile. Case-sensitive."),
    click.option("--create", is_flag=True, help="Start a registry if there is none."),
)


@click.group(cls=options.Group)
def token() -> None:
    """Mint, check, rotate and revoke credentials."""


@token.command()
@_entry_options
@click.option("--kind", type=_KINDS, default="pat", show_default=True)
@secret_io.delivery_options
@finds_registry(positional=False, edits=True)
def mint(
    home: Home,
    expires: str,
    create: bool,
    deliver: str | None,
    secret_format: str,
    show: bool,
    as_json: bool,
    **identity: Any,
) -> None:
    """Make a credential, and add its digest to the registry.

    The secret alone goes to stdout, once. It cannot be shown again.
    """
    now = times.now()
    until = timestamps.future(expires, option="--expires", now=now)
    entry = lifecycle.new_entry(digest=lifecycle.NO_DIGEST_YET, expires=until, **identity)
    outlet = secret_io.outlet(deliver, show=show, as_json=as_json)
    with home.editing(create=create) as registry:
        _issue(home, registry, entry, outlet, secret_format, now)
    if as_json:
        output.document(entry.to_json(now=now))


@token.command()
@_entry_options
@click.option("--digest", help="Register sha256:HEX, for a secret that you do not hold.")
@click.option("--kind", type=_KINDS, help="Needed with --digest; a secret shows its own.")
@options.json_option
@finds_registry(positional=False, edits=True)
def add(
    home: Home,
    expires: str,
    create: bool,
    digest: str | None,
    kind: str | None,
    as_json: bool,
    **identity: Any,
) -> None:
    """Register an existing secret, read from stdin."""
    now = times.now()
    until = timestamps.future(expires, option="--expires", now=now)
    if digest is None:
        secret = secret_io.read_secret(stdin_is_taken=uses_stdin(home))
        if kind not in (None, secret.kind):
            raise click.UsageError(f"The secret is of kind {secret.kind}, so drop --kind.")
        digest, kind = secret.digest, secret.kind
    elif kind is None:
        raise click.UsageError("--digest needs --kind.")
    entry = lifecycle.new_entry(kind=kind, digest=digest, expires=until, **identity)
    with home.editing(create=create) as registry:
        registry = lifecycle.add(registry, entry, now=now)
        registry_options.save(home, registry, _describe("Added", entry))
    if as_json:
        output.document(entry.to_json(now=now))


@token.command("list")
@options.json_option
@finds_registry(positional=False, edits=False)
def list_entries(home: Home, as_json: bool) -> None:
    """Show the entries, the soonest to end first."""
    now = times.now()
    registry = validation.load(home.read())
    entries = sorted(registry.entries, key=lambda entry: entry.ends)
    if as_json:
        used = {"keys": len(entries), "maxKeys": MAX_KEYS}
        used |= {"bytes": len(registry.text), "maxBytes": MAX_BYTES}
        listed = [entry.to_json(now=now) for entry in entries]
        output.document({"version": registry.version, "entries": listed, "usage": used})
        return
    output.table(
        (
            (e.id, e.kind, e.user_id, e.scope or "-", ",".join(e.permissions), *_life(e, now))
            for e in entries
        ),
        header=("ID", "KIND", "USER", "SCOPE", "PERMISSIONS", "STATE", "TIME LEFT"),
    )
    output.say(f"Version {registry.version}: {registry_options.usage(registry)}.")


@token.command()
@click.option(
    "--require",
    "required",
    type=registry_options.permissions,
    metavar="LIST",
    help="Permissions that it must have.",
)
@click.option("--server", metavar="URL", help="Ask the live Worker, not the registry.")
@click.option(
    "--expect",
    type=click.Choice(["accepted", "refused"]),
    default="accepted",
    help="The answer that exits 0.  [default: accepted]",
)
@click.option(
    "--wait", type=options.seconds, metavar="DURATION", help="Keep asking the Worker this long."
)
@options.timeout_option
@options.json_option
@finds_registry(positional=False, edits=False, optional=True)
def verify(
    find_home: Callable[[], Home],
    required: tuple[str, ...] | None,
    server: str | None,
    expect: str,
    wait: float | None,
    timeout: float,
    as_json: bool,
) -> None:
    """Say whether the secret on stdin is accepted, and what it opens."""
    from memadmin.credentials import verdict
    from memadmin.net.transport import Settings
    from memadmin.net.worker import Worker

    expected = expect == "accepted"
    if wait is not None and server is None:
        raise click.UsageError("--wait needs --server.")
    if required and not expected:
        raise click.UsageError("--require cannot go with --expect refused.")
    if server is None:
        secret = secret_io.read_secret(stdin_is_taken=uses_stdin(home := find_home()))
        registry_options.warn_if_exposed(home)
        registry = registry_options.load_deployable(home)
        found = verdict.by_registry(registry, secret, now=times.now()).requiring(required or ())
    else:
        secret = secret_io.read_secret(stdin_is_taken=False)
        worker = Worker(server, secret.text, Settings(timeout=timeout, notify=output.note))
        with closing(worker.transport):
            found = verdict.by_worker(
                worker, required=required or (), expected=expected, wait=wait or 0
            )
    fields = {"accepted": found.accepted, "reason": found.refusal, **found.entry}
    if not as_json:
        output.say("accepted" if found.accepted else f"refused: {found.explanation}")
        output.facts(
            (name, ",".join(value) if isinstance(value, tuple) else value)
            for name, value in found.entry.items()
            if name != "secondsLeft"
        )
    if found.accepted != expected:
        raise MemadminError(
            "the credential is still accepted"
            if found.accepted
            else f"the credential is refused: {found.explanation}",
            code=found.refusal or "still-accepted",
            hint="Compare with `memadmin token list`. An edit takes effect only once pushed.",
            details=fields,
        )
    if server and not expected:
        output.note("A broken registry refuses everyone, so check a good credential too.")
    if as_json:
        output.document(fields)


@token.command()
@click.argument("entry_id", metavar="ID")
@click.option(
    "--overlap",
    type=registry_options.duration,
    required=True,
    metavar="DURATION",
    help="How long from now the old secret keeps working.",
)
@_expires_option
@click.option("--new-id", help="The successor's name.  [default: ID.r2, then ID.r3]")
@secret_io.delivery_options
@finds_registry(positional=False, edits=True)
def rotate(
    home: Home,
    entry_id: str,
    overlap: timedelta,
    expires: str,
    new_id: str | None,
    deliver: str | None,
    secret_format: str,
    show: bool,
    as_json: bool,
) -> None:
    """Mint a successor with the same identity and rights, and retire the old entry."""
    now = times.now()
    until = timestamps.future(expires, option="--expires", now=now)
    if overlap >= until - now:
        raise click.UsageError("--overlap must end before --expires.")
    outlet = secret_io.outlet(deliver, show=show, as_json=as_json)
    with home.editing(create=False) as registry:
        lifecycle.require_current(registry)
        old = registry.with_id(entry_id)
        entry = lifecycle.successor(registry, old, new_id=new_id, expires=until)
        registry = lifecycle.retire(registry, [old], at=now + overlap, now=now)
        _issue(home, registry, entry, outlet, secret_format, now)
    retired = registry.with_id(entry_id)
    if retired.is_live(now=now):
        output.note(f"{retired.id} stops at {timestamps.write(retired.ends)}: switch before then.")
    if as_json:
        output.document({**entry.to_json(now=now), "retired": retired.to_json(now=now)})


@token.command()
@click.argument("entry_id", metavar="[ID]", required=False)
@click.option("--user-id", help="Revoke every entry of this user.")
@click.option("--leaked", is_flag=True, help="Revoke the entry of the secret on stdin.")
@click.option("--at", metavar="WHEN", help="A later time: 2h, a date or RFC 3339.")
@options.json_option
@finds_registry(positional=False, edits=True)
def revoke(
    home: Home,
    entry_id: str | None,
    user_id: str | None,
    leaked: bool,
    at: str | None,
    as_json: bool,
) -> None:
    """Revoke by id, by user or by the secret itself."""
    if (entry_id is not None) + (user_id is not None) + leaked != 1:
        raise click.UsageError("Give exactly one of ID, --user-id and --leaked.")
    now = times.now()
    moment = now if at is None else timestamps.future(at, option="--at", now=now)
    digest = secret_io.read_secret(stdin_is_taken=uses_stdin(home)).digest if leaked else None
    with home.editing(create=False) as registry:
        if entry_id is not None:
            entries = [registry.with_id(entry_id)]
        else:
            entries = [e for e in registry.entries if e.user_id == user_id or e.digest == digest]
        if not entries:
            raise MemadminError(
                f"no entry has that {'secret' if leaked else 'user id'}; nothing was changed",
                code="no-such-entry",
                hint="Check `memadmin token list`, and that this is the deployed registry.",
            )
        if at is None:
            done = lifecycle.revoke(registry, entries, now=now)
        else:
            done = lifecycle.Revocation(lifecycle.retire(registry, entries, at=moment, now=now), ())
        ids = [entry.id for entry in entries]
        kept = [entry.disabled for entry in done.registry.entries if entry.id in ids]
        when = timestamps.write(moment if done.removed else max(kept))  # an earlier one stands
        summary = f"Revoked {count(len(ids), 'entry')} from {when}: {', '.join(ids)}."
        registry_options.save(home, done.registry, summary)
    if done.removed:
        flags = " ".join(f"--allow-drop {name}" for name in done.removed)
        output.note(f"disabledAt could not be added, so entries were removed. Push with {flags}")
    if as_json:
        output.document({"revoked": ids, "removed": done.removed, "at": when})


def _issue(
    home: Home,
    registry: Registry,
    entry: Entry,
    outlet: Callable[[bytes], None],
    secret_format: str,
    now: datetime,
) -> None:
    """Check, then make the secret, then hand it over, and only then save its entry."""
    lifecycle.add(registry, entry, now=now)
    secret = secrets.generate(entry.kind)
    outlet(secret.payload(secret_format, title=entry.id))
    registry = lifecycle.add(registry, entry.changed(digest=secret.digest), now=now)
    try:
        registry_options.save(home, registry, _describe("Minted", entry))
    except (MemadminError, OSError) as raised:
        error = explain(raised)
        error.hint += " The new secret was handed over but opens nothing without its entry."
        raise error from None


def _describe(verb: str, entry: Entry) -> str:
    if policy.looks_like_email(entry.user_id):
        output.warn(policy.EMAIL_ADVICE)
    return (
        f"{verb} {entry.kind} {entry.id} ({','.join(entry.permissions)}) until "
        f"{entry.fields['expiresAt']}. It opens the profile {entry.profile}."
    )


def _life(entry: Entry, now: datetime) -> tuple[str, str]:
    if not entry.is_live(now=now):
        return entry.state(now=now), "-"
    left = entry.ends - now
    text = "no expiry" if entry.ends == timestamps.NEVER else times.roughly(left.total_seconds())
    if output.on_terminal():
        filled = math.ceil(min(left / _FULL_BAR, 1) * _BAR_CELLS)
        text = f"{'█' * filled:░<{_BAR_CELLS}} {text}"
    return entry.state(now=now), text
