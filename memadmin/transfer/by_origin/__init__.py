"""The planner of `store sync`, and of `copy` and `restore` between kinds of store.

Start at `observer.py`, which makes the plan, and at `conflicts.py`, which has the rules.
"""
