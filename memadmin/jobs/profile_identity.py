"""The name by which the journal, archives and saved plans know a profile."""

from memadmin.config import variables


def profile_identity(namespace: str, profile: str) -> str:
    """This needs no API token."""
    account = f"{variables.account_id()} at {variables.api_base_url()}"
    return f"agent-memory:{namespace}/{profile} (account {account})"


def profile_name(identity: str) -> str:
    """Take the name out of an identity such as `agent-memory:memory/NAME (account ...)`."""
    return identity.partition("/")[2].partition(" ")[0]
