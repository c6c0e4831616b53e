"""The planner of `migrate undo` and `store undo`."""
