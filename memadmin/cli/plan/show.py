"""`memadmin plan show`"""

import click

from memadmin.base import paths
from memadmin.cli.shared import commands, options, output
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.migration_output import sides
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.plan_totals import show_totals
from memadmin.cli.shared.store_output import named
from memadmin.jobs.plans import file as plan_file
from memadmin.jobs.plans.file import PlannedJob, SavedPlan
from memadmin.jobs.plans.retirement import PlannedRetirement
from memadmin.migration import sessions
from memadmin.migration.claims import Migration
from memadmin.transfer.by_origin.policy import SyncPolicy
from memadmin.transfer.plan.model import Create, Delete, Update
from memadmin.transfer.plan.policy import TransferPolicy

_OPTION_MEANINGS = {
    "precopy": "--precopy: the source may still change, and nothing is verified",
    "merge": "--merge: the target may hold other memories, and no copy will hide them",
    "prune": "--prune: the copies listed under 'delete' are deleted",
    "reopen": "--reopen: a migration runs again, and restores what its owner deleted",
    "accept_superseded": "--accept-superseded: it succeeds even if newer memories hide some copies",
    "exact": "--exact: whatever the archive lacks is deleted from the store",
    "skip_unfit": "--skip-unfit: what the target cannot hold is left out",
    "include_expired": "--include-expired: expired records are copied too",
    "include_erased": "--include-erased: memories that were erased are brought back",
    "delete_last_copies": "--delete-last-copies: it also deletes copies that have no original",
    "overwrite": "--overwrite: the records listed under 'update' are replaced",
    "delete": "--delete: the copies of memories that have left the source are deleted",
    "two_way": "--two-way: both stores are changed",
    "recreate": "--recreate: copies that were deleted in the target are written again",
}
_REASONS = {
    "changed": "the source has another version",
    "index": "it lists the copies",
    "stale": "the source no longer has this version of the memory",
    "doubled": "it is a duplicate",
    "undo": "it is a copy from this source",
}
_NOTE_LABELS = {
    "unfit": "Does not fit",
    "withheld": "Left out, for a secret",
    "private": "Marked private",
    "expired": "Expired, and left out",
    "renamed": "Renamed",
    "leftOut": "Left out",
}


@commands.command(examples=["memadmin plan show plan.json"])
@click.argument("file", type=paths.expand_text)
@options.json_option
def command(file: str, as_json: bool) -> None:
    """Show what a saved plan would do, and its digest. This needs no credentials."""
    saved = plan_file.load(file)
    finish(Outcome(saved.to_json(), lambda: _show(saved)), Outputs(as_json))


def _show(plan: SavedPlan) -> None:
    cloudflare = plan.cloudflare
    first, *other_options = _options(plan) or ["none"]
    output.facts(
        [
            ("Command", plan.command),
            ("Saved", f"{plan.created_at} by {plan.user} on {plan.host}"),
            ("Environment", plan.environment),
            ("API address", cloudflare and cloudflare.api_base_url),
            ("Account", cloudflare and cloudflare.account_id),
            ("Namespace", plan.namespace),
            ("Texts are sent to", plan.embedding and plan.embedding.url),
            ("Embedding model", plan.embedding and plan.embedding.model),
            ("Options", first),
            *(("", each) for each in other_options),
            ("Attestation", _attestation(plan)),
            ("Manifest digest", plan.manifest_digest),
        ]
    )
    if plan.retirement:
        _show_retirement(plan.retirement)
    else:
        for job in plan.jobs:
            output.say()
            _show_job(job, is_undo=plan.is_undo, account_is_shown=cloudflare is not None)
    output.say()
    for warning in plan.warnings:  # they are part of what is approved, so they go to stdout
        output.say(f"Warning: {warning}", colour="yellow")
    if plan.warnings:
        output.say()
    show_totals(plan)


def _options(plan: SavedPlan) -> list[str]:
    policy = plan.policy
    given = [meaning for flag, meaning in _OPTION_MEANINGS.items() if vars(policy).get(flag)]
    if isinstance(policy, SyncPolicy) and policy.max_delete is not None:
        given.append(f"--max-delete {policy.max_delete}: up to that many memories may be deleted")
    if isinstance(policy, SyncPolicy) and policy.on_conflict:
        effect = "both versions are kept" if policy.on_conflict == "both" else "that side wins"
        given.append(f"--on-conflict {policy.on_conflict}: in a conflict, {effect}")
    if policy.backup:
        given.append(f"--backup {policy.backup}: it saves what is overwritten or deleted")
    if user_id := vars(policy).get("user_id"):
        given.append(f"--user-id {user_id}: only this person's copies are deleted")
    if not plan.selection.is_everything:
        given.append(f"{plan.selection}: only the records that this selects")
    if isinstance(policy, TransferPolicy) and policy.secrets not in ("warn", "withhold"):
        given.append(f"--secrets {policy.secrets}: applies to records that hold a token or a key")
    if isinstance(policy, TransferPolicy) and policy.private:
        given.append(f"--private {policy.private}: applies to records with a privacy marker")
    given += [
        f"--allow {code}: it goes ahead despite that refusal" for code in sorted(policy.allowed)
    ]
    if policy.verify == "full":
        given.append("--verify full: both sides are read again at the end")
    if policy.settle != 10:
        given.append(f"--settle {policy.settle:g}: the seconds to wait for an unanswered write")
    return given


def _attestation(plan: SavedPlan) -> str | None:
    if not plan.needs_attestation:
        return None
    claim = "nobody but the owner wrote the memories that go to each owner"
    if plan.attested:
        return f"{plan.user} has confirmed that {claim}"
    return f"none yet. Whoever gives this plan's digest confirms that {claim}"


def _show_retirement(retirement: PlannedRetirement) -> None:
    for profile, deletion in retirement.profiles.items():
        output.say()
        output.facts(
            [
                ("Delete for good", profile),
                ("Memories", f"{len(deletion.memories):,}"),
                ("Migrated to", ", ".join(deletion.owners) or "(it was retired earlier)"),
                ("Copy is hidden in the target", named(deletion.hidden_copies)),
                ("Copy is gone from the target", named(deletion.missing_copies)),
            ]
        )
    output.say()
    output.facts(
        [("Backup", retirement.backup + (", sealed" if retirement.seal else ", not sealed"))]
    )


def _show_job(job: PlannedJob, *, is_undo: bool, account_is_shown: bool) -> None:
    subject, actions = job.subject, job.snapshot.actions
    source, target = job.source, job.target
    if account_is_shown:
        (source, target), _ = output.without_accounts([source, target])
    facts = sides(source, target, is_undo=is_undo)
    if isinstance(subject, Migration):  # the account is above, so the names are enough
        claim = subject.claim
        whole = "all that the migration took" if is_undo else "all: the whole profile is taken"
        facts = [
            ("Line", job.line),
            ("Owner", claim.owner),
            ("Scope", claim.scope or "(personal)"),
            ("Application", claim.application),
            ("Sessions", sessions.in_words(claim.sessions) or whole),
            ("In other sessions, left behind", f"{job.unclaimed:,}" if job.unclaimed else None),
            *sides(subject.source, subject.target, is_undo=is_undo),
        ]
    if job.is_final:
        output.facts([*facts, ("To do", "nothing: it was verified earlier")])
        return
    creates = sum(isinstance(each, Create) and each.reason == "missing" for each in actions)
    rewrites = [each[0] for each in actions if each.reason in ("wrongly-hidden", "own-memory")]
    others = f", {job.unrelated:,} of them not from the source" if job.unrelated else ""
    facts += [
        ("In the source", f"{len(job.snapshot.source):,}"),
        ("In the target", f"{len(job.snapshot.target):,}{others}"),
        ("To copy", None if is_undo else f"{creates:,}"),
        ("To update", sum(isinstance(each, Update) for each in actions) or None),
        ("Fields not copied", ", ".join(job.lost_fields) or None),
        ("To write again, to unhide", named(rewrites)),
    ]
    for kind, label in _NOTE_LABELS.items():
        facts.append((label, named([note.name for note in job.notes if note.kind == kind])))
    output.facts(facts)
    for action in actions:
        if isinstance(action, Update):
            name = action.source_id.partition("//")[0]  # drop the suffix that numbers its parts
            output.say(f"  update {name}: {_REASONS[action.reason]}", colour="yellow")
        elif isinstance(action, Delete):
            output.say(f"  delete {action.target_id}: {_REASONS[action.reason]}", colour="yellow")
