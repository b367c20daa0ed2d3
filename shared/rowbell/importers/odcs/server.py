"""A contract's server as a source."""

import re
from pathlib import Path

from rowbell.config.document import Map
from rowbell.config.mistakes import mappings
from rowbell.config.writing import WithReferences
from rowbell.errors import UsageError, suggestion
from rowbell.importers.draft import UNKNOWN_URL, Draft, NoEquivalent, Written, server_url, variable
from rowbell.sources import ENGINES

OBJECT = re.compile(r"\{(model|object|table)\}")
FILES = ("local", "s3")


def choose_server(contract: Map, wanted: str | None) -> tuple[Draft, Map]:
    """The one that is asked for, or else the first."""
    servers = {str(each.get("server", "source")): each for each in mappings(contract, "servers")}
    if wanted and wanted not in servers:
        raise UsageError(f"The contract has no server '{wanted}'.{suggestion(wanted, servers)}")
    name = wanted or next(iter(servers), "source")
    draft = Draft(name, {"url": UNKNOWN_URL}, None)
    if len(servers) > 1 and not wanted:
        draft.cautions.append(f"The source is the server '{name}', of {', '.join(servers)}. See --server.")
    return draft, servers.get(name, Map(contract.line))


def connect(draft: Draft, server: Map, objects: dict[str, list[str]], folder: Path) -> None:
    """`objects` gives each table's text columns."""
    kind = str(server.get("type", "")).lower()
    scheme = {"postgres": "postgresql"}.get(kind, kind)
    draft.dialect = "duckdb" if kind in FILES else ENGINES[scheme][0] if scheme in ENGINES else None
    try:
        draft.source = (
            _files(server, objects, folder) if kind in FILES else {"url": _url(scheme, draft.name, server, folder)}
        )
    except NoEquivalent as reason:
        draft.leave_out("The connection", f"{reason}. Set DATABASE_URL, or edit the source")


def _url(scheme: str, name: str, server: Map, folder: Path) -> str:
    if scheme == "duckdb" and server.get("database"):
        return WithReferences(f"duckdb:///{folder / str(server['database'])}")
    if scheme in ("postgresql", "mysql", "trino") and server.get("host"):
        user, password = f"${{{variable(name, 'user')}}}", variable(name, "password")
        path = server.get("database") or server.get("catalog")
        return server_url(scheme, user, password, server["host"], server.get("port"), path)
    if scheme == "athena" and server.get("regionName"):
        return server_url(
            scheme, None, None, server["regionName"], None, server.get("schema"), output=server.get("stagingDir")
        )
    raise NoEquivalent(f"Rowbell cannot connect to this {scheme} server" if scheme else "the contract names no server")


def _files(server: Map, objects: dict[str, list[str]], folder: Path) -> Written:
    path, form = str(server.get("path") or server.get("location") or ""), str(server.get("format", "")).lower()
    if not path or form not in ("", "csv", "json", "parquet"):
        raise NoEquivalent(f"Rowbell does not read {form} files" if path else "the server has no path")
    if len(objects) > 1 and not OBJECT.search(path):
        raise NoEquivalent("its path is the same for all its tables. Put {object} in it")
    whole = path if "://" in path else str(folder / path) + "/" * path.endswith("/")
    whole += f"**/*.{form}" if whole.endswith("/") and form else ""
    files: Written = {}
    for table, texts in objects.items():
        own = WithReferences(table.join(OBJECT.split(whole)[::2]))
        # A CSV file has no types, and digits that the contract calls a string must not become a number.
        files[table] = {"path": own, "text_columns": texts} if texts and (form == "csv" or ".csv" in path) else own
    return {"files": files}
