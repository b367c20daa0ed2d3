"""The Jinja of a dbt project, as far as it needs no database and no macro."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from jinja2 import StrictUndefined, nodes
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

from rowbell.importers.draft import NoEquivalent, number
from rowbell.importers.reading import truth

CONFIG = re.compile(r"(?:\{\{-?\s*|\bdbt\.)config\s*(?=\()")
COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)
CALL = re.compile(r"\s*(env_var|ref|var|source)\s*\(.+\)\s*", re.DOTALL)  # dbt adds the braces to such an argument


class Templates:
    def __init__(self, **names: Any) -> None:
        self._jinja = ImmutableSandboxedEnvironment(undefined=StrictUndefined)
        self._jinja.globals |= names
        self._jinja.filters |= {"as_bool": truth, "as_number": number, "as_text": str, "as_native": lambda it: it}

    def render(self, value: Any, calls: bool = False) -> Any:
        if isinstance(value, list):
            return [self.render(each, calls) for each in value]
        if not isinstance(value, str):
            return value
        text = f"{{{{ {value} }}}}" if calls and CALL.fullmatch(value) else value
        return self._run(text) if "{{" in text or "{%" in text else text

    def _run(self, template: str | nodes.Template) -> str:
        try:
            return self._jinja.from_string(template).render()
        except NoEquivalent:
            raise
        except Exception as error:  # the project's own code may raise anything
            raise NoEquivalent(f"its Jinja needs dbt ({error})") from None

    def configured(self, code: str, keys: tuple[str, ...]) -> Iterator[tuple[str, str]]:
        """What the calls of `config(...)` in a model set, of these keys."""
        code = COMMENT.sub("", code)
        for found in CONFIG.finditer(code):
            try:
                call = Parser(self._jinja, code[found.end() :], state="variable").parse_call(nodes.Name("it", "load"))
            except Exception as error:
                raise NoEquivalent(f"its config() cannot be read ({error})") from None
            pairs = [(each.key, each.value) for each in call.kwargs]
            for given in call.args:
                pairs += [(each.key.as_const(), each.value) for each in getattr(given, "items", ())]
            for key, value in pairs:
                if key in keys and not (isinstance(value, nodes.Const) and value.value is None):
                    template = nodes.Template([nodes.Output([value])], lineno=1)
                    template.set_environment(self._jinja)
                    yield key, self._run(template)


def env_var(environment: Mapping[str, str], name: str, default: object = None) -> object:
    if name.startswith("DBT_ENV_SECRET"):
        raise NoEquivalent(f"it would write the secret {name}")
    if name not in environment and default is None:
        raise NoEquivalent(f"the environment variable {name} is not set")
    return environment.get(name, default)
