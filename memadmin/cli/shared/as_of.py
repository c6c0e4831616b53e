"""`--as-of`. As with `--env`, no command takes it as a parameter: the session asks for it here."""

from contextlib import suppress
from datetime import UTC, date, datetime, time

import click

from memadmin.base import times
from memadmin.cli.shared import output


def given() -> datetime | None:
    context = click.get_current_context(silent=True)
    return context.meta.get("as_of") if context else None


def _remember(context: click.Context, _: click.Parameter, text: str | None) -> None:
    if text is not None:
        context.meta["as_of"] = _moment(text.strip())


def _moment(text: str) -> datetime:
    """A date means the end of that day. A time in whole seconds means the end of that second."""
    with suppress(ValueError):
        return datetime.combine(date.fromisoformat(text), time.max, UTC)
    if moment := times.parse_time(text):
        return moment if "." in text else moment.replace(microsecond=999_999)
    if (age := times.parse_duration(text)) is not None:
        if warning := times.months_warning("--as-of", text):
            output.warn(warning)
        with suppress(OverflowError):
            return times.now() - age
    raise click.BadParameter("give a date (2026-03-01), a time (2026-03-01T09:00Z) or an age (30d)")


option = click.option(
    "--as-of",
    metavar="WHEN",
    expose_value=False,
    callback=_remember,
    help="From a folder of archives, use the newest that existed at this time. Give a time, an age "
    "such as 7d, or a date, which means the end of that day in UTC.",
)
