"""HTML pages. Whatever goes into one stays text."""

from typing import Any

import jinja2

from ctrun.runner.text import printable

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("ctrun.runner", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=lambda value: printable(value) if type(value) is str else value,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def render(template: str, **values: Any) -> bytes:
    return _ENVIRONMENT.get_template(template).render(values).encode(errors="replace")
