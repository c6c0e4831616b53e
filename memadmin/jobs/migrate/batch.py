"""`migrate batch`: migrates the ready rows of an audited manifest, side by side."""

from collections.abc import Callable, Mapping, Sequence

from memadmin.base.errors import MemadminError, Problem
from memadmin.base.words import count, some
from memadmin.jobs.for_each import Run, exit_status, for_each
from memadmin.jobs.migrate.migrator import Migrated, MigrateOptions, open_migrator
from memadmin.jobs.session import Session
from memadmin.migration.claims import Migration
from memadmin.transfer.plan.result import Result
from memadmin.transfer.saved_plans import SavedPlanHook


def migrate_all(
    migrations: Sequence[Migration],
    options: MigrateOptions,
    session: Session,
    *,
    on_end: Callable[[Migrated], None],
    saved_plans: Mapping[Migration, SavedPlanHook],
) -> tuple[dict[Migration, Migrated], MemadminError | None]:
    """Run the migrations. Return a result for each, even if stopped, and the batch's own error."""
    with open_migrator(options, session) as migrator:
        # Check this first, or a wrong namespace would give one error for each row.
        session.opener.cloudflare.require_namespace(options.namespace)
        runs = for_each(
            migrations,
            lambda migration: migrator.migrate(migration, saved_plans.get(migration)),
            session,
            effect_of=lambda migrated: migrated.result,
            on_end=lambda migration, run: on_end(_migrated(migration, run)),
        )
    migrated = {each: _migrated(each, run) for each, run in zip(migrations, runs, strict=True)}
    return migrated, _failure(runs)


def _migrated(migration: Migration, run: Run[Migrated]) -> Migrated:
    return run.done or Migrated(migration, Result(error=run.error))


def _failure(runs: Sequence[Run[Migrated]]) -> MemadminError | None:
    failed = [run.name for run in runs if run.error]
    if not failed:
        return None
    tally = f"{len(failed):,} of {count(len(runs), 'profile')} did not finish"
    hint = "The cause for each is shown above. Running the batch again does only what is left."
    error = MemadminError(f"{tally}: {some(failed)}", code="batch-incomplete", hint=hint)
    error.exit_status = exit_status(runs)
    return error.made_of([*_one_for_each_hint(runs), Problem(tally, hint)])


def _one_for_each_hint(runs: Sequence[Run[Migrated]]) -> list[Problem]:
    """Name the profiles that each hint is for. Their causes were shown as they ended."""
    names_by_hint: dict[str, list[str]] = {}
    for run in runs:
        for problem in run.error.problems() if run.error else ():
            names_by_hint.setdefault(problem.hint, []).append(run.name)
    return [Problem(f"{some(names)} did not finish", hint) for hint, names in names_by_hint.items()]
