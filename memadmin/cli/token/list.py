"""`memadmin token list`"""

import math
from datetime import datetime, timedelta

import click

from memadmin.base import times
from memadmin.cli.shared import options, output, registry_output
from memadmin.cli.shared.registry_options import finds_registry
from memadmin.credentials import timestamps, validation
from memadmin.credentials.changes import describe_owner, describe_scope
from memadmin.credentials.registry import MAX_BYTES, MAX_KEYS, Entry
from memadmin.credentials.storage import Location

_BAR_CELLS = 5
_FULL_BAR = timedelta(days=90)


@click.command("list", cls=options.Command, epilog=options.examples("memadmin token list"))
@options.json_option
@finds_registry(positional=False)
def list_entries(location: Location, as_json: bool) -> None:
    """List the credentials in the registry.

    The one that stops working first is at the top. An entry is active, retiring (it works until a
    revocation that is set for later), expired or revoked.
    """
    now = times.now()
    registry = validation.load(location.read())
    entries = sorted(registry.entries, key=lambda entry: entry.ends)
    if as_json:
        used = {"keys": len(entries), "maxKeys": MAX_KEYS}
        used |= {"bytes": len(registry.text), "maxBytes": MAX_BYTES}
        listed = [entry.to_json(now=now) for entry in entries]
        output.document({"version": registry.version, "entries": listed, "usage": used})
        return
    output.table(
        ((entry.id, *_state_and_time_left(entry, now), _access(entry)) for entry in entries),
        header=("ID", "STATE", "TIME LEFT", "ACCESS"),
    )
    output.say(f"Registry version {registry.version}: {registry_output.usage(registry)}.")


def _access(entry: Entry) -> str:
    owner, scope = describe_owner(entry.kind, entry.user_id), describe_scope(entry.scope)
    return f"{owner}; {scope}; {','.join(entry.permissions)}"


def _state_and_time_left(entry: Entry, now: datetime) -> tuple[str, str]:
    if not entry.is_live(now=now):
        return entry.state_in_words(now=now), "-"
    left = entry.ends - now
    text = "no expiry" if entry.ends == timestamps.NEVER else times.roughly(left.total_seconds())
    if output.on_terminal():
        filled = math.ceil(min(left / _FULL_BAR, 1) * _BAR_CELLS)
        text = f"{'█' * filled:░<{_BAR_CELLS}} {text}"
    return entry.state(now=now), text
