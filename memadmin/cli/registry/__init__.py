"""`memadmin registry`"""

from memadmin.cli.shared import commands


@commands.group(
    ["validate", "emit", "upgrade", "prune", "diff", "push", "status", "log"],
    examples=[
        "memadmin registry validate",
        "memadmin registry push --script memory-server --execute",
    ],
)
def command() -> None:
    """Check the registry of credentials, and push it to the Worker.

    The registry lists the credentials that the Worker accepts. You keep it in a file or a secret
    manager, because it cannot be read back from the Worker. Its history, which lies beside it,
    records each edit and push. Keep the two together.

    These commands take the registry as FILE, or as - for stdin. Without FILE, they use the registry
    that --env or MEMADMIN_REGISTRY names, or else registry.json in your data folder
    (~/.local/share/memadmin on Linux).
    """
