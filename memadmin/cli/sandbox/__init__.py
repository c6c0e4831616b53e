"""`memadmin sandbox`"""

from memadmin.cli.shared import commands


@commands.group(
    ["serve", "seed"],
    examples=[
        "memadmin sandbox serve --port 8787",
        "memadmin sandbox seed team-memory --count 200",
    ],
)
def command() -> None:
    """Rehearse against a local imitation of Cloudflare and the Worker."""
