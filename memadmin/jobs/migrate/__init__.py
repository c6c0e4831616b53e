"""The jobs behind the `migrate` commands."""
