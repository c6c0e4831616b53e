"""What the commands that work on stores print in the same way."""

from collections.abc import Collection, Sequence

from memadmin.base.words import some
from memadmin.cli.shared import output
from memadmin.config import variables
from memadmin.kinds.registry import Address
from memadmin.model.memory import LeftOut
from memadmin.transfer.filtered.rules import Excluded

NAMES_SHOWN = 20  # in one list; --json has them all


def destination_of(*addresses: Address) -> dict[str, str | None]:
    """Return the JSON fields that say where a `store` command works."""
    if any(each.kind.uses_account for each in addresses):
        return variables.destination()
    return {"environment": name} if (name := variables.environment_name()) else {}


def environment() -> tuple[str, object]:
    """Return the fact that names the environment, if one was picked."""
    return "Environment", variables.environment_name()


def named(names: Collection[str]) -> str | None:
    """Return `a, b`, or None if there are no names."""
    return some(names, most=NAMES_SHOWN) or None


def counted(names: Collection[str]) -> str | None:
    """Return `2 (a, b)`, or None if there are no names."""
    return f"{len(names):,} ({named(names)})" if names else None


def show_left_out(omissions: Sequence[LeftOut]) -> None:
    by_reason: dict[str, list[str]] = {}
    for name, reason in omissions:
        by_reason.setdefault(reason, []).append(name)
    for reason, names in by_reason.items():
        most = 5 if reason == Excluded.TOOL_FILE else NAMES_SHOWN  # a .git folder alone has dozens
        output.say_wrapped(f"Left out: {some(names, most=most)} (reason: {reason})")
