"""OpenClaw's workspaces."""
