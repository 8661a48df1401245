"""What is asked of a report, checked before any scoring. Cheap to import."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from misinfo_model.errors import InputError
from misinfo_model.report_options import GATES
from misinfo_model.whole_file import check_destination

RARE = 0.02
"""A share of positives that is more like a real stream's than a labelled file's is."""
MIN_AUDIT = 30
MAX_AUDIT = 10_000


def check_share(option: str, share: float | None) -> None:
    if share is not None and not 0 < share < 1:
        raise InputError(f"{option} is {share:g}: give a share between 0 and 1, such as 0.02")


def check_count(option: str, count: int | None) -> None:
    if count is not None and not 1 <= count <= 10**15:
        raise InputError(f"{option} is {count}: give a number of posts a day, such as 50000")


@dataclass(frozen=True)
class ReportOptions:
    page: Path | None = None
    json: bool = False
    prevalence: float | None = None
    volume: int | None = None
    gates: tuple[tuple[str, float], ...] = ()
    audit_size: int | None = None
    audit_file: Path | None = None

    @classmethod
    def parse(
        cls,
        report: Path | None,
        json: bool,
        prevalence: float | None,
        volume: int | None,
        fail_under: list[str] | None,
        audit_sample: tuple[int, Path] | None = None,
    ) -> Self:
        """Refuses now whatever would fail after the scoring."""
        check_share("--prevalence", prevalence)
        check_count("--volume", volume)
        gates = tuple(map(_gate, fail_under or ()))
        if report:
            check_output("--report", report, ".html")
        size, file = audit_sample or (None, None)
        if size is not None and not MIN_AUDIT <= size <= MAX_AUDIT:
            raise InputError(
                f"--audit-sample asks for {size:,} posts: give {MIN_AUDIT} to {MAX_AUDIT:,}"
            )
        if file:
            check_output("--audit-sample", file, ".csv")
            if file.exists():
                raise InputError(f"{file} exists, and may hold labels: name a new file")
        return cls(report, json, prevalence, volume, gates, size, file)


def _gate(given: str) -> tuple[str, float]:
    name, _, number = given.rpartition("=")
    name = name.strip().lower().replace("_", "-") or GATES[0]
    try:
        least = float(number.removesuffix("%"))
    except ValueError:
        least = -1
    # The summary prints percentages, so people type them.
    if number.endswith("%") or least > 1:
        least /= 100
    if name not in GATES or not 0 <= least <= 1:
        raise InputError(
            f"--fail-under {given!r} is not understood: give one of {', '.join(GATES)} and a "
            "share, as in recall=0.8"
        )
    return name, least


def check_output(option: str, path: Path, suffix: str) -> None:
    # The suffix also keeps a slip of the hand from overwriting the data.
    if path.suffix.lower() != suffix:
        raise InputError(f"{option} names {path}: give a file whose name ends in {suffix}")
    check_destination(path, overwrite=True)
