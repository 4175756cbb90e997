"""When a Trigger is due. Every process works out the same moments from the schedule alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


@dataclass(frozen=True)
class Schedule:
    cron: str
    interval_seconds: int | None
    time_zone: str

    def after(self, moment: datetime) -> Iterator[datetime]:
        """The runs later than `moment`, in UTC. Raises ValueError for a cron expression that is wrong."""
        zone = ZoneInfo(self.time_zone)
        if self.interval_seconds:
            # From a Monday's midnight, so that 15 minutes fall on the quarters and 8 hours on a shift.
            start = datetime(2024, 1, 1, tzinfo=zone).astimezone(UTC)
            step = timedelta(seconds=self.interval_seconds)
            return (start + step * number for number in count((moment - start) // step + 1))
        runs = (run.astimezone(UTC) for run in _cron(self.cron, moment.astimezone(zone)))
        return _only_forwards(runs, moment)


def _cron(expression: str, start: datetime) -> CronSim:
    expression = _NICKNAMES.get(expression.lower(), expression)
    if len(expression.split()) != 5:  # cronsim takes a sixth for seconds, but then ignores clock changes
        raise ValueError("Give five fields: minute, hour, day of month, month and day of week.")
    try:
        return CronSim(expression, start)
    except CronSimError as error:
        raise ValueError(f"{error}.") from None


def _only_forwards(runs: Iterator[datetime], latest: datetime) -> Iterator[datetime]:
    """Asked during the hour that repeats, cronsim offers the 02:30 that has already been."""
    for run in runs:
        if run > latest:
            latest = run
            yield run
