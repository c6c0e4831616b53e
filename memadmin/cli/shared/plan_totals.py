"""The lines that sum up a saved plan, when it is saved and when it is shown."""

from collections import Counter

from memadmin.base.words import count
from memadmin.cli.shared import output
from memadmin.jobs.plans.file import SavedPlan
from memadmin.transfer.plan.model import Delete


def show_totals(plan: SavedPlan) -> None:
    kinds = Counter(type(action) for job in plan.jobs for action in job.snapshot.actions)
    writes = kinds.total() - kinds[Delete]
    to_copy = f"at most {count(writes, 'record')}" if writes else "nothing"
    to_delete = count(kinds[Delete], "record") if kinds[Delete] else "nothing"
    total = f"{to_copy} to write, and {to_delete} to delete"
    if plan.retirement:
        profiles = plan.retirement.profiles.values()
        memories = count(sum(len(each.memories) for each in profiles), "memory")
        total = f"{count(len(profiles), 'profile')} to back up and delete, with {memories}"
    output.facts([("In all", total), ("Saved plan's digest", plan.digest)])
