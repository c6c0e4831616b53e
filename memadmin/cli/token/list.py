"""`memadmin token list`"""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import click

from memadmin.base import times
from memadmin.cli.shared import commands, options, output, registry_options, registry_output
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.outputs import PAGE, Outputs
from memadmin.cli.shared.registry_options import finds_registry
from memadmin.config import variables
from memadmin.credentials import lifetimes, timestamps, validation
from memadmin.credentials.changes import describe_owner, describe_scope
from memadmin.credentials.history import History
from memadmin.credentials.lifetimes import Lifetime
from memadmin.credentials.registry import MAX_BYTES, MAX_KEYS, Entry, Registry
from memadmin.credentials.storage import Location
from memadmin.pages.keys import keys_page
from memadmin.pages.page import Page

_BAR_CELLS = 5
_FULL_BAR = timedelta(days=90)


@commands.command(
    examples=[
        "memadmin token list",
        "memadmin token list --all-time --user-id 'auth0|64f1c2'",
        "memadmin token list --report keys.html",
    ]
)
@registry_options.user_ids_option("List only this user's credentials.")
@click.option(
    "--all-time",
    is_flag=True,
    help="List every credential that the history knows, even if it was pruned, and when it worked.",
)
@options.page_option
@options.json_option
@finds_registry(positional=False)
def command(
    location: Location,
    user_ids: tuple[str, ...],
    all_time: bool,
    report: Path | None,
    as_json: bool,
) -> None:
    """List the credentials in the registry.

    The one that stops working first is at the top. An entry is active, retiring (it works until a
    revocation that is set for later), expired or revoked.
    """
    outputs = Outputs(as_json, report, report_endings=PAGE)
    outputs.check_files()
    now = times.now()
    registry = validation.load(location.read())

    def is_wanted(entry: Entry) -> bool:
        return entry.user_id in user_ids or not user_ids

    history = registry_options.read_history(location, registry) if all_time or report else History()
    found = [one for one in lifetimes.of_all(registry, history) if is_wanted(one.entry)]

    def page() -> Page:
        facts = [
            ("Environment", variables.environment_name()),
            ("Registry", f"version {registry.version}: {registry_output.usage(registry)}"),
            ("Only the keys of", ", ".join(user_ids) or None),
        ]
        return keys_page(found, registry, history, facts, all_time=all_time, now=now)

    if all_time:
        listed = [_lifetime_json(one, now) for one in found]
        show = partial(_show_lifetimes, found, now)
    else:
        entries = sorted(filter(is_wanted, registry.entries), key=lambda entry: entry.ends)
        listed = [entry.to_json(now=now) for entry in entries]
        show = partial(_show_entries, entries, registry, now)
    used = {"keys": len(registry.entries), "maxKeys": MAX_KEYS}
    used |= {"bytes": len(registry.text), "maxBytes": MAX_BYTES}
    fields = {"version": registry.version, "entries": listed, "usage": used}
    finish(Outcome(fields, show, page=page), outputs)


def _show_entries(entries: Sequence[Entry], registry: Registry, now: datetime) -> None:
    output.table(
        ((entry.id, *_state_and_time_left(entry, now), _access(entry)) for entry in entries),
        header=("ID", "STATE", "TIME LEFT", "ACCESS"),
    )
    output.say(f"Registry version {registry.version}: {registry_output.usage(registry)}.")


def _show_lifetimes(found: Sequence[Lifetime], now: datetime) -> None:
    for one in found:
        state = one.state(now=now)
        state = "revoked" if state == "disabled" else state
        output.say_wrapped(f"{one.entry.id} ({state}): {_access(one.entry)}")
        for period in one.periods:
            start = ("before " if period.began_earlier else "") + timestamps.write(period.start)
            end = timestamps.write(period.end) if period.end <= now else "now"
            output.say(f"  worked from {start} until {end}")
        if not one.periods:
            output.say("  no push in the history made it work")
    if not found:
        output.say("No credential matches.")


def _lifetime_json(one: Lifetime, now: datetime) -> dict[str, object]:
    worked = [
        {
            "from": timestamps.write(period.start),
            "beganEarlier": period.began_earlier,
            "until": timestamps.write(period.end) if period.end <= now else None,
        }
        for period in one.periods
    ]
    fields = one.entry.to_json(now=now) | {"state": one.state(now=now), "worked": worked}
    return fields | ({} if one.is_in_registry else {"secondsLeft": 0})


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
