"""`--as-of`. As with `--env`, no command takes it as a parameter: the session asks for it here."""

from datetime import UTC, datetime, time

import click

from memadmin.cli.shared.past_time import past_time


def given() -> datetime | None:
    context = click.get_current_context(silent=True)
    return context.meta.get("as_of") if context else None


def _remember(context: click.Context, option: click.Parameter, text: str | None) -> None:
    """A date means the end of that day. A time in whole seconds means the end of that second."""
    if text is None:
        return
    moment, form = past_time(option, text)
    if form == "date":
        moment = datetime.combine(moment, time.max, UTC)
    elif form != "duration" and "." not in text:
        moment = moment.replace(microsecond=999_999)
    context.meta["as_of"] = moment


option = click.option(
    "--as-of",
    metavar="WHEN",
    expose_value=False,
    callback=_remember,
    help="From a folder of archives, use the newest that existed at this time. Give a time, an age "
    "such as 7d, or a date, which means the end of that day in UTC.",
)
