"""The report as one HTML page, which runs no script and loads nothing."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from misinfo_report import charts
from misinfo_report.report import Report
from misinfo_report.summary import percent
from misinfo_report.terminal import fact, figure_name, finding, repeats


def render(report: Report) -> str:
    environment = Environment(
        loader=PackageLoader("misinfo_report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=percent,
        whole=lambda number: f"{number:,.0f}",
        place=lambda share: f"{100 * share:.2f}",
        fact=fact,
        figure_name=figure_name,
        finding=finding,
        repeats=repeats,
    )
    return environment.get_template("report.html").render(report=report, charts=charts, zip=zip)
