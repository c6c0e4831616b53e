"""How `store diff --text` and `store log` print the lines that differ."""

from collections.abc import Sequence

from memadmin.cli.shared import output

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def show_changed_lines(lines: Sequence[str]) -> None:
    for line in lines:
        output.verbatim(line[0] + line[1:].expandtabs(), colour=_COLOURS.get(line[0]))
    if not lines:
        output.say("No line of text differs. It is a picture, a secret, a line end or metadata.")
