"""How to recognise a secret in a piece of text."""

import re

PAT_FORM = re.compile(r"memory_pat_[A-Za-z0-9_-]{43}")
# A PAT or a minted API key, even if its end was cut off.
CREDENTIAL = re.compile(r"memory_(pat|key)_[A-Za-z0-9_-]{32,}")
URL_WITH_PASSWORD = re.compile(r"://[^/@\s:]*+:[^@\s]{1,4096}+@")
# A value that begins like this is the address of a secret in a secret manager, not the secret.
MANAGER_ADDRESSES = ("pass://", "op://")
