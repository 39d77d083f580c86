"""Fills the Jinja templates in a package's `templates/` folder."""

from functools import cache

import jinja2

from autoise.markup.text import printable


@cache
def templates_of(package: str) -> jinja2.Environment:
    """HTML and SVG templates escape every value that is not marked as markup."""
    return jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=jinja2.select_autoescape(["html.j2", "svg.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def render(path: str, /, **values: object) -> str:
    """`formulas/tree.svg` names `autoise/formulas/templates/tree.svg.j2`."""
    package, name = path.split("/")
    return printable(templates_of(f"autoise.{package}").get_template(f"{name}.j2").render(values))
