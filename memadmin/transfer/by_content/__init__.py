"""The planner of `migrate`, and of `copy` and `restore` within one kind of store."""
