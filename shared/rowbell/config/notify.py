"""Where notices go."""

from typing import Self

from pydantic import Field, model_validator

from rowbell.config.values import Model, Name, Period, Some
from rowbell.model import Severity, digest

CHANNELS = ("slack", "teams", "pagerduty", "webhook", "email", "sns")


class Route(Model):
    """One destination, and which notices it takes."""

    slack: str | None = Field(None, repr=False)
    teams: str | None = Field(None, repr=False)
    pagerduty: str | None = Field(None, repr=False)
    webhook: str | None = Field(None, repr=False)
    email: Some[str] | None = None
    sns: str | None = None

    severity: Severity | None = None
    tags: Some[Name] = ()
    tables: Some[Name] = ()
    owner: Some[Name] = ()
    remind: Period | None = None

    @model_validator(mode="after")
    def _one_channel(self) -> Self:
        if sum(getattr(self, channel) is not None for channel in CHANNELS) != 1:
            raise ValueError(f"an entry of notify names one destination: {', '.join(CHANNELS)}")
        return self

    @property
    def key(self) -> str:
        return digest(self.model_dump(mode="json", exclude_defaults=True), length=12)


class Person(Model):
    email: str
