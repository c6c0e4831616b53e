"""Credentials, and the registry of their digests that the Worker authenticates against."""
