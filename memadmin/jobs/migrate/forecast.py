"""How long the rest of a migration takes, and how long to wait before pausing traffic for it."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from memadmin.jobs.migrate.migrator import Migrated
from memadmin.jobs.session import Session
from memadmin.migration import estimate
from memadmin.migration.estimate import Pace, Requests, Sizes, Step
from memadmin.transfer.plan.policy import CopyPolicy


@dataclass(frozen=True)
class Forecast:
    pace: Pace
    one_batch: Requests
    steps: Sequence[Step]  # what is left of the runbook
    wait_before_pause: int  # seconds

    @property
    def in_all(self) -> Requests:
        return estimate.total(step.requests for step in self.steps)

    @property
    def while_paused(self) -> Requests:
        return estimate.total(step.requests for step in self.steps if step.is_paused)

    def to_json(self) -> dict[str, object]:
        steps = [
            {"name": step.name, "requests": step.requests.total, "paused": step.is_paused}
            for step in self.steps
        ]
        return {
            **self._cost(self.one_batch),
            "procedure": {**self._cost(self.in_all), "steps": steps},
            "pause": self._cost(self.while_paused),
            "waitBeforePauseSeconds": self.wait_before_pause,
        }

    def _cost(self, requests: Requests) -> dict[str, int]:
        return {
            "requests": requests.total,
            "seconds": math.ceil(self.pace.shortest_seconds(requests)),
            "likelySeconds": math.ceil(self.pace.likely_seconds(requests)),
        }


def forecast(
    migrations: Sequence[Sizes],
    session: Session,
    *,
    preparation: Sequence[Step] = (),
    with_precopy: bool,
) -> Forecast:
    """This makes no request. It goes by what the replies so far have said of the rate limit."""
    pacer = session.opener.cloudflare.transport.pacer
    before = [*preparation, *(estimate.precopy(migrations) if with_precopy else ())]
    left = [estimate.after_copying(each) for each in migrations] if with_precopy else migrations
    paused = estimate.pause(left)
    wait = pacer.wait_for_room(
        sum(step.requests.total for step in paused),
        after=sum(step.requests.total for step in before),
    )
    return Forecast(
        Pace(pacer.limits, session.pool.size),
        estimate.one_batch(migrations),
        [*before, *paused],
        wait_before_pause=0 if all(each.is_final for each in migrations) else math.ceil(wait),
    )


def wait_before_pause(ran: Collection[Migrated], policy: CopyPolicy, session: Session) -> int:
    """Return the seconds to wait after a plan or a precopy. After a final pass there are none."""
    if (policy.execute and not policy.precopy) or any(each.result.error for each in ran):
        return 0
    migrations = [
        Sizes(
            source=each.result.source_count + each.unclaimed,
            target=each.result.already_present + each.result.copied + len(each.result.unrelated),
            to_copy=each.result.to_copy,
            is_final=not each.result.saw_target,
        )
        for each in ran
    ]
    with_precopy = policy.precopy and not policy.execute
    return forecast(migrations, session, with_precopy=with_precopy).wait_before_pause
