"""A report as one HTML page, which runs no script and loads nothing."""

from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined

from misinfo_report import charts
from misinfo_report.profile import Profile, p_value
from misinfo_report.report import Report
from misinfo_report.summary import percent
from misinfo_report.survey import Example
from misinfo_report.terminal import fact, figure_name, finding, moment, repeats, time_span


def _pieces(post: Example) -> list[tuple[str, bool]]:
    """Its text in runs, and whether a reason cites each."""
    cited = post.reasons.features if post.reasons else []
    spans = [span for reason in cited for span in reason.spans]
    runs = groupby(enumerate(post.text), lambda at: any(a <= at[0] < b for a, b in spans))
    return [("".join(character for _, character in run), is_cited) for is_cited, run in runs]


def render(report: Report | Profile) -> str:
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
        p_value=p_value,
        moment=moment,
        time_span=time_span,
        pieces=_pieces,
    )
    template = "report.html" if isinstance(report, Report) else "profile.html"
    return environment.get_template(template).render(report=report, charts=charts, zip=zip)
