"""Sources, and how they are profiled."""

import re
from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ByteSize, Field, model_validator

from rowbell.config.expect import Expect
from rowbell.config.schedule import Schedule
from rowbell.config.values import Model, Name, Period, Some

SKIP: Literal["skip"] = "skip"


def _delimiter(written: str) -> str:
    delimiter = {"tab": "\t", "\\t": "\t"}.get(written, written)
    if len(delimiter) != 1 or delimiter in '"\r\n\0':
        raise ValueError("a delimiter is one character, such as ';', or the word tab")
    return delimiter


def _encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f"'{name}' is not an encoding. Write one such as utf-8, cp1251 or shift_jis") from None
    return name


def _date_format(pattern: str) -> str:
    codes = set(re.findall("%-?(.?)", pattern))
    if not codes & set("Yy") or not codes <= set("aAbBdfHIjmMpSyYzZ%"):
        raise ValueError(f"'{pattern}' is not a date format. Write one with a year, such as '%d/%m/%Y'")
    return pattern


class File(Model):
    """A files table: a path, a glob or an s3:// address, and the options that settle what its content leaves open."""

    path: Name
    delimiter: Annotated[str, AfterValidator(_delimiter)] | None = None
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    date_format: Annotated[str, AfterValidator(_date_format)] | None = None
    null_values: Some[str] | None = None
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    quote: Literal["double", "backslash", "none"] = "double"
    header_line: int | None = Field(None, ge=0)  # 0: there is no header
    footer_rows: int | None = Field(None, ge=0, le=1000)
    text_columns: Some[Name] = ()
    rows_key: Name | None = None

    @model_validator(mode="before")
    @classmethod
    def _path_alone(cls, written: Any) -> Any:
        return written if isinstance(written, dict | File) else {"path": written}


class Statistic(Model):
    """An expectation for a profiled statistic; none means `skip`."""

    expect: Expect | None = None


def _statistic(written: Any) -> Any:
    stored = isinstance(written, Statistic) or (isinstance(written, dict) and written.keys() <= {"expect"})
    return written if stored else {"expect": None if written == SKIP else written}


Setting = Annotated[Statistic, BeforeValidator(_statistic)]


class Override(Model):
    """Settings for one schema, table or column. `expect` covers each statistic that is not named."""

    expect: Setting | None = None
    table_count: Setting | None = None
    row_count: Setting | None = None
    null_count: Setting | None = None
    distinct_count: Setting | None = None
    schema_changes: Setting | None = None

    @model_validator(mode="before")
    @classmethod
    def _skipped(cls, written: Any) -> Any:
        return {"expect": SKIP, "schema_changes": SKIP} if written == SKIP else written


class Profile(Model):
    enabled: bool = True
    schemas: Some[Name] | None = Field(None, min_length=1)
    exclude: Some[Name] = ()
    expect: Expect | None = None
    overrides: dict[str, Override] = Field(default_factory=dict)
    schedule: Schedule = "daily"
    owner: Name | None = None
    full_scan: bool = False


class Source(Model):
    url: str | None = Field(None, repr=False)
    files: dict[Name, File] | None = None
    profile: Profile | None = None
    connections: int = Field(2, ge=1, le=64)
    timeout: Period = timedelta(minutes=10)  # of one statement
    max_scan: ByteSize | None = None  # Athena only

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.url is None) == (self.files is None):
            raise ValueError("a source has either url or files")
        return self
