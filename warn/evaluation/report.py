"""A tournament's report: one HTML file that needs no other."""

import base64

from jinja2 import Environment, PackageLoader, StrictUndefined

from warn.evaluation.plots import draw_plots
from warn.evaluation.selection import Selection


def render_report(selection: Selection, title: str) -> str:
    environment = Environment(
        loader=PackageLoader("warn"), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
    return environment.get_template("select.html").render(title=title, selection=selection, plots=draw_plots(selection))
