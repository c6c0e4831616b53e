"""The options that choose which memories a command works on, and what to do about secrets."""

from collections.abc import Callable
from datetime import datetime
from typing import get_args

import click

from memadmin.base.javascript import trim
from memadmin.cli.shared import options
from memadmin.cli.shared.options import Callback, gathered_into
from memadmin.cli.shared.past_time import past_time
from memadmin.model.selection import Selection, fault_in_pattern
from memadmin.transfer.plan.policy import OnSecret


def _moment(_: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    return None if text is None else past_time(option, text).moment


def _patterns(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    for pattern in given:
        if fault := fault_in_pattern(pattern):
            raise click.BadParameter(fault)
    return given


def _user_id(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> str | None:
    if len(set(given)) > 1:
        raise click.BadParameter("give one id. For several people, run the command for each")
    if given and not trim(given[0]):  # `--user-id "$UNSET"` must not mean everyone
        raise click.BadParameter("the id is empty")
    return given[0] if given else None


# Gives the command `user_id: str | None`.
user_id_option = click.option(
    "--user-id",
    multiple=True,
    callback=_user_id,
    metavar="ID",
    help="Only this person's memories: a user of Mem0 or monok, a label of a LangGraph "
    "namespace, or the user of a profile. It must match exactly.",
)

# Gives the command `selection: Selection`.
selection_options = options.stack(
    user_id_option,
    click.option(
        "--include",
        multiple=True,
        callback=_patterns,
        metavar="GLOB",
        help="Only memories whose path, key or id matches, as in .gitignore. Can be repeated.",
    ),
    click.option(
        "--exclude",
        multiple=True,
        callback=_patterns,
        metavar="GLOB",
        help="Leave out memories whose path, key or id matches. Can be repeated.",
    ),
    click.option(
        "--session",
        multiple=True,
        metavar="GLOB",
        help="Only memories whose session matches. Give '' for no session. Can be repeated.",
    ),
    click.option(
        "--after",
        callback=_moment,
        metavar="WHEN",
        help="Only memories from this date or time on (UTC), or newer than an age such as 30d.",
    ),
    click.option(
        "--before",
        callback=_moment,
        metavar="WHEN",
        help="Only memories from before this date or time, or older than this age.",
    ),
    gathered_into("selection", Selection),
)


def secrets_option(default: OnSecret) -> Callable[[Callback], Callback]:
    """Gives the command `secrets: OnSecret`. Above `policy_options`, it goes into the policy."""
    return click.option(
        "--secrets",
        type=click.Choice(get_args(OnSecret)),
        default=default,
        show_default=True,
        help="What to do with a memory that holds a token or a private key: leave it out and exit "
        "4, copy it with a warning, refuse to run, leave it out and exit 0, or copy it redacted.",
    )


# Above `policy_options`, it goes into the policy.
include_erased_option = click.option(
    "--include-erased", is_flag=True, help="Also bring back memories that `store erase` removed."
)
