"""Fills the files in `templates/`, escaping every value that is not marked as markup."""

from autoise.markup.text import printable
from autoise.templating import templates_of

_TEMPLATES = templates_of("autoise.report", autoescape=True)


def render(file_name: str, **values: object) -> str:
    return printable(_TEMPLATES.get_template(f"{file_name}.j2").render(values))
