"""`memadmin profile name`"""

import click

from memadmin.base import identifiers, profiles
from memadmin.cli.shared import commands, options, output
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.outputs import Outputs


@commands.command(
    examples=[
        "memadmin profile name --user-id 'auth0|64f1c2'",
        "memadmin profile name --user-id 'auth0|64f1c2' --logical-scope Team_Memory",
    ]
)
@click.option(
    "--user-id",
    metavar="SUB",
    required=True,
    callback=options.check_identifier,
    help="The `sub` of the person's sign-in token (JWT), not their email address.",
)
@click.option(
    "--logical-scope",
    metavar="SCOPE",
    callback=options.check_identifier,
    help="The scope, which is case-sensitive. Leave it out for the user's personal profile.",
)
@click.option(
    "--application",
    metavar="NAME",
    callback=options.check_identifier,
    help="The application, if it has a profile of its own. Needs Worker 3.2.0 or later.",
)
@options.json_option
def command(
    user_id: str, logical_scope: str | None, application: str | None, as_json: bool
) -> None:
    """Print the name of the profile that the Worker opens for a user.

    The name is calculated on this machine, so the profile need not exist yet.
    """
    identifiers.check_application(application)
    found = profiles.current_name(user_id, logical_scope, application)
    identity = {"userId": user_id, "logicalScope": logical_scope, "application": application}
    finish(Outcome({**identity, "profile": found}, lambda: output.say(found)), Outputs(as_json))
