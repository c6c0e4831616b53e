"""`memadmin registry log`"""

from contextlib import suppress

import click

from memadmin.base import times
from memadmin.base.errors import MemadminError
from memadmin.base.words import some
from memadmin.cli.shared import commands, options, output, registry_options
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.registry_options import finds_registry
from memadmin.config import variables
from memadmin.credentials import storage, timestamps, validation
from memadmin.credentials.changes import describe_owner, describe_scope
from memadmin.credentials.events import EntryChange
from memadmin.credentials.history_file import HistoryFile
from memadmin.credentials.registry import Registry
from memadmin.credentials.storage import InFile, Location
from memadmin.jobs.credentials.auditing import LogItem, LogRequest, select

_COVERAGE = "It has only the edits and pushes that were made with this history."
_EMPTY = (
    "Nothing has been recorded yet. Each registry has its own history, so name yours as you do for "
    "an edit."
)


@commands.command(
    examples=[
        "memadmin registry log --id ci",
        "memadmin registry log --user-id 'auth0|64f1c2' --after 2030-01-01 --json",
    ]
)
@click.option(
    "--id", "entry_ids", multiple=True, metavar="ID", help="Show only this entry. Can be repeated."
)
@registry_options.user_ids_option("Show only this user's entries.")
@click.option(
    "--operator",
    "operators",
    multiple=True,
    metavar="LOGIN",
    help="Show only what the operator with this login name did. Can be repeated.",
)
@click.option(
    "--after",
    metavar="WHEN",
    help="Show only events at or after this time. Give a date (taken as 00:00 UTC), an RFC 3339 "
    "time, or a duration such as 30d for 30 days ago.",
)
@click.option("--before", metavar="WHEN", help="Show only events before this time.")
@options.json_option
@finds_registry(positional=False)
def command(
    location: Location,
    entry_ids: tuple[str, ...],
    user_ids: tuple[str, ...],
    operators: tuple[str, ...],
    after: str | None,
    before: str | None,
    as_json: bool,
) -> None:
    """Show who edited and pushed which credentials, when and why.

    This prints the registry's history, which includes entries that have since been pruned. It marks
    where someone edited or pushed without that history.
    """
    now = times.now()
    request = LogRequest(
        entry_ids,
        user_ids,
        operators,
        after=None if after is None else timestamps.past(after, option="--after", now=now),
        before=None if before is None else timestamps.past(before, option="--before", now=now),
        environment=variables.environment_name(),
    )
    if request.after and request.before and request.after >= request.before:
        raise click.UsageError(
            f"No event can be both after {timestamps.write(request.after)} and before "
            f"{timestamps.write(request.before)}. A duration counts back from now."
        )
    note = _COVERAGE
    if request.environment:
        note += f" It leaves out what was done in environments other than {request.environment}."
    location = _or_secret_manager(location)
    whole = HistoryFile.open(location, _registry_at_hand(location)).history
    items = select(whole, request)
    fields = {
        "file": str(location.history.absolute()),
        "note": note,
        "events": [{**item.event.to_json(), "followsGap": item.follows_gap} for item in items],
        "unreadableLines": whole.unreadable_lines,
    }

    def show() -> None:
        output.say(f"Log file: {location.history}")
        output.say(note)
        described: set[str] = set()
        for item in items:
            _show(item, described=described)
            if not (entry_ids or user_ids):
                described.update(entry.id for entry in item.event.entries)
        if not items:
            output.say("No event matches." if whole.events else _EMPTY)

    error = None
    if whole.unreadable_lines:
        lines = some([str(number) for number in whole.unreadable_lines])
        error = MemadminError(
            f"the log is incomplete, because these lines of its file cannot be read: {lines}",
            code="bad-history",
            hint="Those lines are damaged, or were written by a newer memadmin. Every other line "
            "was read.",
        )
    finish(Outcome(fields, show, error=error), Outputs(as_json))


def _or_secret_manager(location: Location) -> Location:
    """If no registry is named and the default one has no history, try a secret manager's."""
    if not storage.is_default(location) or location.given_history or location.history.exists():
        return location
    in_manager = storage.InManager(stdin=False, reader=None, writer=None)
    return in_manager if in_manager.history.exists() else location


def _registry_at_hand(location: Location) -> Registry | None:
    """Return the registry if it is a readable file. The log is not worth unlocking a vault for."""
    with suppress(MemadminError):
        if isinstance(location, InFile):
            return validation.load(location.read())
    return None


def _show(item: LogItem, *, described: set[str]) -> None:
    """Print one event. To keep it short, only name the unchanged entries in `described`."""
    event = item.event
    when, who = timestamps.write(event.at), f"{event.operator}@{event.host}"
    output.say()
    if event.action == "other-push":
        output.say(f"{when}  someone else had pushed (noticed by {who})", colour="yellow")
    else:
        doubt = "" if event.confirmed else " (not confirmed)"
        output.say(f"{when}  {event.action}{doubt} by {who}", colour="cyan")
    environment = f", environment {event.environment}" if event.environment else ""
    output.say_wrapped(f"  {'in' if event.is_edit else 'to'} {event.target}{environment}")
    if event.reason:
        output.say(f"  reason: {event.reason}")
    if item.follows_gap:
        output.say("  note: before this, the registry was edited somewhere else")
    listed = [e for e in event.entries if e.change != "unchanged" or e.id not in described]
    for entry in listed:
        output.say_wrapped(f"  {entry.change} {entry.id}: {'; '.join(_details(entry))}")
    if not event.is_edit and len(listed) < len(event.entries):
        others = [entry.id for entry in event.entries if entry not in listed]
        output.say(f"  unchanged: {some(others)}")


def _details(entry: EntryChange) -> list[str]:
    return [
        describe_owner(entry.kind, entry.user_id),
        describe_scope(entry.scope),
        ",".join(entry.permissions),
        f"expires {entry.expires_at or 'never'}",
        *([f"revoked from {entry.disabled_at}"] if entry.disabled_at else []),
        *([f"replaces {entry.replaces}"] if entry.replaces else []),
    ]
