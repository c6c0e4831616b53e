"""The name by which the journal, archives and saved plans know a profile."""

from memadmin.base import profiles
from memadmin.config import variables


def profile_identity(namespace: str, profile: str) -> str:
    """This needs no API token."""
    account, api = variables.account_id(), variables.api_base_url()
    return profiles.identity(namespace, profile, account=account, api=api)


def profile_name(identity: str) -> str:
    """Take the name out of an identity such as `agent-memory:memory/NAME (account ...)`."""
    return identity.partition("/")[2].partition(" ")[0]
