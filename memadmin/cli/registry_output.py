"""What several of the `token` and `registry` commands print."""

from collections.abc import Sequence

from memadmin.cli import output
from memadmin.config import variables
from memadmin.credentials import policy
from memadmin.credentials.changes import Change
from memadmin.credentials.clock import Clocks
from memadmin.credentials.registry import MAX_BYTES, MAX_KEYS, Entry, Registry
from memadmin.credentials.storage import Location

_SIGNS = {"added": "+", "removed": "-", "changed": "~"}
_WORDS = {
    "userId": "user",
    "logicalScope": "scope",
    "expiresAt": "expiry",
    "disabledAt": "revocation time",
    "disabled": "revoked",
}


def usage(registry: Registry) -> str:
    return (
        f"{len(registry.entries)} of {MAX_KEYS} entries, {len(registry.text):,} of {MAX_BYTES:,} "
        "bytes"
    )


def new_entry(verb: str, entry: Entry) -> None:
    if policy.looks_like_email(entry.user_id):
        output.warn(policy.EMAIL_ADVICE)
    output.note(
        f"{verb} {entry.id} ({entry.kind}; {','.join(entry.permissions)}). It expires at "
        f"{entry.fields['expiresAt']}."
    )
    output.note(f"Profile: {entry.profile}")


def saved(location: Location, registry: Registry) -> None:
    name = variables.environment_name()
    push = "memadmin registry push" + (f" --env {name}" if name else "")
    push += "" if variables.setting("script") else " --script NAME"
    output.note(f"Saved to {location}.")
    output.note(f"The registry now has {usage(registry)}.")
    output.note(f"To make this take effect, run `{push} --execute`.")


def changes(found: Sequence[Change]) -> None:
    for change in found:
        line = f"{_SIGNS[change.kind]} {change.id}: {'; '.join(map(_in_words, change.details))}"
        if change.widens:
            output.say_wrapped(f"{line}  [widens access]", colour="yellow")
        else:
            output.say_wrapped(line)
    if not found:
        output.say("No entry differs.")


def _in_words(detail: str) -> str:
    """Reword a change's detail, which uses the registry's field names for the sake of JSON."""
    first, space, rest = detail.partition(" ")
    return _WORDS.get(first, first) + space + rest


def warn_of_wrong_clock(clocks: Clocks) -> None:
    if clocks.difference:
        output.warn(
            f"{clocks.difference}. Correct the clock, because memadmin uses it to date "
            "revocations and expiries."
        )
