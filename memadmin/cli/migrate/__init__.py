"""`memadmin migrate`.

An offline plan must start quickly, so each command imports its job only when it runs.
"""

import click

from memadmin.cli.migrate.manifest import audit, batch, discover, status
from memadmin.cli.migrate.one import legacy_scope, undo
from memadmin.cli.migrate.retire import retire
from memadmin.cli.shared import options


@click.group(
    cls=options.Group,
    commands=[discover, audit, legacy_scope, batch, status, undo, retire],
    epilog=options.examples(
        "memadmin migrate legacy-scope --owner-sub ada --logical-scope Team_Memory",
        "memadmin migrate discover > manifest.csv",
        "memadmin migrate batch manifest.csv",
    ),
)
def migrate() -> None:
    """Copy memories from legacy profiles to their owners' current ones.

    Before release 2.0, the Worker named a profile after its scope alone. It now names a profile
    after both the user and the scope, so nobody can reach the old memories until they are copied.

    To migrate one profile, use `legacy-scope`. For many, run `discover`, `audit` and `batch`.
    """
