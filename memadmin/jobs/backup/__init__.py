"""The jobs behind `store backup` and the `archive` commands."""
