"""`memadmin registry`"""

import click

from memadmin.cli.registry.local import diff, emit, prune, upgrade, validate
from memadmin.cli.registry.log import log
from memadmin.cli.registry.push import push
from memadmin.cli.registry.status import status
from memadmin.cli.shared import options


@click.group(
    cls=options.Group,
    commands=[validate, emit, upgrade, prune, diff, push, status, log],
    epilog=options.examples(
        "memadmin registry validate", "memadmin registry push --script memory-server --execute"
    ),
)
def registry() -> None:
    """Check the registry of credentials, and push it to the Worker.

    The registry lists the credentials that the Worker accepts. You keep it in a file or a secret
    manager, because it cannot be read back from the Worker.

    These commands take the registry as FILE, or as - for stdin. Without FILE, they use the registry
    that --env or MEMADMIN_REGISTRY names, or else registry.json in your data folder
    (~/.local/share/memadmin on Linux).
    """
