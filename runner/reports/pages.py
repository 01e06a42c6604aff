"""HTML pages. Whatever goes into one stays text."""

from importlib.resources import files
from typing import Any

import jinja2

from ctrun.runner.text import printable

_ENVIRONMENT = jinja2.Environment(
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=lambda value: printable(value) if type(value) is str else value,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def template_text(package: str, name: str) -> str:
    return files(package).joinpath("templates", name).read_text("utf-8")


def render(template: str, **values: Any) -> bytes:
    return _ENVIRONMENT.from_string(template).render(values).encode(errors="replace")
