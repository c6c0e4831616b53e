"""`memadmin registry push`"""

from typing import TYPE_CHECKING

import click

from memadmin.base.errors import MemadminError
from memadmin.base.releases import release_text
from memadmin.cli.shared import options, output, registry_options, registry_output
from memadmin.cli.shared.registry_options import finds_registry
from memadmin.config import variables
from memadmin.credentials import push_refusals, validation
from memadmin.credentials.push import Overrides
from memadmin.credentials.storage import Location

if TYPE_CHECKING:  # the jobs load the HTTP library, which the other registry commands do not need
    from memadmin.jobs.credentials.pushing import Push


@click.command(
    cls=options.Command,
    epilog=options.examples(
        "memadmin registry push --script memory-server",
        "memadmin registry push --script memory-server --first-push --execute",
        "memadmin registry push --script memory-server --base old.json --execute",
        "memadmin registry push --env production --reason 'ticket 4711' --execute",
    ),
)
@registry_options.script_option
@options.execute_option
@click.option(
    "--base",
    metavar="FILE",
    help="Compare with this file, which must be the registry that the Worker has now.  [default: "
    "this machine's last push]",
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
@click.option(
    "--allow-revive",
    "revive",
    multiple=True,
    metavar="ID",
    help="Push although this revoked entry would work again. Can be repeated.",
)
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
@options.timeout_option
@options.json_option
@finds_registry(positional=True)
def push(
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
    timeout: float,
    as_json: bool,
) -> None:
    """Send the registry to the Worker, so that your edits take effect.

    Without --execute, this only shows what would change. It refuses a push that would lock out a
    working credential, bring back a revoked one, or overwrite someone else's push.

    Each push also sets a marker on the script: a secret whose name identifies the registry. From
    the marker, any machine can tell which registry was pushed last.

    FILE is the registry, or - for stdin. `memadmin registry --help` gives the default.
    """
    from memadmin.jobs.credentials import pushing
    from memadmin.net.transport import Settings

    request = pushing.PushRequest(
        script=registry_options.required_script(script),
        base=None if base is None else registry_options.load_other(base, location),
        registry=validation.load_deployable(location.read()),
        overrides=Overrides(first_push, adopt, replace_marker, drop, revive),
        sets_marker=not no_marker,
        reason=reason,
        settings=Settings(timeout=timeout, notify=output.note),
        warn=output.warn,
    )
    with pushing.prepare(request) as job:
        if not as_json:
            _show_plan(job)
        registry_output.warn_of_wrong_clock(job.deployment.clocks)
        for warning in job.plan.warnings:
            output.warn(warning)
        if job.plan.late_revocations and not execute:
            late = push_refusals.late_revocations(job.plan.late_revocations)
            output.warn(f"{late}. {push_refusals.HOW_TO_REVOKE_ON_TIME}")
        try:
            job.execute() if execute else job.stop_if_refused()
        except MemadminError as error:
            error.details |= _push_json(job)
            raise
    if as_json:
        output.document(_push_json(job))
    elif execute:
        output.say(
            "Pushed. To check a credential, pipe its secret into `memadmin token verify --server "
            "URL --wait 60s`."
        )
    else:
        output.say("This is a plan: nothing was pushed. Add --execute to push.")


def _show_plan(job: "Push") -> None:
    registry = job.plan.registry
    worker = None
    if job.worker_release:
        worker = f"release {release_text(job.worker_release)}"
    elif registry.version == 3:
        worker = "release not checked. This registry needs 3.1.0 or later. " + (
            "memadmin can check that if MEMORY_SERVER_URL is set, and MEMORY_PAT or "
            "MEMORY_API_KEY holds a working credential."
            if job.deployment.has_registry
            else "memadmin cannot check that before the first push, when no credential works."
        )
    if job.deployment.has_registry:
        no_comparison = "nothing: this machine has no record of what the Worker has now"
    else:
        no_comparison = "an empty registry, since the Worker has none yet"
    output.facts(
        [
            ("Environment", variables.environment_name()),
            ("Push to", job.script.identity),
            ("Registry", f"version {registry.version}, {registry_output.usage(registry)}"),
            ("Worker", worker),
            ("Sets marker", job.new_marker or "none"),
            ("Removes marker", ", ".join(job.old_markers) or None),
            ("Compared with", job.plan.compared_with or no_comparison),
        ]
    )
    if job.new_marker or job.old_markers:
        output.say("A marker is a label on the script that tells which registry was pushed last.")
    registry_output.changes(
        job.plan.changes, if_none="No entry differs, so this push sends the same entries again."
    )


def _push_json(job: "Push") -> dict[str, object]:
    return {
        **variables.destination(),
        "script": job.script.name,
        "comparedWith": job.plan.compared_with,
        "marker": job.new_marker,
        "deployedMarkers": sorted(job.deployment.markers),
        "workerRelease": release_text(job.worker_release) if job.worker_release else None,
        "changes": [change.to_json() for change in job.plan.changes],
        "refusals": [refusal.to_json() for refusal in job.plan.refusals],
        "lateRevocations": [entry.id for entry in job.plan.late_revocations],
        "pushed": job.accepted,
    }
