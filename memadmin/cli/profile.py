"""`memadmin profile`"""

import click

from memadmin.base import profiles
from memadmin.cli.shared import options, output
from memadmin.cli.shared.copy_options import network_options
from memadmin.config import variables
from memadmin.config.network import Network

_MEANINGS = {
    "legacy": "named after a scope or user; Worker 2.0 and later cannot open these",
    "default": "a legacy profile, shared by every scope that had no usable name",
    "uuid": (
        "the personal profile of a user whose id is a UUID, or a legacy profile whose scope "
        "looked like one"
    ),
    "user-bound": "named after a hash of user, scope and application",
}


@click.group(
    cls=options.Group,
    epilog=options.examples(
        "memadmin profile list", "memadmin profile name --user-id 'auth0|64f1c2'"
    ),
)
def profile() -> None:
    """List profiles, and find out which one is a user's.

    A profile is one set of memories in Cloudflare's Agent Memory. The Worker chooses the profile
    from the user, the scope and the application.
    """


@profile.command(
    epilog=options.examples(
        "memadmin profile name --user-id 'auth0|64f1c2'",
        "memadmin profile name --user-id 'auth0|64f1c2' --logical-scope Team_Memory",
    )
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
def name(user_id: str, logical_scope: str | None, application: str | None, as_json: bool) -> None:
    """Print the name of the profile that the Worker opens for a user.

    The name is calculated on this machine, so the profile need not exist yet.
    """
    found = profiles.current_name(user_id, logical_scope, application)
    if as_json:
        identity = {"userId": user_id, "logicalScope": logical_scope, "application": application}
        output.document({**identity, "profile": found})
    else:
        output.say(found)


@profile.command(
    "list",
    epilog=options.examples("memadmin profile list", "memadmin profile list --env staging --json"),
)
@options.namespace_option
@network_options
@options.json_option
def list_profiles(namespace: str, as_json: bool, network: Network) -> None:
    """List the profiles in a namespace.

    They are grouped by the kind of name that they have, which shows the legacy profiles that may
    need migrating.
    """
    from memadmin.cli.shared.session import session

    with session(network) as run:
        kinds = {
            n: profiles.kind_of(n) for n in sorted(run.opener.cloudflare.profile_names(namespace))
        }
    by_kind = {kind: [name for name in kinds if kinds[name] == kind] for kind in _MEANINGS}
    place = {**variables.destination(), "namespace": namespace}
    if as_json:
        listed = [{"name": name, "kind": kind} for name, kind in kinds.items()]
        counts = {kind: len(names) for kind, names in by_kind.items()}
        output.document({**place, "counts": counts, "profiles": listed})
        return
    output.facts([*output.destination(place), ("Namespace", namespace), ("Profiles", len(kinds))])
    for kind, names in by_kind.items():
        if names:
            output.say()
            output.say(f"{kind} ({len(names):,}): {_MEANINGS[kind]}", colour="cyan")
            for each in names:
                output.say(f"  {each}")
