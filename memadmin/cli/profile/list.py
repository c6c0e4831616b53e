"""`memadmin profile list`"""

from collections.abc import Callable, Mapping, Sequence

from memadmin.base import profiles
from memadmin.base.errors import MemadminError
from memadmin.cli.shared import commands, options, output, registry_options
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.options import network_options
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.session import session
from memadmin.config import variables
from memadmin.config.network import Network
from memadmin.credentials.changes import describe_scope
from memadmin.credentials.registry import Entry
from memadmin.credentials.storage import Location

_MEANINGS = {
    "legacy": "named after a scope or user; Worker 2.0 and later cannot open these",
    "default": "a legacy profile, shared by every scope that had no usable name",
    "uuid": (
        "the personal profile of a user whose id is a UUID, or a legacy profile whose scope "
        "looked like one"
    ),
    "user-bound": "named after a hash of user, scope and application",
}


@commands.command(examples=["memadmin profile list", "memadmin profile list --env staging --json"])
@options.namespace_option
@network_options
@options.json_option
@registry_options.finds_registry(positional=False, optional=True)
def command(
    find_location: Callable[[], Location], namespace: str, as_json: bool, network: Network
) -> None:
    """List the profiles in a namespace.

    They are grouped by the kind of name that they have, which shows the legacy profiles that may
    need migrating. A profile that a credential in the registry opens, or once opened, is shown with
    its owner.
    """
    with session(network) as run:
        kinds = {
            n: profiles.kind_of(n) for n in sorted(run.opener.cloudflare.profile_names(namespace))
        }
    by_kind = {kind: [name for name in kinds if kinds[name] == kind] for kind in _MEANINGS}
    owners = _owners(find_location)
    place = {**variables.destination(), "namespace": namespace}
    fields = {
        **place,
        "counts": {kind: len(names) for kind, names in by_kind.items()},
        "profiles": [
            {
                "name": name,
                "kind": kind,
                "userId": owners[name].user_id if name in owners else None,
                "logicalScope": owners[name].scope if name in owners else None,
            }
            for name, kind in kinds.items()
        ],
    }
    finish(Outcome(fields, lambda: _show(by_kind, owners, place)), Outputs(as_json))


def _owners(find_location: Callable[[], Location]) -> dict[str, Entry]:
    try:
        return {entry.profile: entry for entry in registry_options.known_entries(find_location())}
    except MemadminError as error:
        output.warn(f"the profiles' owners are not shown: {error.message}.")
        return {}


def _show(
    by_kind: Mapping[str, Sequence[str]], owners: Mapping[str, Entry], place: Mapping[str, object]
) -> None:
    total = sum(map(len, by_kind.values()))
    output.facts(
        [*output.destination(place), ("Namespace", place["namespace"]), ("Profiles", total)]
    )
    for kind, names in by_kind.items():
        if names:
            output.say()
            output.say(f"{kind} ({len(names):,}): {_MEANINGS[kind]}", colour="cyan")
            for each in names:
                output.say(f"  {each}")
                if owner := owners.get(each):
                    output.say(f"    owner {owner.user_id}; {describe_scope(owner.scope)}")
