"""index.html: one file that asks for nothing else."""

from jinja2 import Environment, PackageLoader

from tfconform.results import Run
from tfconform.views.verdict import tally, target_label, verdict


def render_page(run: Run) -> str:
    page = Environment(loader=PackageLoader("tfconform.views"), autoescape=True).get_template("run.html")
    return page.render(run=run, verdict=verdict(run), tally=tally(run), label=target_label(run))
