"""`memadmin profile`"""

from memadmin.cli.shared import commands


@commands.group(
    ["name", "list"],
    examples=["memadmin profile list", "memadmin profile name --user-id 'auth0|64f1c2'"],
)
def command() -> None:
    """List profiles, and find out which one is a user's.

    A profile is one set of memories in Cloudflare's Agent Memory. The Worker chooses the profile
    from the user, the scope and the application.
    """
