"""`memadmin registry push`"""

import click

from memadmin.base.allow import Allow, Allowed
from memadmin.base.errors import MemadminError
from memadmin.base.releases import release_text
from memadmin.base.words import count
from memadmin.cli.shared import commands, options, output, registry_options, registry_output
from memadmin.cli.shared.finish import Outcome, finish
from memadmin.cli.shared.outputs import Outputs
from memadmin.cli.shared.registry_options import finds_registry
from memadmin.config import variables
from memadmin.credentials import push_refusals, validation
from memadmin.credentials.push import Overrides
from memadmin.credentials.storage import Location
from memadmin.jobs.credentials import pushing
from memadmin.jobs.credentials.pushing import Push
from memadmin.net.transport import Settings


@commands.command(
    examples=[
        "memadmin registry push --script memory-server",
        "memadmin registry push --script memory-server --first-push --execute",
        "memadmin registry push --env production --reason 'ticket 4711' --execute",
    ]
)
@registry_options.script_option
@options.execute_option
@click.option(
    "--base",
    metavar="FILE",
    help="The registry that the Worker has now. Needed only if the history does not know it.",
)
@registry_options.reason_option
@click.option("--first-push", is_flag=True, help="Push although the script has no registry yet.")
@click.option(
    "--adopt",
    is_flag=True,
    help="Replace the Worker's registry without comparing. Credentials that yours lacks stop "
    "working.",
)
@click.option(
    "--allow-drop",
    "drop",
    multiple=True,
    metavar="ID",
    help="Let the push remove this entry from the Worker, so that its credential stops working. "
    "Can be repeated.",
)
@registry_options.allow_revive_option
@click.option(
    "--replace-marker",
    is_flag=True,
    help="Push although someone else has pushed since. This undoes their changes, unless your "
    "registry has them too.",
)
@click.option(
    "--no-marker",
    is_flag=True,
    help="Set no marker, and remove the script's current one. Later pushes then cannot tell "
    "whether someone else has pushed.",
)
@options.allow_option(Allow.UNCHECKED_WORKER)
@options.timeout_option
@options.json_option
@finds_registry(positional=True)
def command(
    location: Location,
    script: str | None,
    execute: bool,
    base: str | None,
    reason: str | None,
    first_push: bool,
    adopt: bool,
    drop: tuple[str, ...],
    revive: tuple[str, ...],
    replace_marker: bool,
    no_marker: bool,
    allowed: Allowed,
    timeout: float,
    as_json: bool,
) -> None:
    """Send the registry to the Worker, so that your edits take effect.

    Without --execute, this only shows what would change. It refuses a push that would lock out a
    working credential, bring back a revoked one, or overwrite someone else's push.

    Each push also sets a marker on the script: a secret whose name identifies the registry. The
    next push goes ahead, from any machine, if that marker is in its registry's history.

    FILE is the registry, or - for stdin. `memadmin registry --help` gives the default.
    """
    request = pushing.PushRequest(
        script=registry_options.required_script(script),
        base=None if base is None else registry_options.load_other(base, location),
        registry=validation.load_deployable(location.read()),
        location=location,
        overrides=Overrides(
            first_push,
            adopt,
            replace_marker,
            drop,
            revive,
            unchecked_worker=Allow.UNCHECKED_WORKER in allowed,
        ),
        sets_marker=not no_marker,
        reason=reason,
        settings=Settings(timeout=timeout, notify=output.note),
        warn=output.warn,
    )
    with pushing.prepare(request) as job:
        if not as_json:  # first, since the push may wait for the network
            _show_plan(job)
        registry_options.warn_if_damaged(job.deployment.history, location)
        registry_output.warn_of_wrong_clock(job.deployment.clocks)
        for warning in job.plan.warnings():
            output.warn(warning)
        if job.plan.late_revocations and not execute:
            late = push_refusals.late_revocations(job.plan.late_revocations)
            output.warn(f"{late}. {push_refusals.HOW_TO_REVOKE_ON_TIME}")
        error = None
        try:
            job.execute() if execute else job.stop_if_refused()
        except MemadminError as raised:
            error = raised
    ending = "Pushed." if execute else "This is a plan: nothing was pushed. Add --execute to push."
    outcome = Outcome(_push_json(job), ending=lambda: output.say(ending), error=error)
    finish(outcome, Outputs(as_json))


def _show_plan(job: Push) -> None:
    plan = job.plan
    if plan.base:
        compared_with = plan.base.name
    elif job.deployment.has_registry:
        compared_with = "nothing: the history does not know what the Worker has now"
    else:
        compared_with = "an empty registry, since the Worker has none yet"
    marked = plan.tombstones - job.deployment.tombstones if job.new_marker else set()
    worker = None
    if plan.worker_release:
        worker = f"release {release_text(plan.worker_release)}"
    elif plan.registry.version == 3 and not (plan.base and plan.before.version == 3):
        worker = "release not checked. This registry needs 3.1.0 or later."
    output.facts(
        [
            ("Environment", variables.environment_name()),
            ("Push to", job.script.identity),
            (
                "Registry",
                f"version {plan.registry.version}, {registry_output.usage(plan.registry)}",
            ),
            ("Worker", worker),
            ("Sets marker", job.new_marker or "none"),
            ("Removes marker", ", ".join(job.old_markers) or None),
            ("Marks as revoked", count(len(marked), "pruned secret") if marked else None),
            ("Compared with", compared_with),
        ]
    )
    registry_output.changes(
        plan.changes, if_none="No entry differs, so this push sends the same entries again."
    )


def _push_json(job: Push) -> dict[str, object]:
    return {
        **variables.destination(),
        "script": job.script.name,
        "comparedWith": job.plan.base and job.plan.base.name,
        "marker": job.new_marker,
        "deployedMarkers": sorted(job.deployment.markers),
        "workerRelease": release_text(release) if (release := job.plan.worker_release) else None,
        "changes": [change.to_json() for change in job.plan.changes],
        "refusals": [refusal.to_json() for refusal in job.plan.refusals(for_each_entry=True)],
        "lateRevocations": [entry.id for entry in job.plan.late_revocations],
        "pushed": job.accepted,
    }
