"""What several of the `token` and `registry` commands print."""

from collections.abc import Sequence

from memadmin.base.words import count
from memadmin.cli.shared import output
from memadmin.config import variables
from memadmin.credentials import policy
from memadmin.credentials.changes import Change
from memadmin.credentials.clock import Clocks
from memadmin.credentials.registry import MAX_BYTES, MAX_KEYS, Entry, Registry
from memadmin.credentials.storage import Location

_SIGNS = {"added": "+", "removed": "-", "changed": "~"}


def usage(registry: Registry) -> str:
    return (
        f"{count(len(registry.entries), 'entry')} in {count(len(registry.text), 'byte')} "
        f"(the limits are {MAX_KEYS} entries and {MAX_BYTES:,} bytes)"
    )


def new_entry(verb: str, entry: Entry) -> None:
    if policy.looks_like_email(entry.user_id):
        output.warn(policy.EMAIL_ADVICE)
    output.note(
        f"{verb} {entry.id} ({entry.kind}; {','.join(entry.permissions)}). It expires at "
        f"{entry.fields['expiresAt']}."
    )
    output.note(f"Profile: {entry.profile}")


def saved(location: Location, registry: Registry, *, is_new: bool = False) -> None:
    name = variables.environment_name()
    push = "memadmin registry push" + (f" --env {name}" if name else "")
    push += "" if variables.setting("script") else " --script NAME"
    output.note(f"Saved to {location}.")
    output.note(f"The registry now has {usage(registry)}.")
    output.note(f"To make this take effect, run `{push} --execute`.")
    if is_new:
        output.note("If the Worker has no registry yet, add --first-push.")


def changes(found: Sequence[Change], *, if_none: str = "No entry differs.") -> None:
    for change in found:
        line = (
            f"{_SIGNS[change.kind]} {change.id}: {'; '.join(each.words for each in change.details)}"
        )
        if change.widens and change.kind == "added":
            output.say_wrapped(f"{line}  [new credential]")
        elif change.widens:
            output.say_wrapped(f"{line}  [widens access]", colour="yellow")
        else:
            output.say_wrapped(line)
    if not found:
        output.say(if_none)


def warn_of_wrong_clock(clocks: Clocks) -> None:
    if clocks.difference:
        output.warn(
            f"{clocks.difference}. Correct the clock, because memadmin uses it to date "
            "revocations and expiries."
        )
