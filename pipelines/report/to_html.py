"""report.html: one file with no script, which asks for nothing from anywhere."""

from pathlib import Path
from typing import Any
from xml.etree.ElementTree import tostring

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from sixnd.pipelines.report.blocks import Figure
from sixnd.pipelines.report.run import read_run
from sixnd.pipelines.report.sections import sections
from sixnd.pipelines.report.wording import visible
from sixnd.pipelines.version import VERSION

_TEMPLATES = Path(__file__).parent / "templates"


def page(report: dict[str, Any]) -> str:
    """The page for the content of a report.json."""
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_finalize,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # folding constants costs more than it saves in a single rendering
    )
    return environment.get_template("page.html").render(
        sections=sections(read_run(report)),
        style=Markup((_TEMPLATES / "page.css").read_text(encoding="utf-8")),
        version=VERSION,
        kind=lambda block: type(block).__name__,
        svg=_svg,
    )


def _finalize(value: object) -> object:
    return visible(value) if type(value) is str else value


def _svg(figure: Figure) -> Markup:
    drawing = figure.draw()
    drawing.set("aria-label", figure.title)
    return Markup(tostring(drawing, encoding="unicode"))  # ElementTree has escaped its text
