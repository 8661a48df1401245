"""A report's way out: the terminal, JSON, the page, the audit sample and the release gate."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from misinfo_model.errors import MisinfoError
from misinfo_model.terminal import notes, results
from misinfo_model.whole_file import whole_file
from misinfo_report.options import ReportOptions
from misinfo_report.page import render
from misinfo_report.profile import Profile, profile_lines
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
    _print(report, report_lines(report), options.json)
    if survey.audit and options.audit_file:
        count = survey.audit.write(options.audit_file)
        choices = " or ".join(map(repr, survey.task.labels))
        notes.print(f"Wrote {count:,} posts to {options.audit_file}: label each {choices}.")
    _write_page(report, options.page)
    if failures := list(_failures(report, options)):
        raise MisinfoError(f"--fail-under: {'; '.join(failures)}")


def publish_profile(profile: Profile, page: Path | None, as_json: bool) -> None:
    _print(profile, profile_lines(profile), as_json)
    _write_page(profile, page)


def _print(report: Report | Profile, lines: Iterable[str], as_json: bool) -> None:
    if as_json:
        # Escaped to ASCII, so that no post can send control codes to a terminal.
        print(json.dumps(msgspec.to_builtins(report)))
    else:
        results.print("\n".join(lines).strip())


def _write_page(report: Report | Profile, path: Path | None) -> None:
    if path:
        with whole_file(path, overwrite=True) as file:
            file.write(render(report).encode(errors="replace"))
        notes.print(f"Wrote the report to {path}.")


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
