"""Tells the user where the overwritten and deleted records were saved, and how to get them back."""

from collections.abc import Sequence
from dataclasses import replace

from memadmin.archive import safety_copies
from memadmin.archive.safety_copies import SafetyCopy
from memadmin.base.words import count
from memadmin.cli.shared import output
from memadmin.cli.shared.finish import Outcome
from memadmin.jobs.session import Session


def with_safety_copies(outcome: Outcome, session: Session, *, executed: bool) -> Outcome:
    """Add the session's safety copies to what a command prints, and to its JSON."""
    # The newest comes first, since a store that has several must get them back in that order.
    copies = [each for each in session.safety_copies[::-1] if each.is_written or not executed]

    def show() -> None:
        outcome.show()
        if copies:
            (_show_saved if executed else _show_planned)(copies)

    fields = {**outcome.fields, "safetyCopies": [each.to_json() for each in copies]}
    return replace(outcome, fields=fields, show=show)


def _show_planned(copies: Sequence[SafetyCopy]) -> None:
    output.say(f"Before any change, {_records(copies)} will be saved in {copies[0].path}.")


def _show_saved(copies: Sequence[SafetyCopy]) -> None:
    expires = copies[0].path.parent == safety_copies.usual_folder()
    how_long = f", which stays for {safety_copies.KEPT_FOR.days} days" if expires else ""
    output.say(f"Saved {_records(copies)} in a safety copy{how_long}. To go back:")
    for copy in copies:
        output.verbatim(f"  {copy.restore_command}")


def _records(copies: Sequence[SafetyCopy]) -> str:
    return count(sum(each.records for each in copies), "record")
