"""The jobs behind the `store` commands, except `backup` and `erase`."""
