"""Fills the files in `templates/`. Values are escaped in the drawings."""

import jinja2

from autoise.markup.text import printable
from autoise.templating import templates_of

_TEMPLATES = templates_of("autoise.formulas", jinja2.select_autoescape(["svg.j2"]))


def render(file_name: str, **values: object) -> str:
    return printable(_TEMPLATES.get_template(f"{file_name}.j2").render(values))
