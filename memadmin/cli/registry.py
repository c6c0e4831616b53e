"""`memadmin registry`"""

import click

from memadmin.cli import options
from memadmin.cli.registry_local import diff, emit, prune, upgrade, validate
from memadmin.cli.registry_log import log
from memadmin.cli.registry_push import push
from memadmin.cli.registry_status import status


@click.group(cls=options.Group, commands=[validate, emit, upgrade, prune, diff, push, status, log])
def registry() -> None:
    """Validate, edit and deploy the registry of credentials.

    FILE may be - for stdin. Without it, the registry is the environment's, or MEMADMIN_REGISTRY,
    or registry.json in your data folder.
    """
