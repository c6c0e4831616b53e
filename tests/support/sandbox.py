"""Plain HTTP clients of the sandbox, which share no code with memadmin's own client."""

import httpx

from memadmin.sandbox.behaviour import ACCOUNT, TOKEN


def client(url, headers=None):
    # Loading certificates is slow, and plain HTTP has no use for them.
    return httpx.Client(base_url=url, headers=headers, trust_env=False, verify=False)


def account_client(sandbox, path=""):
    url = f"{sandbox.url}/client/v4/accounts/{ACCOUNT}{path}"
    return client(url, {"authorization": f"Bearer {TOKEN}"})
