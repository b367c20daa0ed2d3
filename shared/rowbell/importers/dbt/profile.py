"""The connection in profiles.yml. No password is read from it: the URL refers to an environment variable."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from rowbell.config.mistakes import optional_mapping
from rowbell.config.writing import WithReferences
from rowbell.errors import UsageError, suggestion
from rowbell.importers.dbt.templates import Templates, env_var
from rowbell.importers.draft import UNKNOWN_URL, Draft, NoEquivalent, server_url, variable
from rowbell.importers.reading import read
from rowbell.sources import ENGINES

PASSWORD_VARIABLE = re.compile(r"\s*\{\{\s*env_var\(\s*['\"]([A-Za-z_]\w*)['\"][^{}]*\}\}\s*")


class Profile(NamedTuple):
    draft: Draft
    target: dict[str, Any]  # what Jinja knows as `target`; empty if there is no profile


def read_profile(name: str, folders: list[Path], target: str | None, project: Path, env: Mapping[str, str]) -> Profile:
    draft, known = Draft(name, {"url": UNKNOWN_URL}, None), {}
    try:
        path = next((folder / "profiles.yml" for folder in folders if (folder / "profiles.yml").is_file()), None)
        if not path or not (profile := optional_mapping(read(path), name)):
            raise NoEquivalent(f"no profiles.yml with the profile '{name}' was found (see --profiles-dir)")
        render = Templates(env_var=partial(env_var, env)).render
        outputs, target = optional_mapping(profile, "outputs"), target or str(render(profile.get("target", "default")))
        if target not in outputs:
            raise UsageError(f"The profile '{name}' has no target '{target}'.{suggestion(target, outputs)}")
        output = optional_mapping(outputs, target)
        kind = str(render(output.get("type")))
        known = {"name": target, "type": kind, "profile_name": name}
        referring = Templates(env_var=partial(_referred, env)).render

        def get(*keys: str) -> Any:
            return referring(next((output[key] for key in keys if output.get(key) is not None), None))

        scheme = {"postgres": "postgresql", "mariadb": "mysql"}.get(kind, kind)
        if scheme in ENGINES:
            draft.dialect = ENGINES[scheme][0]
        known["database"] = get("database", "dbname", "catalog")
        if kind == "duckdb" and get("path"):
            known["database"] = known["database"] or Path(str(get("path"))).stem
        schema = render(output.get("schema", "main" if kind == "duckdb" else None))
        known |= {"schema": schema} if schema else {}
        draft.source = {"url": _url(scheme, get, _password(name, output), project)}
    except NoEquivalent as reason:
        draft.leave_out("The connection", f"{reason}. Set DATABASE_URL, or edit the source's url")
    return Profile(draft, known)


def _referred(environment: Mapping[str, str], name: str, default: object = None) -> object:
    """A variable with no default stays a reference, to be filled in at each scan."""
    return f"${{{name}}}" if default is None or name.startswith("DBT_ENV_SECRET") else environment.get(name, default)


def _password(profile: str, output: Mapping[str, Any]) -> str | None:
    if not (written := output.get("password") or output.get("pass")):
        return None
    return found[1] if (found := PASSWORD_VARIABLE.fullmatch(str(written))) else variable(profile, "password")


def _url(scheme: str, get: Any, password: str | None, project: Path) -> str:
    match scheme:
        case "duckdb":
            if (path := str(get("path") or ":memory:")).startswith((":memory:", "md:", "motherduck:")) or "://" in path:
                raise NoEquivalent("its DuckDB database is not a local file")
            whole = path if path.startswith("${") else project.absolute() / Path(path).expanduser()
            return WithReferences(f"duckdb:///{whole}")
        case "postgresql" | "mysql" | "trino":
            path = get("schema", "database") if scheme == "mysql" else get("dbname", "database", "catalog")
            tls = {key: get(key) for key in ("sslmode", "sslrootcert", "sslcert", "sslkey")}
            tls["ssl"] = "true" if get("http_scheme") == "https" else None
            user, host = get("user", "username"), get("host", "server")
            return server_url(scheme, user, password, host, get("port"), path, **tls)
        case "athena":
            options = {"workgroup": get("work_group"), "output": get("s3_staging_dir")}
            return server_url(scheme, None, None, get("region_name"), None, get("schema"), **options)
    raise NoEquivalent(f"Rowbell has no engine for {scheme}")
