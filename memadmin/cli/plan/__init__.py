"""`memadmin plan`"""

from memadmin.cli.shared import commands


@commands.group(
    ["show", "apply"],
    examples=[
        "memadmin store sync memory-tool:notes memedge:agent.sqlite --save-plan plan.json",
        "memadmin plan show plan.json",
        "memadmin plan apply plan.json --execute",
    ],
)
def command() -> None:
    """Review and carry out a plan that --save-plan wrote.

    A saved plan lets one person approve a change before another makes it. Its digest is a hash of
    the whole plan, so it shows that the plan being applied is the one that was approved.
    """
