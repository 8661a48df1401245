"""What a threshold is asked to achieve. Cheap to import."""

from dataclasses import dataclass
from typing import Literal, Self

from misinfo_model.errors import InputError
from misinfo_report.options import check_count, check_share


@dataclass(frozen=True)
class Goal:
    """At least this precision or recall, or at most this flag rate."""

    figure: Literal["precision", "recall", "flag rate"]
    share: float

    def __str__(self) -> str:
        bound = "most" if self.figure == "flag rate" else "least"
        return f"a {self.figure} of at {bound} {100 * self.share:.4g}%"

    @classmethod
    def parse(
        cls,
        precision: float | None,
        recall: float | None,
        flag_rate: float | None,
        budget: int | None,
        volume: int | None,
    ) -> Self | None:
        if sum(given is not None for given in (precision, recall, flag_rate, budget)) > 1:
            raise InputError(
                "one threshold serves one goal: "
                "give one of --target-precision, --target-recall, --flag-rate and --budget"
            )
        check_share("--target-precision", precision)
        check_share("--target-recall", recall)
        check_share("--flag-rate", flag_rate)
        check_count("--volume", volume)
        if budget is not None:
            if volume is None or not 0 < budget < volume:
                raise InputError(
                    "--budget is a number of flags a day: give 1 or more, and a larger --volume, "
                    "your stream's posts a day"
                )
            flag_rate = budget / volume
        if precision:
            return cls("precision", precision)
        if recall:
            return cls("recall", recall)
        return cls("flag rate", flag_rate) if flag_rate else None
