"""`memadmin migrate`"""

from memadmin.cli.shared import commands


@commands.group(
    ["discover", "audit", "legacy-scope", "batch", "status", "undo", "retire"],
    examples=[
        "memadmin migrate legacy-scope --owner-sub ada --logical-scope Team_Memory",
        "memadmin migrate discover > manifest.csv",
        "memadmin migrate batch manifest.csv",
    ],
)
def command() -> None:
    """Copy memories from legacy profiles to their owners' current ones.

    Before release 2.0, the Worker named a profile after its scope alone. It now names a profile
    after both the user and the scope, so nobody can reach the old memories until they are copied.

    To migrate one profile, use `legacy-scope`. For many, run `discover`, `audit` and `batch`.
    """
