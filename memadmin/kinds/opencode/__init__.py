"""OpenCode Memory."""
