"""`expect`: what a check's number is held against."""

from datetime import timedelta
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from rowbell.config.schedule import Cron
from rowbell.config.values import Duration, Model, Number, Period
from rowbell.errors import suggestion
from rowbell.model import Kind, Side, Width

Method = Literal["limits", "change", "percent_change", "deviation", "iqr", "auto", "loads", "none"]
WORDS: dict[str, dict[str, Any]] = {"auto": {"auto": "medium"}, "iqr": {"iqr": 1.5}, "none": {"none": True}}
KEYS: dict[Method, tuple[str, ...]] = {
    "change": ("change", "versus"),
    "percent_change": ("percent_change", "versus"),
    "deviation": ("deviation",),
    "iqr": ("iqr", "history", "min_percent_change"),
    "auto": ("auto", "side", "kind"),
    "loads": ("loads", "grace", "lag"),
    "none": ("none",),
    "limits": ("min", "max"),
}


class Limits(Model):
    min: Number | None = None
    max: Number | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min ({self.min}) is above max ({self.max}), so nothing could pass. Swap them")
        return self


class Versus(Model):
    """The baseline of a change. With nothing set, it is the previous point."""

    last_good: bool = False
    ago: Period | None = None
    average: Period | None = None


def _versus(written: Any) -> Any:
    if isinstance(written, dict | Versus):
        return written
    return {"previous": {}, "last_good": {"last_good": True}}.get(str(written), {"ago": written})


class Expect(Limits):
    change: Limits | None = None
    percent_change: Limits | None = None
    versus: Annotated[Versus, BeforeValidator(_versus)] | None = None
    deviation: Number | None = None
    iqr: Number | None = None
    history: int = Field(default=50, ge=4, le=10_000)
    min_percent_change: Number = 0
    auto: Width | None = None
    side: Side | None = None
    kind: Kind | None = None
    loads: Cron | None = None
    grace: Duration = timedelta(hours=1)
    lag: Duration = timedelta()
    none: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _spelled_out(cls, written: Any) -> Any:
        if isinstance(written, dict | Expect):
            return written
        if str(written) not in WORDS:
            raise ValueError(f"'{written}' is not an expectation, such as {{max: 0}}.{suggestion(str(written), WORDS)}")
        return WORDS[written]

    @model_validator(mode="after")
    def _one_method(self) -> Self:
        given = [key for key in self.model_fields_set if getattr(self, key) is not None]
        if stray := sorted(set(given) - set(KEYS[self.method])):
            home = " or ".join(method for method, keys in KEYS.items() if stray[0] in keys[1:] and method != "limits")
            raise ValueError(
                f"'{stray[0]}' goes beside {home}" if home else "a check has one expectation. Write a check for each"
            )
        limits = self if self.method == "limits" else self.change or self.percent_change
        if limits and limits.min is None and limits.max is None:
            raise ValueError("give min, max or both")
        if min(self.deviation or 0, self.iqr or 0, self.min_percent_change) < 0:
            raise ValueError(f"{self.method} takes no negative number")
        return self

    @cached_property
    def method(self) -> Method:
        return next((method for method in KEYS if getattr(self, method, None) is not None), "limits")

    @property
    def uses_history(self) -> bool:
        return self.method not in ("limits", "loads", "none")
