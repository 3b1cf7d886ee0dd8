"""When `study/scheduled` fires, and with which study."""

from pydantic import ValidationError

from slow_thinker.models.base import Record
from slow_thinker.models.errors import InputError


class StudySchedule(Record):
    """By default it is paused, as in prefect.yaml."""

    study: str = "study.yaml"
    cron: str = "0 2 * * *"
    timezone: str = "UTC"
    active: bool = False

    def check(self) -> None:
        from prefect.client.schemas.schedules import CronSchedule

        try:
            CronSchedule(cron=self.cron, timezone=self.timezone)
        except ValidationError as error:
            if error.errors()[0]["loc"] == ("cron",):
                raise InputError(
                    f'--cron: {self.cron!r} is no cron expression. "0 2 * * *" is every night at two.'
                ) from None
            raise InputError(
                f"--timezone: {self.timezone!r} is no time zone, such as Europe/Paris."
            ) from None
