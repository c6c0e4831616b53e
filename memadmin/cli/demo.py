"""`memadmin demo`"""

import click

from memadmin.cli import options, output
from memadmin.jobs.demo import run


@click.command(cls=options.Command, epilog=options.examples("memadmin demo"))
def demo() -> None:
    """Watch the main job run in a throwaway sandbox. Nothing outside it is read or changed."""
    for kind, line in run():
        if kind == "step":
            output.say()
        output.say(line, colour={"step": "green", "command": "cyan"}.get(kind))
