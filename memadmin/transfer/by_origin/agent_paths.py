"""Keeps a memory from choosing a file that an agent or a shell obeys.

Outside a folder, a memory's path is only in its mark, which any agent could have written.
"""

from collections.abc import Iterator

from memadmin.base.allow import Allow
from memadmin.base.errors import Refused
from memadmin.base.words import count, some
from memadmin.model.paths import is_hidden_or_instructions
from memadmin.transfer.by_origin.plan import SyncPlan
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.journal.pairs import files_copied_to
from memadmin.transfer.ports import Ports


def unvouched_paths(plan: SyncPlan, ports: Ports, policy: SyncPolicy) -> Iterator[Refused]:
    source, target = ports.source, ports.target
    is_from_marks = target.format.ids_are_paths and not source.format.ids_are_paths
    if not is_from_marks or Allow.AGENT_PATHS in policy.allowed:
        return
    doubtful = [
        (decision, copy.id)
        for decision in plan.decisions
        for copy in decision.way
        if is_hidden_or_instructions(copy.id) and is_hidden_or_instructions(decision.origin)
    ]
    real = files_copied_to(ports.job, source.origin) if doubtful else set()
    if paths := [
        path if decision.label.name == decision.origin else f"{path} (from {decision.label.name})"
        for decision, path in doubtful
        if decision.origin not in real
    ]:
        yield Allow.AGENT_PATHS.refusal(
            f"this would write {count(len(paths), 'hidden or instruction file')}, and only the "
            f"memories themselves say that they are those files: {some(paths, most=20)}",
            hint="An agent can write such a memory. Read each with `memadmin store show`, and "
            "leave it out with --exclude.",
            to="write them",
        )
