"""A report's way out: the terminal, JSON, the page, the audit sample and the release gate."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from misinfo_model.errors import MisinfoError
from misinfo_model.terminal import notes, results
from misinfo_report.options import ReportOptions
from misinfo_report.page import render
from misinfo_report.report import Facts, Report, build_report
from misinfo_report.survey import Survey
from misinfo_report.terminal import report_lines


def publish(
    survey: Survey,
    options: ReportOptions,
    source: str,
    rows: str = "posts",
    facts: Facts | None = None,
) -> None:
    """A failed gate raises last, so that the report is there to explain it."""
    report = build_report(survey, options, source, rows, facts)
    if options.json:
        # Escaped to ASCII, so that no post can send control codes to a terminal.
        print(json.dumps(msgspec.to_builtins(report)))
    else:
        results.print("\n".join(report_lines(report)).strip())
    if survey.audit and options.audit_file:
        with _writing(options.audit_file):
            count = survey.audit.write(options.audit_file)
        choices = " or ".join(map(repr, survey.task.labels))
        notes.print(f"Wrote {count:,} posts to {options.audit_file}: label each {choices}.")
    if options.page:
        with _writing(options.page):
            options.page.write_text(render(report), "utf-8", "replace")
        notes.print(f"Wrote the report to {options.page}.")
    if failures := list(_failures(report, options)):
        raise MisinfoError(f"--fail-under: {'; '.join(failures)}")


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MisinfoError(f"cannot write {path} ({error.strerror}): name another file") from error


def _failures(report: Report, options: ReportOptions) -> Iterator[str]:
    """Every model that the labels are meant for must pass."""
    for place in (0, *(comparison.second for comparison in report.comparisons)):
        model = report.models[place]
        for name, least in options.gates:
            found = model.figures and getattr(model.figures, name.replace("-", "_"))
            if not found:
                yield f"these labels do not give the {name} of {model.name}"
            elif found.value < least:
                yield f"the {name} of {model.name} is {found.value:.2%}, under {least:.2%}"
