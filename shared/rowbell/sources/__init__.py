"""One module per engine. An engine's driver is imported only when a source needs it."""

from importlib import import_module
from typing import TYPE_CHECKING

from rowbell.config.references import FetchSecret
from rowbell.config.source import Source
from rowbell.errors import SourceError, suggestion

if TYPE_CHECKING:
    from rowbell.sources.engine import Engine

# A URL's scheme, and the module and class that serve it. The class takes the source and its parsed URL.
# The module is named as sqlglot names its dialect.
ENGINES = {
    "postgresql": ("postgres", "Postgres"),
    "postgres": ("postgres", "Postgres"),
    "duckdb": ("duckdb", "DuckDBFile"),
    "mysql": ("mysql", "MySQL"),
    "mariadb": ("mysql", "MySQL"),
    "trino": ("trino", "Trino"),
    "athena": ("athena", "Athena"),
}


def open_engine(source: Source, fetch_secret: FetchSecret) -> "Engine":
    from rowbell.config.references import SecretError, parse_url, reveal

    if source.url is None:
        from rowbell.sources.files import Files

        return Files(source)
    try:
        url = parse_url(reveal(source.url, fetch_secret))
    except (SecretError, ValueError) as error:
        raise SourceError(f"The source's url cannot be used: {error}") from None
    if url.scheme not in ENGINES:
        raise SourceError(f"No engine reads {url.scheme}://.{suggestion(url.scheme, ENGINES)}")
    module, name = ENGINES[url.scheme]
    try:
        engine: Engine = getattr(import_module(f"rowbell.sources.{module}"), name)(source, url)
    except ModuleNotFoundError as error:
        raise SourceError(f"{url.scheme}:// needs {error.name}. Install Rowbell with the extra [{module}].") from None
    return engine
