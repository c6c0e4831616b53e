"""The jobs behind the `token` and `registry` commands."""
