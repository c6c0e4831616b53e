"""Claude Code's memory folders."""
