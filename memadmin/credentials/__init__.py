"""The rules for credentials, and for the registry that tells the Worker which to accept.

A credential is a PAT or an API key, and its secret is the text that a client sends. The registry
has an entry for each credential, which holds the secret's digest. An entry is live until it expires
or is revoked. A push sends the registry to the Worker's script, and leaves a marker there. The
history records each edit and push, and travels with the registry.
"""
