"""`memadmin demo`"""

from memadmin.cli.shared import commands, output
from memadmin.jobs.demo import run


@commands.command(examples=["memadmin demo"])
def command() -> None:
    """Watch memadmin mint a credential and migrate a profile.

    The demo runs real commands against a temporary sandbox on this machine. It needs no account,
    and it reads and changes nothing of yours.
    """
    for kind, line in run():
        if kind == "step":
            output.say()
        output.verbatim(line, colour={"step": "green", "command": "cyan"}.get(kind))
